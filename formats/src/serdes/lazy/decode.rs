//! Decodes delimited values, a column and a level of nesting at a time.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Int8Array};
use arrow::compute::filter;
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use foldhash::HashSet;
use skep_types::text::{Dialect, parse_boolean, parse_integer};
use skep_types::{HiveType, lanes};

use super::Lazy;
use crate::serdes::cells::{list_array, nulls_of, struct_array};
use crate::serdes::contract::Misfits;
use crate::serdes::scalars::note_unparsed;
use crate::serdes::{Cells, Span};

impl Lazy {
    /// `level` counts the separators that the values around these have taken.
    pub(super) fn values(
        &self,
        bytes: &[u8],
        mut spans: Vec<Span>,
        ty: &HiveType,
        level: usize,
        misfits: &mut Misfits,
    ) -> ArrayRef {
        if ty.is_numeric() && self.null == b"\\N" {
            // This marker is no number anyway, so it is enough not to count it as a misfit.
            let mut found = Misfits::default();
            let array = self.scalars.decode(&Cells::new(bytes, spans), ty, &mut found);
            misfits
                .unparsed
                .extend(found.unparsed.into_iter().filter(|span| bytes[span.range()] != *b"\\N"));
            return array;
        }
        self.mark_nulls(bytes, &mut spans);
        match ty {
            HiveType::Array(element) => {
                let (lengths, items) = self.items(bytes, &spans, level);
                let items = self.values(bytes, items, element, level + 1, misfits);
                list_array(ty, lengths, vec![items], nulls_of(&spans))
            }
            HiveType::Map(key, value) => self.maps(bytes, &spans, [ty, key, value], level, misfits),
            HiveType::Struct(fields) => {
                let mut rests = spans.clone();
                let members = fields.iter().enumerate().map(|(index, field)| {
                    let takes_rest = self.last_takes_rest && index + 1 == fields.len();
                    let cuts = rests.iter().map(|&rest| match takes_rest {
                        true => (rest, Span::NULL),
                        false => self.cut(bytes, rest, self.separators[level]),
                    });
                    let members;
                    (members, rests) = cuts.unzip();
                    self.values(bytes, members, &field.ty, level + 1, misfits)
                });
                struct_array(ty, members.collect(), &spans)
            }
            HiveType::Union(variants) => {
                let mut members = vec![vec![Span::NULL; spans.len()]; variants.len()];
                let tags = spans.iter_mut().enumerate().map(|(row, span)| {
                    let (tag, value) = self.cut(bytes, *span, self.separators[level]);
                    let tag = tag.of(bytes).and_then(|tag| parse_integer(tag, Dialect::Stored));
                    let tag = tag.filter(|&tag| (0..variants.len() as i64).contains(&tag));
                    match tag {
                        Some(tag) => members[tag as usize][row] = value,
                        None if span.is_empty() => *span = Span::NULL,
                        None => misfits.unparsed.push(std::mem::replace(span, Span::NULL)),
                    }
                    tag.map(|tag| tag as i8)
                });
                let mut columns: Vec<ArrayRef> = vec![Arc::new(Int8Array::from_iter(tags))];
                for (member, variant) in members.into_iter().zip(variants.iter()) {
                    columns.push(self.values(bytes, member, variant, level + 1, misfits));
                }
                struct_array(ty, columns, &spans)
            }
            _ => self.scalars(&Cells::new(bytes, spans), ty, misfits),
        }
    }

    fn mark_nulls(&self, bytes: &[u8], spans: &mut [Span]) {
        let (length, first) = (self.null.len() as u32, self.null.first().copied());
        for span in spans {
            // One branch, which other values of the marker's length do not mislead.
            let byte = bytes.get(span.start as usize).copied().unwrap_or(0);
            let difference = span
                .end
                .wrapping_sub(span.start)
                .wrapping_sub(length)
                .wrapping_add(u32::from(byte ^ first.unwrap_or(byte)) << 24);
            if difference == 0 && span.of(bytes) == Some(&self.null) {
                *span = Span::NULL;
            }
        }
    }

