//! Reads a column's cells in the one way that was decided for it. What does not fit is an error.
//!
//! Ordinary values take a short way, and whatever that refuses is read as people write it.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, BooleanBufferBuilder, PrimitiveArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Date32Type, Decimal128Type, Float64Type, Int8Type, Int64Type};
use skep_types::shortcuts::Shortcut;
use skep_types::text::{Dialect, parse_column, plain_numbers};
use skep_types::{HiveType, Warnings};

use super::moment::Calendar;
use super::number::{self, Form, Written};
use super::spelling::Spelling;
use super::texts::{Cell, Content, Escapes, Texts, boolean};
use crate::file_options::{FileOptions, Mark, literal, types_option};
use crate::serdes::numbers;
use crate::serdes::strings::strings;
use crate::serdes::{Cells, Span};

/// What is wrong at a position in a block. It continues "line 7 ...".
pub struct Misfit {
    pub at: usize,
    pub problem: String,
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub options: &'a FileOptions,
    pub calendar: &'a Calendar,
    pub warnings: &'a Warnings,
    /// The table's column, which the values may be deep inside.
    pub column: &'a str,
    pub is_nested: bool,
}

impl Decoder<'_> {
    /// `ty` is not complex.
    pub fn decode(
        &self,
        texts: Texts,
        ty: &HiveType,
        spelling: &Spelling,
    ) -> Result<ArrayRef, Misfit> {
        if ty.is_text() || *ty == HiveType::Binary {
            let cells = texts.into_strings(spelling.is_padded, &self.options.nulls);
            return Ok(match ty {
                HiveType::Binary => {
                    parse_column(cells.texts(), ty, Dialect::Stored, &jiff::tz::TimeZone::UTC)
                }
                _ => strings(&cells, ty, None),
            });
        }
        let takes_short_way = self.options.nulls.is_empty() && Shortcut::PlainNumbers.is_on();
        let column = Column { decoder: self, texts, ty, spelling, takes_short_way };
        let (bytes, calendar, order) = (column.texts.bytes, self.calendar, spelling.order);
        match ty {
            HiveType::BigInt => column.integers(),
            HiveType::Double => column.doubles(),
            HiveType::Date => column.each::<Date32Type>(
                #[inline(always)]
                |_, span| {
                    calendar
                        .read_iso(span.of(bytes)?)
                        .filter(|moment| moment.clock.is_none())?
                        .days(order)
                },
                &|_, text| {
                    let moment = calendar.read(text)?;
                    moment.days(order).filter(|_| {
                        moment.clock.unwrap_or(0) == 0 && moment.offset.unwrap_or(0) == 0
                    })
                },
            ),
            HiveType::Timestamp => column.each::<Decimal128Type>(
                #[inline(always)]
                |_, span| calendar.timestamp(calendar.read_iso(span.of(bytes)?)?, order),
                &|_, text| calendar.timestamp(calendar.read(text)?, order),
            ),
            HiveType::TimestampLocalTz => column.each::<Decimal128Type>(|_, _| None, &|_, text| {
                let named = || {
                    skep_types::text::parse_timestamp_tz(text.as_bytes(), &jiff::tz::TimeZone::UTC)
                };
                calendar.read(text).map_or_else(named, |moment| calendar.instant(moment, order))
            }),
            HiveType::Boolean => column.booleans(),
            _ => column.by_plain_text(),
        }
    }

    /// That the value at `span` is no `ty`. `wider` is a type that holds it.
    pub fn misfit(
        &self,
        bytes: &[u8],
        span: Span,
        ty: &HiveType,
        spelling: &Spelling,
        wider: &str,
    ) -> Misfit {
        let value = String::from_utf8_lossy(span.of(bytes).unwrap_or_default());
        let (column, shown) = (self.column, literal(&format!("{value:.40}")));
        let within = if self.is_nested { "inside" } else { "for" };
        let option = types_option(column, if self.is_nested { "STRING" } else { wider });
        let problem = match spelling.is_declared {
            true => format!(
                "has {shown} {within} {column}, which is no {ty:.60}. Make the option {option}"
            ),
            false => format!(
                "has {shown} {within} {column}, where other rows have {}. Add the option {option}, or (sample='all') to decide from every row",
                format_args!("a {:.60}", ty.to_string())
            ),
        };
        Misfit { at: span.start as usize, problem }
    }
}

struct Column<'a> {
    decoder: &'a Decoder<'a>,
    texts: Texts<'a>,
    ty: &'a HiveType,
    spelling: &'a Spelling,
    takes_short_way: bool,
}

