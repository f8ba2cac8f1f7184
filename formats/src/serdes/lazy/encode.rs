//! Writes delimited rows, and checks that each value would be split as it was joined.

use std::cell::OnceCell;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::Int8Type;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem;
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Dialect, formatter, write_integer};
use skep_types::{Batch, Error, HiveType, Result};

use super::{Lazy, plain};
use crate::serdes::Guard;
use crate::serdes::contract::RowWriter;
use crate::serdes::loss::{Loss, ValueWriter};

impl Lazy {
    pub(super) fn row_writer<'a>(
        &'a self,
        batch: &'a Batch,
        guard: &'a Guard,
    ) -> Result<RowWriter<'a>> {
        let columns =
            (0..batch.columns.len()).map(|column| self.column(batch, column, guard, true));
        let (columns, mut delimiter): (Vec<_>, _) = (columns.collect(), self.delimiter.clone());
        if self.encode(&mut delimiter, 0, guard).is_err() && columns.len() > 1 {
            let problem = "the field delimiter is no character of serialization.encoding, so the \
                           rows would not read back; choose one in ASCII";
            return Err(Error::execution(problem));
        }
        Ok(Box::new(move |row, out| {
            for (index, column) in columns.iter().enumerate() {
                match delimiter[..] {
                    _ if index == 0 => {}
                    [byte] => out.push(byte),
                    _ => out.extend_from_slice(&delimiter),
                }
                column(row, out)?;
            }
            Ok(())
        }))
    }

    /// Puts the end of `out` in the table's encoding.
    #[inline]
    fn encode(&self, out: &mut Vec<u8>, start: usize, guard: &Guard) -> Result<(), Loss> {
        let Some(encoding) = &self.encoding else { return Ok(()) };
        encoding.encode(out, start).or_else(|loss| if guard.lossless { Err(loss) } else { Ok(()) })
    }

    /// Writes the fields of one column, which are `delimited` unless their lengths are stored.
    pub fn column<'a>(
        &'a self,
        batch: &'a Batch,
        column: usize,
        guard: &'a Guard,
        delimited: bool,
    ) -> RowWriter<'a> {
        let (field, last) = (&self.table.schema[column], column + 1 == batch.columns.len());
        let write = self.value(&batch.columns[column], &field.ty, 0, guard);
        let delimited = delimited && guard.lossless && !(last && self.last_takes_rest);
        let mut suspect = [false; 256];
        let ends = guard.terminator.iter().flatten().chain(b"\r").chain(&self.delimiter);
        ends.for_each(|&byte| suspect[usize::from(byte)] = guard.lossless);
        let warned = OnceCell::new();
        let check = move |out: &mut Vec<u8>, start: usize| {
            if guard.blurred.take() {
                warned.get_or_init(|| self.warn_of_lone_member(&field.name));
            }
            let text = &out[start..];
            if text.iter().fold(false, |any, &byte| any | suspect[usize::from(byte)]) {
                if guard.breaks_row(text) {
                    return Err(Loss::LineBreak);
                } else if delimited && self.holds_delimiter(text, last) {
                    return Err(Loss::Delimiter(self.delimiter.clone()));
                }
            }
            self.encode(out, start, guard)
        };
        let general: RowWriter = Box::new(move |row, out| {
            let start = out.len();
            write(row, out).and_then(|()| check(out, start)).map_err(|loss| {
                loss.in_column(&field.name, self.escape.is_none() && self.delimiter.len() == 1)
            })
        });
        let is_plain = self.encoding.is_none()
            && !field.ty.is_complex()
            && !self.scalars.may_misread(&field.ty, guard)
            && !self.null.iter().any(|&byte| suspect[usize::from(byte)]);
        if !is_plain || !Shortcut::PlainFields.is_on() {
            return general;
        }
        let escapes = self.escape.map_or([None; 256], |escape| self.escapes(escape, guard));
        let is_special =
            |&byte: &u8| suspect[usize::from(byte)] || escapes[usize::from(byte)].is_some();
        let (array, special) =
            (&batch.columns[column], Vec::from_iter((0..=255).filter(is_special)));
        let print = formatter(array, &field.ty, Dialect::Stored, &self.scalars.zone);
        plain::column((array, &field.ty), print, &special, &self.null, general)
    }

    fn warn_of_lone_member(&self, column: &str) {
        self.table.context.warnings.add(format!(
            "column {column} holds an array or struct whose only member is NULL or empty, which will \
             read back from text as NULL or []. PARQUET keeps it"
        ));
    }

    fn holds_delimiter(&self, text: &[u8], last: bool) -> bool {
        match &self.delimiter[..] {
            &[delimiter] => self.find(text, delimiter).is_some(),
            // The start of a delimiter at the end of a field makes the real one start too soon.
            delimiter => {
                let followed = [text, if last { &[] } else { delimiter }].concat();
                memmem::find(&followed, delimiter).is_some_and(|at| at < text.len())
            }
        }
    }

    fn value<'a>(
        &'a self,
        array: &'a ArrayRef,
        ty: &'a HiveType,
        level: usize,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let write = match ty {
            _ if self.json || !ty.is_complex() => self.scalar(array, ty, guard),
            _ => self.complex(array, ty, level, guard),
        };
        // Whoever defines NULL as nothing asks that nothing be NULL.
        let check = guard.lossless && !self.null.is_empty();
        let nulls = array.nulls();
        Box::new(move |row, out| {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                out.extend_from_slice(&self.null);
                return Ok(());
            }
            let start = out.len();
            write(row, out)?;
            match check && out[start..] == self.null {
                true if ty.is_complex() => guard.blurred.set(true),
                true => return Err(Loss::NullMarker),
                false => {}
            }
            Ok(())
        })
    }

    fn scalar<'a>(
        &'a self,
        array: &'a ArrayRef,
        ty: &'a HiveType,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let print = formatter(array, ty, Dialect::Stored, &self.scalars.zone);
        match self.escape {
            _ if *ty == HiveType::Binary && self.base64 && !self.json => {
                Box::new(move |row, out| {
                    out.extend(
                        BASE64_STANDARD.encode(array.as_binary_view().value(row)).as_bytes(),
                    );
                    Ok(())
                })
            }
            Some(escape) if ty.is_text() || ty.is_complex() || *ty == HiveType::Binary => {
                let escapes = self.escapes(escape, guard);
                Box::new(move |row, out| {
                    let start = out.len();
                    print(row, out);
                    let first =
                        out[start..].iter().position(|&byte| escapes[usize::from(byte)].is_some());
                    for byte in first.map_or(Vec::new(), |first| out.split_off(start + first)) {
                        match escapes[usize::from(byte)] {
                            Some(escaped) => out.extend([escape, escaped]),
                            None => out.push(byte),
                        }
                    }
                    Ok(())
                })
            }
            _ if self.scalars.may_misread(ty, guard) => Box::new(move |row, out| {
                let start = out.len();
                print(row, out);
                self.scalars.check_timestamp(&out[start..])
            }),
            _ => Box::new(move |row, out| {
                print(row, out);
                Ok(())
            }),
        }
    }

    /// What follows the escape for each byte that needs one.
    fn escapes(&self, escape: u8, guard: &Guard) -> [Option<u8>; 256] {
        let levels = match () {
            () if self.table.flag("hive.serialization.extend.additional.nesting.levels") => {
                usize::MAX
            }
            () if self.table.flag("hive.serialization.extend.nesting.levels") => 23,
            () => 7,
        };
        let mut escapes = [None; 256];
        for &byte in self.separators.iter().take(levels).chain([&escape, &self.delimiter[0]]) {
            // These two would read back as line breaks, so the guard is left to find them.
            escapes[usize::from(byte)] = Some(byte).filter(|byte| !b"rn".contains(byte));
        }
        // Hive reads these whether or not the table asks it to write them.
        if guard.terminator.is_some() || self.table.flag("serialization.escape.crlf") {
            escapes[usize::from(b'\r')] = Some(b'r');
            escapes[usize::from(b'\n')] = Some(b'n');
        }
        escapes
    }

    fn complex<'a>(
        &'a self,
        array: &'a ArrayRef,
        ty: &'a HiveType,
        level: usize,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let separator = self.separators[level];
        let member = |array, ty| self.value(array, ty, level + 1, guard);
        match ty {
            HiveType::Array(element) => {
                self.list(array, member(array.as_list::<i32>().values(), element), separator, guard)
            }
            HiveType::Map(key, value) => {
                let entries = array.as_list::<i32>().values().as_struct();
                let (keys, key_separator) = (entries.column(0), self.separators[level + 1]);
                let key =
                    self.without(key_separator, self.value(keys, key, level + 2, guard), guard);
                let value = self.value(entries.column(1), value, level + 2, guard);
                let entry = move |entry, out: &mut Vec<u8>| {
                    if guard.lossless && keys.is_null(entry) {
                        return Err(Loss::Inexpressible("a map with a NULL key"));
                    }
                    key(entry, out)?;
                    out.push(key_separator);
                    value(entry, out)
                };
                self.list(array, Box::new(entry), separator, guard)
            }
            HiveType::Struct(fields) => {
                let members = array.as_struct().columns().iter().zip(fields.iter());
                let members = members.enumerate().map(|(index, (array, field))| {
                    match self.last_takes_rest && index + 1 == fields.len() {
                        true => member(array, &field.ty),
                        false => self.without(separator, member(array, &field.ty), guard),
                    }
                });
                let members: Vec<_> = members.collect();
                Box::new(move |row, out| {
                    members.iter().enumerate().try_for_each(|(index, member)| {
                        out.extend((index > 0).then_some(separator));
                        member(row, out)
                    })
                })
            }
            HiveType::Union(variants) => {
                let columns = array.as_struct().columns();
                let tags = columns[0].as_primitive::<Int8Type>();
                let members: Vec<_> =
                    columns[1..].iter().zip(variants.iter()).map(|(a, ty)| member(a, ty)).collect();
                Box::new(move |row, out| {
                    write_integer(tags.value(row), out);
                    out.push(separator);
                    members[tags.value(row) as usize](row, out)
                })
            }
            _ => unreachable!("{ty} is not complex"),
        }
    }

    fn list<'a>(
        &'a self,
        array: &'a ArrayRef,
        item: ValueWriter<'a>,
        separator: u8,
        guard: &'a Guard,
    ) -> ValueWriter<'a> {
        let (offsets, item) =
            (array.as_list::<i32>().value_offsets(), self.without(separator, item, guard));
        Box::new(move |row, out| {
            let (start, items) = (out.len(), offsets[row] as usize..offsets[row + 1] as usize);
            for index in items.clone() {
                out.extend((index > items.start).then_some(separator));
                item(index, out)?;
            }
            if guard.lossless && !items.is_empty() && out.len() == start {
                guard.blurred.set(true);
            }
            Ok(())
        })
    }

    /// `write`, for values that must not hold `separator`.
    fn without<'a>(
        &'a self,
        separator: u8,
        write: ValueWriter<'a>,
        guard: &Guard,
    ) -> ValueWriter<'a> {
        if !guard.lossless {
            return write;
        }
        Box::new(move |row, out| {
            let start = out.len();
            write(row, out)?;
            self.find(&out[start..], separator)
                .map_or(Ok(()), |_| Err(Loss::Delimiter(vec![separator])))
        })
    }
}
