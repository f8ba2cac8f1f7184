//! `LIKE`.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use skep_types::function::{BoundScalar, Call};
use skep_types::gather::set_rows;
use skep_types::lanes::Block;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::{test_each, vectorized};
use skep_types::text::{Padded, PaddedBuf, Strings, Texts};
use skep_types::{Datum, HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, collect, nulls, strict};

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

/// So many `_`s, and then a literal.
#[derive(Clone)]
struct Part {
    skipped: usize,
    literal: PaddedBuf,
}

/// What lies between two `%`s. It has at least one part, and only the last may have no literal.
#[derive(Clone)]
struct Stretch(Vec<Part>);

impl Stretch {
    /// `None` stands for `_`.
    fn new(characters: &[Option<char>]) -> Self {
        let part = |group: &[Option<char>]| Part {
            skipped: group.iter().filter(|c| c.is_none()).count(),
            literal: PaddedBuf::new(String::from_iter(group.iter().flatten()).as_bytes()),
        };
        let groups = characters.chunk_by(|c, next| c.is_none() || next.is_some());
        Self(groups.map(part).collect())
    }

    /// Where it starts, if it ends the text.
    #[inline(always)]
    fn start_as_last(&self, text: Padded) -> Option<usize> {
        let mut end = text.len();
        for Part { skipped, literal } in self.0.iter().rev() {
            end = end
                .checked_sub(literal.get().len())
                .filter(|&at| text.has_at(at, literal.get()))?;
            for _ in 0..*skipped {
                end = text.char_before(end)?;
            }
        }
        Some(end)
    }

    /// Where it first ends, if it starts at `from` or later.
    #[inline(always)]
    fn earliest_end(&self, text: Padded, from: usize) -> Option<usize> {
        let (first, others) = self.0.split_first()?;
        let mut from = skip(text, from, first.skipped)?;
        loop {
            let start = text.find(from, first.literal.get())?;
            if let Some(end) = end_of(others, text, start + first.literal.get().len()) {
                return Some(end);
            }
            from = start + 1;
        }
    }
}

#[inline(always)]
fn skip(text: Padded, mut at: usize, characters: usize) -> Option<usize> {
    for _ in 0..characters {
        at += (at < text.len()).then(|| text.char_width(at))?;
    }
    Some(at)
}

/// Where `parts` end, if they start at `at`.
#[inline(always)]
fn end_of(parts: &[Part], text: Padded, mut at: usize) -> Option<usize> {
    for Part { skipped, literal } in parts {
        at = skip(text, at, *skipped).filter(|&at| text.has_at(at, literal.get()))?;
        at += literal.get().len();
    }
    Some(at)
}

/// A pattern, as the stretches around its `%`s.
#[derive(Clone)]
struct Like {
    first: Option<Stretch>,
    middle: Vec<Stretch>,
    last: Option<Stretch>,
    has_percent: bool,
    /// A `_` is one character, so the text must be decoded. Otherwise its bytes count.
    has_underscore: bool,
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
        let mut each =
            stretches.iter().map(|chars| (!chars.is_empty()).then(|| Stretch::new(chars)));
        Ok(Self {
            first: each.next().flatten(),
            last: each.next_back().flatten(),
            middle: each.flatten().collect(),
            has_percent: stretches.len() > 1,
            has_underscore: stretches.iter().flatten().any(Option::is_none),
        })
    }

    /// The text is UTF-8 if the pattern has a `_`.
    #[inline(always)]
    fn end_of_match(&self, mut text: Padded) -> Option<usize> {
        let mut at = match &self.first {
            Some(first) => end_of(&first.0, text, 0)?,
            None => 0,
        };
        if let Some(last) = &self.last {
            text = text.slice(0..last.start_as_last(text).filter(|&start| start >= at)?);
        }
        // The earliest place for each stretch leaves the most room for the others.
        for stretch in &self.middle {
            at = stretch.earliest_end(text, at)?;
        }
        (self.has_percent || at == text.len()).then_some(at)
    }

    fn matches(&self, text: Padded) -> bool {
        match self.has_underscore {
            true => {
                self.end_of_match(Padded::new(String::from_utf8_lossy(text.bytes()).as_bytes()))
            }
            false => self.end_of_match(text),
        }
        .is_some()
    }

    /// The literal of a pattern such as `%abc%`.
    fn contained(&self) -> Option<Padded<'_>> {
        let (None, [Stretch(parts)], None) = (&self.first, &self.middle[..], &self.last) else {
            return None;
        };
        Some(parts[0].literal.get())
            .filter(|_| !self.has_underscore && Shortcut::SimplePatterns.is_on())
    }

    fn matches_each(&self, strings: &ArrayRef) -> BooleanBuffer {
        let argument = Datum::Array(strings.clone());
        let texts = match self.has_underscore {
            true => Strings::new(&argument).texts().clone(),
            false => Texts::new(&argument),
        };
        if let Some(literal) = self.contained() {
            return contain(&texts, strings.len(), literal);
        }
        // A view holds its string's first four bytes, which may rule out most rows.
        let start = self.first.as_ref().map(|first| &first.0[0]).filter(|part| part.skipped == 0);
        let start = start.map_or(&[][..], |part| part.literal.get().bytes());
        let start = Vec::from_iter(start.iter().take(4).take_while(|byte| byte.is_ascii()));
        let expected = start.iter().rev().fold(0, |word, &&byte| word << 8 | u32::from(byte));
        let mask = u32::MAX.unbounded_shr(32 - 8 * start.len() as u32);
        let views = strings.as_binary_view().views();
        let mut matches = vec![false; views.len()];
        vectorized(
            #[inline(always)]
            || {
                for (row, (matches, view)) in matches.iter_mut().zip(views.iter()).enumerate() {
                    *matches = (view >> 32) as u32 & mask == expected
                        && self.end_of_match(texts.value(row)).is_some();
                }
            },
        );
        test_each(&matches, |matches| matches)
    }
}

