//! Decodes JSON values, a column and a level of nesting at a time.

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, new_null_array};
use foldhash::HashMap;
use skep_types::lanes::{self, Lanes};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{parse_double, write_integer};
use skep_types::{HiveType, Wanted};

use super::{Json, members};
use crate::serdes::cells::{list_array, nulls_of, struct_array};
use crate::serdes::contract::{Malformed, Misfits};
use crate::serdes::{Cells, Span};

fn not_a(ty: &HiveType, bytes: &[u8], value: Span) -> Malformed {
    let text = String::from_utf8_lossy(&bytes[value.range()]);
    Malformed { at: value.start as usize, problem: format!("{text:.40} is no {ty}") }
}

/// The texts of values where they lie, unless one has an escape, or an exponent for an integer.
fn without_quotes<'a>(cells: &'a Cells, ty: &HiveType) -> Option<Cells<'a>> {
    let bytes = &*cells.bytes;
    let is_integer = ty.is_integer();
    let [small, capital] = if is_integer { *b"eE" } else { *br"\\" };
    let is_unusual = |lanes: Lanes| lanes.equal(b'\\') | lanes.equal(small) | lanes.equal(capital);
    let mut spans = Shortcut::PlainFields.is_on().then(|| cells.spans.clone())?;
    for span in spans.iter_mut().filter(|span| !span.is_null()) {
        let quotes = u32::from(bytes[span.start as usize] == b'"');
        *span = Span { start: span.start + quotes, end: span.end - quotes };
        if (quotes > 0 || is_integer)
            && lanes::find(bytes, span.range(), is_unusual) < span.end as usize
        {
            return None;
        }
    }
    Some(Cells::new(bytes, spans))
}

impl Json {
    pub(super) fn values(
        &self,
        bytes: &[u8],
        spans: Vec<Span>,
        (ty, wanted): (&HiveType, &Wanted),
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        let Some(usual) = self.openx.as_ref().and_then(|openx| openx.usual_form(bytes, &spans, ty))
        else {
            return self.usual_values(bytes, spans, (ty, wanted), misfits);
        };
        // What is wrong is reported at the value that it was rewritten from.
        let original = |at: u32| {
            let row = usual.spans.iter().rposition(|span| !span.is_null() && span.start <= at);
            spans[row.unwrap_or(0)]
        };
        let mut found = Misfits::default();
        let array = self.usual_values(&usual.bytes, usual.spans.clone(), (ty, wanted), &mut found);
        misfits.unparsed.extend(found.unparsed.iter().map(|span| original(span.start)));
        array.map_err(|wrong| Malformed { at: original(wrong.at as u32).start as usize, ..wrong })
    }

    fn usual_values(
        &self,
        bytes: &[u8],
        spans: Vec<Span>,
        (ty, wanted): (&HiveType, &Wanted),
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        if *wanted == Wanted::Nothing {
            return Ok(new_null_array(&ty.carrier_type(), spans.len()));
        }
        let present = spans.iter().copied().enumerate().filter(|(_, span)| !span.is_null());
        let (mut lengths, mut items) = (vec![0; spans.len()], Vec::new());
        Ok(match ty {
            HiveType::Array(element) => {
                for (row, array) in present {
                    let before = items.len();
                    members::elements(bytes, array, |element| items.push(element))
                        .map_err(|_| not_a(ty, bytes, array))?;
                    lengths[row] = items.len() - before;
                }
                list_array(
                    ty,
                    lengths,
                    vec![self.values(bytes, items, (element, wanted.of_member()), misfits)?],
                    nulls_of(&spans),
                )
            }
            HiveType::Map(key, value) => {
                let (mut keys, mut seen) = (Vec::new(), HashMap::default());
                for (row, object) in present {
                    seen.clear();
                    // A name that comes again keeps its place, and takes the later value.
                    let mut add = |name: Span, item| match *seen
                        .entry(&bytes[name.range()])
                        .or_insert(items.len())
                    {
                        known if known < items.len() => items[known] = item,
                        _ => drop((keys.push(name), items.push(item))),
                    };
                    members::entries(bytes, object, &mut add)
                        .map_err(|_| not_a(ty, bytes, object))?;
                    lengths[row] = seen.len();
                }
                let entries = vec![
                    self.values(bytes, keys, (key, &Wanted::All), misfits)?,
                    self.values(bytes, items, (value, wanted.of_member().of_field(1)), misfits)?,
                ];
                list_array(ty, lengths, entries, nulls_of(&spans))
            }
            HiveType::Struct(fields) => {
                items.resize(spans.len() * fields.len(), Span::NULL);
                let mut finder = members::FieldFinder::new(
                    bytes,
                    fields,
                    self.openx.as_ref().map(|openx| openx as _),
                );
                for (row, object) in present {
                    let found = &mut items[row * fields.len()..];
                    finder.find(object, found).map_err(|_| not_a(ty, bytes, object))?;
                }
                let member =
                    |index| items.iter().skip(index).step_by(fields.len()).copied().collect();
                let columns = fields.iter().enumerate().map(|(i, field)| {
                    self.values(bytes, member(i), (&field.ty, wanted.of_field(i)), misfits)
                });
                struct_array(ty, columns.collect::<Result<_, _>>()?, &spans)
            }
            _ => self.scalars(&Cells::new(bytes, spans), ty, misfits)?,
        })
    }

    fn scalars(
        &self,
        cells: &Cells,
        ty: &HiveType,
        misfits: &mut Misfits,
    ) -> Result<ArrayRef, Malformed> {
        let texts = without_quotes(cells, ty).unwrap_or_else(|| {
            cells.rewrite(|value, out| {
                let has_exponent =
                    ty.is_integer() && value.iter().any(|byte| matches!(byte, b'e' | b'E'));
                match has_exponent.then(|| parse_double(value)).flatten() {
                    Some(number) => write_integer(number as i128, out),
                    None => members::text(value, out),
                }
            })
        });
        if *ty == HiveType::Boolean {
            // To Hive, all but `true` is false.
            let is_true = |text: Option<&[u8]>| Some(text?.eq_ignore_ascii_case(b"true"));
            return Ok(Arc::new(texts.texts().map(is_true).collect::<BooleanArray>()));
        }
        let array = self.scalars.decode(&texts, ty, &mut Misfits::default());
        let Some(missing) = array.nulls().map(|nulls| !nulls.inner()) else { return Ok(array) };
        let mut lost = missing.set_indices().map(|row| cells.spans[row]).filter(|s| !s.is_null());
        match ty {
            HiveType::Decimal { .. } => misfits.unparsed.extend(lost),
            HiveType::Void => {}
            _ => lost.try_for_each(|span| Err(not_a(ty, &cells.bytes, span)))?,
        }
        Ok(array)
    }
}
