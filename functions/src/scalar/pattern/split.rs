//! Functions that cut a text at the matches of a regular expression. The pieces share its bytes.

use std::ops::Range;

use arrow::array::ArrayRef;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Chars, Strings, TextBuilder, Texts};
use skep_types::{Datum, HiveType, Result};

use super::matcher::{JavaRegex, Pieces};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Compiled, collect_sharing, list_array, map_array, null_aware, nulls};
use crate::{row_function, typed_function};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["split"],
        "split(text, regex)",
        "The pieces between the matches, empty ones included.",
        ("split('a,b;;c', '[,;]')", r#"["a","b","","c"]"#),
        split,
    ),
    scalar(
        &["str_to_map"],
        "str_to_map(text [, between_entries [, after_key]])",
        "A map of the text's entries. The delimiters are regular expressions, by default `,` and \
         `:`. A NULL text gives an empty map.",
        ("str_to_map('a:1,b')", r#"{"a":"1","b":null}"#),
        str_to_map,
    ),
];

fn split(call: &Call) -> Result<BoundScalar> {
    let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
    let ty = HiveType::array(HiveType::String);
    typed_function!(call, ty, |args, rows, texts: Chars, patterns: &str| {
        let (nulls, mut lengths) = (nulls(args, rows), vec![0; rows]);
        let mut members = TextBuilder::sharing(texts.texts(), 4 * rows);
        for row in (0..rows).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
            let pieces = regexes.of(patterns.value(row))?.split(texts.chars(row), usize::MAX)?;
            let before = members.rows();
            members.push_parts(row, pieces.map(Some));
            lengths[row] = members.rows() - before;
        }
        Ok(list_array(members.finish(), lengths, nulls))
    })
}

/// `split(text, regex)[index]`.
pub fn split_at(call: &Call) -> Result<BoundScalar> {
    let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
    row_function!(call, |text: Chars, pattern: &str, index: i64| -> Result<Option<Chars>> {
        let index = usize::try_from(index).unwrap_or(usize::MAX);
        let mut pieces = regexes.of(pattern)?.split(text, index.saturating_add(1))?;
        Ok(pieces.nth(index).map(|piece| text.slice(piece)))
    })
}

/// `size(split(text, regex))`, but NULL for NULL.
pub fn split_size(call: &Call) -> Result<BoundScalar> {
    let mut regexes = Compiled::new(call, 1, JavaRegex::new)?;
    row_function!(call, |text: Chars, pattern: &str| -> Result<i32> {
        Ok(regexes.of(pattern)?.split(text, usize::MAX)?.count() as i32)
    })
}

/// The delimiters of `str_to_map`.
#[derive(Clone)]
struct Delimiters([Compiled<JavaRegex>; 2]);

/// The places of an entry's key and value in its text.
type Entry = (Range<usize>, Option<Range<usize>>);

impl Delimiters {
    /// They are the arguments from `first` on, as far as those are given.
    fn new(call: &Call, first: usize) -> Result<Self> {
        let compiled =
            |index: usize, usual| Compiled::or(call, first + index, usual, JavaRegex::new);
        Ok(Self([compiled(0, ",")?, compiled(1, ":")?]))
    }

    /// A text's entries, and what cuts one in two.
    #[inline(always)]
    fn entries(
        &mut self,
        text: Chars,
        given: &[Strings],
        row: usize,
    ) -> Result<(Pieces<'_>, &mut JavaRegex)> {
        let pattern = |index: usize| given.get(index).and_then(|patterns| patterns.get(row));
        let [between_entries, after_key] = &mut self.0;
        let pieces = between_entries.of(pattern(0).unwrap_or(","))?.split(text, usize::MAX)?;
        // Java's split drops those.
        Ok((pieces.without_empty_last(), after_key.of(pattern(1).unwrap_or(":"))?))
    }
}

#[inline(always)]
fn cut(text: Chars, entry: Range<usize>, after_key: &mut JavaRegex) -> Result<Entry> {
    let mut pieces = after_key.split(text.slice(entry.clone()), 1)?;
    let key = entry.start..entry.start + pieces.next().map_or(0, |key| key.end);
    Ok((key, pieces.start().map(|start| entry.start + start..entry.end)))
}

fn str_to_map(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[const { HiveType::String }; 3], 1)?;
    let mut delimiters = Delimiters::new(call, 1)?;
    let ty = HiveType::map(HiveType::String, HiveType::String);
    null_aware(parameters, ty, move |args, rows| maps(&mut delimiters, args, rows))
}

fn maps(delimiters: &mut Delimiters, args: &[Datum], rows: usize) -> Result<ArrayRef> {
    let columns = Vec::from_iter(args.iter().map(Strings::new));
    let [mut keys, mut values] =
        [(); 2].map(|()| TextBuilder::sharing(columns[0].texts(), 4 * rows));
    let (mut lengths, mut entries) = (vec![0; rows], Vec::new());
    for row in (0..rows).filter(|&row| !columns[0].texts().is_null(row)) {
        let text = columns[0].chars(row);
        let (places, after_key) = delimiters.entries(text, &columns[1..], row)?;
        entries.clear();
        for place in places {
            entries.push(cut(text, place, after_key)?);
        }
        merge_repeated_keys(text, &mut entries);
        lengths[row] = entries.len();
        keys.push_parts(row, entries.iter().map(|(key, _)| Some(key.clone())));
        values.push_parts(row, entries.iter().map(|(_, value)| value.clone()));
    }
    Ok(map_array(keys.finish(), values.finish(), lengths))
}

/// Leaves each key in its first place, with its last value.
#[inline(always)]
fn merge_repeated_keys(text: Chars, entries: &mut Vec<Entry>) {
    const FEW: usize = 24;
    let key = |entry: &Entry| (*text).slice(entry.0.clone());
    let is_repeated =
        |at: usize| entries[..at].iter().any(|other| key(other).equals(key(&entries[at])));
    if entries.len() <= FEW && !(1..entries.len()).any(is_repeated) {
        return;
    }
    let mut places = foldhash::HashMap::default();
    for at in 0..entries.len() {
        let next = places.len();
        let place = *places.entry(key(&entries[at]).bytes()).or_insert(next);
        entries[place] = entries[at].clone();
    }
    entries.truncate(places.len());
}

/// `str_to_map(text, ...)[key]`, with the key as the second argument.
pub fn str_to_map_at(call: &Call) -> Result<BoundScalar> {
    let parameters = call.takes(&[const { HiveType::String }; 4], 2)?;
    let mut delimiters = Delimiters::new(call, 2)?;
    null_aware(parameters, HiveType::String, move |args, rows| {
        let (texts, keys) = (Strings::new(&args[0]), Texts::new(&args[1]));
        let given = Vec::from_iter(args[2..].iter().map(Strings::new));
        collect_sharing(Some(texts.texts()), &args[..2], rows, |row| -> Result<Option<Chars>> {
            let (text, wanted) = (texts.chars(row), keys.value(row));
            let (places, after_key) = delimiters.entries(text, &given, row)?;
            let mut last = None;
            for place in places.filter(|place| text.has_at(place.start, wanted)) {
                let (key, value) = cut(text, place, after_key)?;
                if key.len() == wanted.len() {
                    last = value;
                }
            }
            Ok(last.map(|value| text.slice(value)))
        })
    })
}