/// Which texts have `literal`. Those of up to 64 bytes are first sifted, with no branch that depends
/// on a row, by whether they have its first and its last byte at the right distance.
fn contain(texts: &Texts, rows: usize, literal: Padded) -> BooleanBuffer {
    let reach = literal.len() - 1;
    let (first, last) = (literal.bytes()[0], literal.bytes()[reach]);
    let mut matches = vec![false; rows];
    vectorized(
        #[inline(always)]
        || {
            for (row, matches) in matches.iter_mut().enumerate() {
                let text = texts.value(row);
                let places = text.len().saturating_sub(reach);
                let starts = Block::at(text.room(), 0).equal(first)
                    & Block::at(text.room(), reach).equal(last);
                *matches = (places > 64) | ((starts.trailing_zeros() as usize) < places);
            }
        },
    );
    let candidates = set_rows(&test_each(&matches, |matches| matches));
    vectorized(
        #[inline(always)]
        || {
            for row in candidates.into_iter().map(|row| row as usize) {
                matches[row] = texts.value(row).find(0, literal).is_some();
            }
        },
    );
    test_each(&matches, |matches| matches)
}

fn like(call: &Call) -> Result<BoundScalar> {
    call.takes(&[HiveType::String, HiveType::String], 2)?;
    bind(call, true)
}

fn like_several(call: &Call, decisive: bool) -> Result<BoundScalar> {
    call.count(2..)?;
    (0..call.args.len()).try_for_each(|index| call.require(index, "text", HiveType::is_text))?;
    bind(call, decisive)
}

/// The result is `decisive` if that of one pattern is. In Hive any NULL pattern makes it NULL.
fn bind(call: &Call, decisive: bool) -> Result<BoundScalar> {
    let patterns = (1..call.args.len()).map(|index| Compiled::new(call, index, Like::new));
    let mut patterns = patterns.collect::<Result<Vec<_>>>()?;
    strict(vec![HiveType::String; call.args.len()], HiveType::Boolean, move |args, rows| {
        let strings = args[0].to_array(rows)?;
        let constants: Option<Vec<_>> = patterns.iter_mut().map(Compiled::constant).collect();
        let each = constants.iter().flatten().map(|pattern| pattern.matches_each(&strings));
        if let Some(matches) = each.reduce(|a, b| if decisive { &a | &b } else { &a & &b }) {
            return Ok(Arc::new(BooleanArray::new(matches, nulls(args, rows))));
        }
        let (texts, columns) =
            (Texts::new(&args[0]), Vec::from_iter(args[1..].iter().map(Strings::new)));
        collect(args, rows, |row| -> Result<bool> {
            for (pattern, column) in patterns.iter_mut().zip(&columns) {
                if pattern.of(column.value(row))?.matches(texts.value(row)) == decisive {
                    return Ok(decisive);
                }
            }
            Ok(!decisive)
        })
    })
}
