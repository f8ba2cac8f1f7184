//! Decodes JSON values, a column and a level of nesting at a time. They have been checked already.

use arrow::array::ArrayRef;
use foldhash::HashMap;
use skep_types::json::Reader;
use skep_types::{Field, HiveType};

use super::members::{self, Members};
use super::records::{SYNTAX, Stop};
use crate::file_options::literal;
use crate::inferred::values::{Decoder, Escapes, Misfit, Source, Spelling, Syntax, Texts};
use crate::serdes::Span;
use crate::serdes::cells::{list_array, nulls_of, struct_array};

#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub bytes: &'a [u8],
    pub has_escapes: bool,
    pub decoder: Decoder<'a>,
    /// Whether a key that the sample did not have is an error.
    pub is_sampled: bool,
}

/// For a key that the columns lack. `key` reaches up to its value.
pub fn late_key(bytes: &[u8], key: Span) -> Stop {
    let mut reader = Reader::within(bytes, key.range(), SYNTAX);
    let name = reader.name().unwrap_or(key.range());
    let shown = literal(&format!("{:.60}", members::unescaped(&bytes[name.clone()])));
    let problem = format!(
        "has the key {shown}, which the first rows lack. Add the option (sample='all') to take the keys of every row"
    );
    Stop::Misfit(Misfit { at: name.start, problem })
}

/// The keys that `fields` have in the files.
pub fn keys<'a>(fields: &'a [Field], spellings: &'a [Spelling]) -> Vec<&'a str> {
    let key = |(index, field): (usize, &'a Field)| {
        spellings.get(index).and_then(|spelling| spelling.key.as_deref()).unwrap_or(&field.name)
    };
    fields.iter().enumerate().map(key).collect()
}

impl Values<'_> {
    pub fn decode(
        &self,
        mut spans: Vec<Span>,
        ty: &HiveType,
        spelling: &Spelling,
    ) -> Result<ArrayRef, Stop> {
        let bytes = self.bytes;
        if !ty.is_complex() {
            for span in spans.iter_mut().filter(|span| !span.is_null()) {
                let quote = u32::from(bytes[span.start as usize] == b'"');
                *span = Span { start: span.start + quote, end: span.end - quote };
            }
            let escapes = if self.has_escapes { Escapes::Json } else { Escapes::None };
            let texts = Texts {
                bytes,
                spans,
                syntax: Syntax { source: Source::Json, quote: Some(b'"'), escapes },
            };
            return self.decoder.decode(texts, ty, spelling).map_err(Stop::Misfit);
        }
        let opening = if matches!(ty, HiveType::Array(_)) { b'[' } else { b'{' };
        let is_stray = |span: &&Span| {
            !span.is_null()
                && (bytes[span.start as usize] != opening || matches!(ty, HiveType::Union(_)))
        };
        if let Some(stray) = spans.iter().find(is_stray) {
            return Err(Stop::Misfit(self.decoder.misfit(bytes, *stray, ty, spelling, "STRING")));
        }
        let inner = Values { decoder: Decoder { is_nested: true, ..self.decoder }, ..*self };
        let plain = Spelling { is_declared: spelling.is_declared, ..Spelling::default() };
        let member = |index: usize| spelling.members.get(index).unwrap_or(&plain);
        let present = spans.iter().enumerate().filter(|(_, span)| !span.is_null());
        let readers = present.map(|(row, span)| (row, Reader::within(bytes, span.range(), SYNTAX)));
        let (mut lengths, mut items) = (vec![0; spans.len()], Vec::new());
        match ty {
            HiveType::Array(element) => {
                for (row, mut reader) in readers {
                    let before = items.len();
                    reader.array(|reader| members::value(reader).map(|item| items.push(item)))?;
                    lengths[row] = items.len() - before;
                }
                Ok(list_array(
                    ty,
                    lengths,
                    vec![inner.decode(items, element, member(0))?],
                    nulls_of(&spans),
                ))
            }
            HiveType::Map(key, value) => {
                let (mut keys, mut seen) = (Vec::new(), HashMap::default());
                for (row, mut reader) in readers {
                    seen.clear();
                    // A key that comes again keeps its place, and takes the later value.
                    reader.object(|reader, name| {
                        let item = members::value(reader)?;
                        match *seen.entry(&bytes[name.clone()]).or_insert(items.len()) {
                            known if known < items.len() => items[known] = item,
                            _ => {
                                keys.push(Span::new(name.start, name.end));
                                items.push(item);
                            }
                        }
                        Ok(())
                    })?;
                    lengths[row] = seen.len();
                }
                let entries =
                    vec![inner.decode(keys, key, &plain)?, inner.decode(items, value, member(0))?];
                Ok(list_array(ty, lengths, entries, nulls_of(&spans)))
            }
            HiveType::Struct(fields) => {
                let keys = keys(fields, &spelling.members);
                let mut found = Members::new(&keys, 0..keys.len(), spans.len());
                for (row, mut reader) in readers {
                    found.rows = row;
                    found.add(bytes, &mut reader)?;
                }
                found.rows = spans.len();
                if let Some(key) =
                    found.stranger.filter(|_| self.is_sampled && !spelling.is_declared)
                {
                    return Err(late_key(bytes, key));
                }
                let decode = |(index, field): (usize, &Field)| {
                    inner.decode(found.column(index).into(), &field.ty, member(index))
                };
                Ok(struct_array(
                    ty,
                    fields.iter().enumerate().map(decode).collect::<Result<_, _>>()?,
                    &spans,
                ))
            }
            _ => Ok(arrow::array::new_null_array(&ty.carrier_type(), spans.len())),
        }
    }
}