    fn scalars(&self, cells: &Cells, ty: &HiveType, misfits: &mut Misfits) -> ArrayRef {
        match (ty, self.escape) {
            (HiveType::Binary, _) if self.base64 => {
                self.scalars.decode(&cells.rewrite(from_base64), ty, misfits)
            }
            (HiveType::Boolean, _) if self.extended_booleans => {
                let parse = |text: Option<&[u8]>| match text? {
                    [b'1' | b't' | b'T'] => Some(true),
                    [b'0' | b'f' | b'F'] => Some(false),
                    text => parse_boolean(text, Dialect::Stored),
                };
                let array: BooleanArray = cells.texts().map(parse).collect();
                note_unparsed(&array, cells, misfits);
                Arc::new(array)
            }
            (_, Some(escape))
                if (ty.is_text() || *ty == HiveType::Binary) && holds(cells, escape) =>
            {
                let garbled = |span: &&Span| {
                    span.of(&cells.bytes).is_some_and(|t| str::from_utf8(t).is_err())
                };
                let (plain, mut found) =
                    (cells.rewrite(|t, out| unescape(t, escape, out)), Misfits::default());
                let array = self.scalars.decode(&plain, ty, &mut found);
                misfits
                    .garbled
                    .extend(cells.spans.iter().filter(garbled).take(found.garbled.len()));
                array
            }
            _ => self.scalars.decode(cells, ty, misfits),
        }
    }

    /// How many items each list has, and all of them.
    fn items(&self, bytes: &[u8], lists: &[Span], level: usize) -> (Vec<usize>, Vec<Span>) {
        let mut items = Vec::new();
        let lengths = lists.iter().map(|&list| {
            let before = items.len();
            if !list.is_empty() {
                items.extend(self.pieces(bytes, list, self.separators[level]));
            }
            items.len() - before
        });
        (lengths.collect(), items)
    }

    /// Hive drops an entry whose key is NULL or was there before.
    fn maps(
        &self,
        bytes: &[u8],
        maps: &[Span],
        [ty, key, value]: [&HiveType; 3],
        level: usize,
        misfits: &mut Misfits,
    ) -> ArrayRef {
        let (mut lengths, entries) = self.items(bytes, maps, level);
        let cut = |&entry: &Span| self.cut(bytes, entry, self.separators[level + 1]);
        let (key_spans, value_spans): (Vec<_>, Vec<_>) = entries.iter().map(cut).unzip();
        let keys = self.values(bytes, key_spans, key, level + 2, misfits);
        let print = skep_types::text::formatter(&keys, key, Dialect::Stored, &self.scalars.zone);
        let mut names = Cells::default();
        (0..keys.len()).for_each(|entry| {
            names.push(|out| {
                if keys.is_valid(entry) {
                    print(entry, out)
                }
            })
        });
        let (mut kept, mut seen, mut names) = (Vec::new(), HashSet::default(), names.texts());
        for length in &mut lengths {
            seen.clear();
            for name in names.by_ref().take(*length) {
                kept.push(keys.is_valid(kept.len()) && seen.insert(name));
            }
            *length = seen.len();
        }
        let value_spans =
            value_spans.into_iter().zip(&kept).filter(|pair| *pair.1).map(|pair| pair.0);
        let values = self.values(bytes, value_spans.collect(), value, level + 2, misfits);
        let keys = filter(&keys, &kept.into()).expect("there is a flag for each key");
        list_array(ty, lengths, vec![keys, values], nulls_of(maps))
    }
}

fn holds(cells: &Cells, byte: u8) -> bool {
    let mut spans = cells.spans.iter().filter(|span| !span.is_empty());
    spans.any(|s| lanes::find(&cells.bytes, s.range(), |l| l.equal(byte)) < s.end as usize)
}

/// Hive knows `\r` and `\n`. Any other byte after the escape stands for itself.
fn unescape(mut text: &[u8], escape: u8, out: &mut Vec<u8>) {
    while let Some(at) = memchr::memchr(escape, text).filter(|at| at + 1 < text.len()) {
        out.extend_from_slice(&text[..at]);
        out.push(match text[at + 1] {
            b'r' => b'\r',
            b'n' => b'\n',
            other => other,
        });
        text = &text[at + 2..];
    }
    out.extend_from_slice(text);
}

/// Hive decodes whatever has only Base64's characters (of either alphabet) and blanks, and takes
/// the rest as it is.
pub fn from_base64(text: &[u8], out: &mut Vec<u8>) {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let digit = |&byte: &u8| match byte {
        b'-' => Some(b'+'),
        b'_' => Some(b'/'),
        _ => (!byte.is_ascii_whitespace()).then_some(byte),
    };
    let is_base64 =
        text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/-_= \t\r\n".contains(byte));
    let mut digits: Vec<u8> =
        text.iter().filter_map(digit).take_while(|&byte| byte != b'=').collect();
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    if !is_base64 || digits.is_empty() || LENIENT.decode_vec(digits, out).is_err() {
        out.extend_from_slice(text);
    }
}
