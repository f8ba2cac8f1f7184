//! Writes rows as JSON objects.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use skep_types::text::{Dialect, Padded, PaddedBuf, Texts, formatter, write_json_string};
use skep_types::{Batch, Field, HiveType};

use super::Json;
use crate::serdes::Guard;
use crate::serdes::contract::RowWriter;
use crate::serdes::loss::{Loss, ValueWriter};

struct Member<'a> {
    /// With a comma before it unless it is the first, and a colon after it.
    name: PaddedBuf,
    value: ValueWriter<'a>,
    /// The rows in which it is left out.
    omitted: Option<&'a NullBuffer>,
    /// An earlier one may have been left out, and then its comma must be too.
    may_be_first: bool,
}

impl Member<'_> {
    #[inline(always)]
    fn write(&self, row: usize, out: &mut Vec<u8>) -> Result<(), Loss> {
        if self.omitted.is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(());
        }
        let is_first = self.may_be_first && out.last() == Some(&b'{');
        self.name.get().after(usize::from(is_first)).append_to(out);
        (self.value)(row, out)
    }
}

impl Json {
    pub(super) fn row_writer<'a>(&'a self, batch: &'a Batch, guard: &'a Guard) -> RowWriter<'a> {
        let members = self.members(&batch.columns, &self.table.schema, guard);
        // Line breaks are escaped.
        let may_break = !guard.ends_by_line();
        Box::new(move |row, out| {
            out.push(b'{');
            for (member, field) in members.iter().zip(self.table.schema.iter()) {
                let start = out.len();
                let mut written = member.write(row, out);
                if may_break {
                    written = written.and_then(|()| guard.check_row(&out[start..]));
                }
                written.map_err(|loss| loss.in_column(&field.name, false))?;
            }
            out.push(b'}');
            Ok(())
        })
    }

    fn members<'a>(
        &'a self,
        columns: &'a [ArrayRef],
        fields: &'a [Field],
        guard: &'a Guard,
    ) -> Vec<Member<'a>> {
        let omits_nulls = self.openx.as_ref().is_some_and(|openx| !openx.writes_nulls);
        let member = |(index, (array, field)): (usize, (&'a ArrayRef, &'a Field))| {
            let mut name = Vec::from_iter((index > 0).then_some(b','));
            let key = self.openx.as_ref().map_or(&*field.name, |openx| openx.key_of(field));
            write_json_string(key.as_bytes(), &mut name);
            name.push(b':');
            Member {
                name: PaddedBuf::new(&name),
                value: self.value(array, &field.ty, guard),
                omitted: array.nulls().filter(|_| omits_nulls),
                may_be_first: omits_nulls && index > 0,
            }
        };
        columns.iter().zip(fields).enumerate().map(member).collect()
    }

    fn value<'a>(
        &'a self,
        array: &'a ArrayRef,
        ty: &'a HiveType,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let write: ValueWriter = match ty {
            HiveType::Array(element) => {
                list(array, b"[]", self.value(array.as_list::<i32>().values(), element, guard))
            }
            HiveType::Map(key, value) => {
                let entries = array.as_list::<i32>().values().as_struct();
                let (key, value) = (
                    self.scalar(entries.column(0), key, true, guard),
                    self.value(entries.column(1), value, guard),
                );
                let entry = move |entry, out: &mut Vec<u8>| {
                    match entries.column(0).is_null(entry) {
                        true if guard.lossless => {
                            return Err(Loss::Inexpressible("a map with a NULL key"));
                        }
                        true => out.extend(b"\"null\""),
                        false => key(entry, out)?,
                    }
                    out.push(b':');
                    value(entry, out)
                };
                list(array, b"{}", Box::new(entry))
            }
            HiveType::Struct(fields) => {
                let members = self.members(array.as_struct().columns(), fields, guard);
                Box::new(move |row, out| {
                    out.push(b'{');
                    members
                        .iter()
                        .try_for_each(|member| member.write(row, out))
                        .map(|()| out.push(b'}'))
                })
            }
            _ => self.scalar(array, ty, !ty.is_numeric() && *ty != HiveType::Boolean, guard),
        };
        let Some(nulls) = array.nulls() else { return write };
        Box::new(move |row, out| {
            if nulls.is_valid(row) {
                return write(row, out);
            }
            out.extend(b"null");
            Ok(())
        })
    }

    fn scalar<'a>(
        &'a self,
        array: &'a ArrayRef,
        ty: &'a HiveType,
        quoted: bool,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let lossless = guard.lossless;
        if let HiveType::String | HiveType::Varchar(_) = ty {
            let texts = Texts::of(array.as_binary_view());
            return Box::new(move |row, out| write_string(texts.value_in_turn(row), lossless, out));
        }
        let dialect = if ty.is_decimal() { Dialect::Cast } else { Dialect::Stored };
        let print = formatter(array, ty, dialect, &self.scalars.zone);
        let (may_misread, is_floating) = (self.scalars.may_misread(ty, guard), ty.is_floating());
        let has_escapes = quoted && !ty.is_temporal() && !ty.is_numeric();
        Box::new(move |row, out| {
            let start = out.len();
            print(row, out);
            if may_misread {
                self.scalars.check_timestamp(&out[start..])?;
            }
            if has_escapes {
                return write_string(Padded::new(&out.split_off(start)), lossless, out);
            }
            // Hive writes NaN and Infinity bare, which is not JSON.
            if quoted || is_floating && !out.last().is_some_and(u8::is_ascii_digit) {
                out.insert(start, b'"');
                out.push(b'"');
            }
            Ok(())
        })
    }
}

#[inline(always)]
fn write_string(text: Padded, lossless: bool, out: &mut Vec<u8>) -> Result<(), Loss> {
    if text.is_ascii() || simdutf8::basic::from_utf8(text.bytes()).is_ok() {
        text.append_as_json(out);
    } else if lossless {
        return Err(Loss::Inexpressible("bytes that are not UTF-8"));
    } else {
        write_json_string(String::from_utf8_lossy(text.bytes()).as_bytes(), out);
    }
    Ok(())
}

fn list<'a>(
    array: &'a ArrayRef,
    brackets: &'static [u8; 2],
    item: ValueWriter<'a>,
) -> ValueWriter<'a> {
    let offsets = array.as_list::<i32>().value_offsets();
    Box::new(move |row, out| {
        out.push(brackets[0]);
        for index in offsets[row]..offsets[row + 1] {
            out.extend((index > offsets[row]).then_some(b','));
            item(index as usize, out)?;
        }
        out.push(brackets[1]);
        Ok(())
    })
}