/// Reads a value as people write it.
type Full<'a, T> = &'a dyn Fn(Cell, &str) -> Option<T>;

impl Column<'_> {
    /// `None` for NULL.
    fn value<T>(&self, span: Span, full: Full<T>) -> Result<Option<T>, Misfit> {
        let Some(mut cell) = self.texts.cell(span) else { return Ok(None) };
        let mut unescaped = Vec::new();
        if self.texts.syntax.escapes == Escapes::Json && cell.text.contains(&b'\\') {
            self.texts.unescape(cell, &mut unescaped);
            cell = Cell { text: &unescaped, ..cell };
        }
        match cell.content(&self.decoder.options.nulls) {
            Content::Null => Ok(None),
            Content::Lacking(word) => {
                self.decoder.warnings.add(format!(
                    "{} in {} is read as NULL",
                    literal(word),
                    self.decoder.column
                ));
                Ok(None)
            }
            Content::Value(text) => {
                full(cell, text).map(Some).ok_or_else(|| self.misfit(span, cell, text))
            }
        }
    }

    #[cold]
    fn misfit(&self, span: Span, cell: Cell, text: &str) -> Misfit {
        let has_clock =
            || self.decoder.calendar.read(text).and_then(|moment| moment.days(self.spelling.order));
        let wider = match self.ty {
            ty if ty.is_integer() && self.double(cell, text).is_some() && !text.contains(',') => {
                "DOUBLE"
            }
            HiveType::Date if has_clock().is_some() => "TIMESTAMP",
            _ => "STRING",
        };
        self.decoder.misfit(self.texts.bytes, span, self.ty, self.spelling, wider)
    }

    /// `short` is given the row too.
    #[inline(always)]
    fn each<T: ArrowPrimitiveType>(
        &self,
        short: impl Fn(usize, Span) -> Option<T::Native>,
        full: Full<T::Native>,
    ) -> Result<ArrayRef, Misfit> {
        Ok(Arc::new(self.values::<T>(short, full)?.with_data_type(self.ty.carrier_type())))
    }

    #[inline(always)]
    fn values<T: ArrowPrimitiveType>(
        &self,
        short: impl Fn(usize, Span) -> Option<T::Native>,
        full: Full<T::Native>,
    ) -> Result<PrimitiveArray<T>, Misfit> {
        let spans = &self.texts.spans[..];
        let (mut values, mut refused) = (vec![T::Native::default(); spans.len()], Vec::new());
        if self.takes_short_way {
            for (row, (value, span)) in values.iter_mut().zip(spans).enumerate() {
                match short(row, *span) {
                    Some(read) => *value = read,
                    None => refused.push(row),
                }
            }
        } else {
            refused.extend(0..spans.len());
        }
        let mut valid = BooleanBufferBuilder::new(spans.len());
        valid.append_n(spans.len(), true);
        for row in refused {
            match if spans[row].is_empty() { None } else { self.value(spans[row], full)? } {
                Some(value) => values[row] = value,
                None => valid.set_bit(row, false),
            }
        }
        let nulls = Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0);
        Ok(PrimitiveArray::new(values.into(), nulls))
    }

    /// The number as a program would write it.
    fn number(&self, cell: Cell, text: &str) -> Option<(Vec<u8>, Form)> {
        let (written, spelling) = (Written::new(text)?, self.spelling);
        let mut plain = Vec::with_capacity(text.len() + 4);
        let form = match spelling.mark {
            _ if cell.is_native() => written.read(Mark::Point, &mut plain)?,
            Some(mark) => written.read(mark, &mut plain)?,
            // No other value has shown the mark, so this one must not depend on it.
            None => written.read(Mark::Point, &mut plain).filter(|form| {
                !form.is_grouped && !self.ty.is_integer()
                    || !written.has_mark_or_grouper()
                    || written.read(Mark::Comma, &mut Vec::new()).is_none()
            })?,
        };
        let has_its_unit = written.unit == spelling.unit
            || written.unit.is_empty() && (spelling.unit != "%" || text == "0");
        (spelling.is_declared || has_its_unit && !form.has_leading_zero).then_some((plain, form))
    }

    fn double(&self, cell: Cell, text: &str) -> Option<f64> {
        let Some((plain, form)) = self.number(cell, text) else { return number::not_finite(text) };
        let is_exact = form.fits_a_double()
            || self.spelling.is_declared
            || cell.is_native() && !form.is_whole();
        str::from_utf8(&plain).ok()?.parse().ok().filter(|_| is_exact)
    }

    fn integers(&self) -> Result<ArrayRef, Misfit> {
        let (bytes, naturals) =
            (self.texts.bytes, numbers::naturals(self.texts.bytes, &self.texts.spans));
        let short = |row: usize, span: Span| {
            let (value, length) = (naturals[row], span.end.wrapping_sub(span.start) as usize);
            if value == numbers::REFUSED {
                let has_zero = matches!(span.of(bytes)?, [b'0', _, ..] | [b'-', b'0', ..]);
                return plain_numbers::integer(bytes, span.range()).filter(|_| !has_zero);
            }
            // With a leading zero, it is too small for its length.
            let least = *plain_numbers::POWERS_OF_TEN.get(length.wrapping_sub(1))? & !1;
            (value >= least).then_some(value as i64)
        };
        self.each::<Int64Type>(short, &|cell, text| number::whole(&self.number(cell, text)?.0))
    }

    fn doubles(&self) -> Result<ArrayRef, Misfit> {
        let bytes = self.texts.bytes;
        let is_plain = self.spelling.mark != Some(Mark::Comma) && self.spelling.unit != "%";
        let short = |_, span: Span| {
            let text = span.of(bytes).filter(|_| is_plain)?;
            let unsigned = text.strip_prefix(b"-").unwrap_or(text);
            if matches!(unsigned, [first, second, ..] if (*first == b'0') & second.is_ascii_digit())
            {
                return None;
            }
            plain_numbers::double(bytes, span.range()).or_else(|| long_double(text, unsigned))
        };
        self.each::<Float64Type>(short, &|cell, text| self.double(cell, text))
    }

    fn booleans(&self) -> Result<ArrayRef, Misfit> {
        // In any case, and without a branch on which it is.
        let short = |_, span: Span| {
            let text = span.of(self.texts.bytes)?;
            let lower = |word: &[u8; 4]| u32::from_le_bytes(*word) | u32::from_le_bytes(*b"    ");
            let (start, end) = (lower(text.first_chunk()?), lower(text.last_chunk()?));
            let is_true = (text.len() == 4) & (start == lower(b"true"));
            let is_false = (text.len() == 5) & (start == lower(b"fals")) & (end == lower(b"alse"));
            (is_true | is_false).then_some(i8::from(is_true))
        };
        let full = |_: Cell, text: &str| boolean(text, self.spelling.is_declared).map(i8::from);
        let (_, values, nulls) = self.values::<Int8Type>(short, &full)?.into_parts();
        Ok(Arc::new(BooleanArray::new(
            skep_types::simd::test_each(&values, |value| value == 1),
            nulls,
        )))
    }

    /// For the types that only a user gives: each value is spelt plainly, and then parsed.
    fn by_plain_text(&self) -> Result<ArrayRef, Misfit> {
        let full = |cell: Cell, text: &str| match self.ty {
            ty if ty.is_integer() => {
                Some(number::whole(&self.number(cell, text)?.0)?.to_string().into_bytes())
            }
            HiveType::Float => Some(
                format!("{:e}", self.double(cell, text)?).replace("inf", "Infinity").into_bytes(),
            ),
            ty if ty.is_numeric() => Some(self.number(cell, text)?.0),
            _ => Some(text.into()),
        };
        let mut cells = Cells::default();
        for span in &self.texts.spans {
            match self.value(*span, &full)? {
                Some(plain) => cells.push(|out| out.extend(plain)),
                None => cells.spans.push(Span::NULL),
            }
        }
        let array = parse_column(cells.texts(), self.ty, Dialect::Stored, &jiff::tz::TimeZone::UTC);
        match (0..cells.spans.len()).find(|row| array.is_null(*row) && !cells.spans[*row].is_null())
        {
            Some(row) => Err(self.decoder.misfit(
                self.texts.bytes,
                self.texts.spans[row],
                self.ty,
                self.spelling,
                "STRING",
            )),
            None => Ok(array),
        }
    }
}

/// A plain number with a fraction, of as many digits as programs print for a double.
fn long_double(text: &[u8], unsigned: &[u8]) -> Option<f64> {
    const MOST_BYTES: usize = "1.2345678901234567".len();
    let zeros = unsigned.iter().take_while(|byte| matches!(byte, b'0' | b'.')).count();
    let is_fraction = matches!(unsigned, [b'0'..=b'9', ..]) && unsigned.contains(&b'.');
    if !is_fraction || unsigned.len() - zeros.saturating_sub(1) > MOST_BYTES {
        return None;
    }
    str::from_utf8(text).ok()?.parse().ok().filter(|value: &f64| value.is_finite())
}
