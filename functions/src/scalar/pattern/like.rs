//! `LIKE`.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryViewArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use memchr::memmem::Finder;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::decoded;
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, Compiled, Strings, collect, strict};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["like"],
        "text LIKE pattern",
        "Whether the whole text matches. `%` is any text and `_` any character, unless after `\\`.",
        ("'honey' LIKE 'h_n%'", "true"),
        like,
    ),
    scalar(
        &["likeany"],
        "text LIKE ANY (pattern, ...)",
        "Whether the text matches one of the patterns.",
        ("'wax' LIKE ANY ('a%', '%x')", "true"),
        |call| like_several(call, true),
    ),
    scalar(
        &["likeall"],
        "text LIKE ALL (pattern, ...)",
        "Whether the text matches all of the patterns.",
        ("'wax' LIKE ALL ('a%', '%x')", "false"),
        |call| like_several(call, false),
    ),
];

/// A pattern, as the stretches around its `%`s.
#[derive(Clone)]
enum Like {
    Exact(String),
    /// With `%` and without `_`.
    Literals {
        prefix: String,
        middle: Vec<Finder<'static>>,
        suffix: String,
    },
    /// `None` stands for `_`.
    Wildcards(Vec<Vec<Option<char>>>),
}

impl Like {
    fn new(pattern: &str) -> Result<Self> {
        let (mut stretches, mut stretch) = (Vec::new(), Vec::new());
        let mut chars = pattern.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '%' => stretches.push(std::mem::take(&mut stretch)),
                '_' => stretch.push(None),
                // In Hive a backslash escapes these two only, and not itself.
                '\\' => stretch.push(chars.next_if(|c| matches!(c, '%' | '_')).or(Some(c))),
                c => stretch.push(Some(c)),
            }
        }
        stretches.push(stretch);
        let literals: Option<Vec<String>> =
            stretches.iter().map(|stretch| stretch.iter().copied().collect()).collect();
        Ok(match literals.as_deref() {
            Some([only]) => Self::Exact(only.clone()),
            Some([prefix, middle @ .., suffix]) => Self::Literals {
                prefix: prefix.clone(),
                middle: middle.iter().map(|part| Finder::new(part).into_owned()).collect(),
                suffix: suffix.clone(),
            },
            _ => Self::Wildcards(stretches),
        })
    }

    #[inline]
    fn matches(&self, text: &[u8]) -> bool {
        match self {
            Self::Exact(only) => text == only.as_bytes(),
            Self::Literals { prefix, middle, suffix } => {
                let mut rest = Some(text);
                if !prefix.is_empty() {
                    rest = text.strip_prefix(prefix.as_bytes());
                }
                if !suffix.is_empty() {
                    rest = rest.and_then(|rest| rest.strip_suffix(suffix.as_bytes()));
                }
                let after =
                    |rest: &'_ [u8], part: &Finder| Some(part.find(rest)? + part.needle().len());
                rest.and_then(|rest| {
                    middle.iter().try_fold(rest, |rest, part| Some(&rest[after(rest, part)?..]))
                })
                .is_some()
            }
            Self::Wildcards(stretches) => {
                match_wildcards(stretches, &String::from_utf8_lossy(text)).is_some()
            }
        }
    }

    fn matches_each(&self, strings: &BinaryViewArray) -> BooleanBuffer {
        let matches = |row| self.matches(strings.value(row));
        let start = match self {
            Self::Exact(start) | Self::Literals { prefix: start, .. } if !start.is_empty() => start,
            Self::Wildcards(stretches) => {
                let texts = decoded(strings);
                let matches = |row| match_wildcards(stretches, texts.value(row)).is_some();
                return BooleanBuffer::collect_bool(strings.len(), matches);
            }
            _ => return BooleanBuffer::collect_bool(strings.len(), matches),
        };
        // A view holds its string's first four bytes, which rule out most rows.
        let start = &start.as_bytes()[..start.len().min(4)];
        let expected = start.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let (mask, views) = (u32::MAX >> (32 - 8 * start.len()), strings.views());
        BooleanBuffer::collect_bool(strings.len(), |row| {
            (views[row] >> 32) as u32 & mask == expected && matches(row)
        })
    }
}

/// Takes the characters of a stretch from `text`, if they are there.
fn consume<'a>(
    mut stretch: impl Iterator<Item = &'a Option<char>>,
    mut text: impl Iterator<Item = char>,
) -> Option<()> {
    stretch.try_for_each(|wanted| text.next().filter(|&c| wanted.is_none_or(|w| w == c)).map(drop))
}

fn match_wildcards(stretches: &[Vec<Option<char>>], text: &str) -> Option<()> {
    let mut rest = text.chars();
    consume(stretches[0].iter(), &mut rest)?;
    let Some((last, middle)) = stretches[1..].split_last() else {
        return rest.as_str().is_empty().then_some(());
    };
    consume(last.iter().rev(), rest.by_ref().rev())?;
    // The earliest place for each stretch leaves the most room for the others.
    for stretch in middle {
        let mut attempt = rest.clone();
        while consume(stretch.iter(), &mut attempt).is_none() {
            rest.next()?;
            attempt = rest.clone();
        }
        rest = attempt;
    }
    Some(())
}

fn like(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[HiveType::String, HiveType::String], 2)?;
    let mut pattern = Compiled::new(call, 1, Like::new)?;
    strict(parameters, HiveType::Boolean, move |args, rows| {
        if let Some(pattern) = pattern.constant() {
            let strings = args[0].to_array(rows)?;
            let matches = pattern.matches_each(strings.as_binary_view());
            return Ok(Arc::new(BooleanArray::new(matches, strings.nulls().cloned())));
        }
        let (texts, patterns) = (Column::<BinaryViewArray>::new(&args[0]), Strings::new(&args[1]));
        collect(args, rows, |row| {
            pattern.with(patterns.value(row), |p| p.matches(texts.value(row)))
        })
    })
}

/// The result is `decisive` if that of one pattern is. In Hive any NULL pattern makes it NULL.
fn like_several(call: &Call, decisive: bool) -> Result<BoundScalar> {
    call.count(2..)?;
    (0..call.args.len()).try_for_each(|index| call.require(index, "text", HiveType::is_text))?;
    let patterns = (1..call.args.len()).map(|index| Compiled::new(call, index, Like::new));
    let mut patterns = patterns.collect::<Result<Vec<_>>>()?;
    strict(vec![HiveType::String; call.args.len()], HiveType::Boolean, move |args, rows| {
        let texts = Column::<BinaryViewArray>::new(&args[0]);
        let columns: Vec<_> = args[1..].iter().map(Strings::new).collect();
        collect(args, rows, |row| -> Result<bool> {
            let text = texts.value(row);
            for (pattern, column) in patterns.iter_mut().zip(&columns) {
                if pattern.with(column.value(row), |pattern| pattern.matches(text))? == decisive {
                    return Ok(decisive);
                }
            }
            Ok(!decisive)
        })
    })
}
