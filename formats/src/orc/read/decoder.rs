//! Decodes a column of any type, from the start of a row group on.
//!
//! A column has rows only where its parent is not NULL, and values only where it is not itself.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int8Array, StructArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use jiff::tz::TimeZone;
use skep_types::decimal::Shape as DecimalShape;
use skep_types::encoded::{Encoded, Lists, Structs};
use skep_types::function::NO_ROW;
use skep_types::simd::vectorized;
use skep_types::{Error, HiveType, QueryContext, Result};

use super::conversion::Conversion;
use super::decoded::{Decoded, Flat};
use super::source::{Shape, Source};
use super::stripe::{StoredColumn, StripeScan};
use super::values::{Values, all_within, total};
use crate::kernels::{self, SLACK, gather};
use crate::orc::clock::Clock;
use crate::orc::proto::{Encoding, StreamKind};
use crate::orc::runs::{Bits, Runs};
use crate::orc::stream::{Positions, Stream, corrupt};

pub struct Decoder {
    present: Option<Bits>,
    streams: Streams,
    children: Vec<Decoder>,
    stripe_rows: usize,
}

enum Streams {
    None,
    Values(Values),
    Codes { codes: Runs<i64>, dictionary: ArrayRef },
    Lengths(Runs<i64>),
    Tags(Runs<u8>),
}

impl Decoder {
    /// For any group but the first, every column of the source must have an index.
    pub fn open(stripe: &StripeScan, source: &Source, group: usize) -> Result<Self> {
        let children = source.children().iter().map(|child| Self::open(stripe, child, group));
        let (children, stripe_rows) = (children.collect::<Result<_>>()?, stripe.rows());
        let Some(id) = source.id else {
            return Ok(Self { present: None, streams: Streams::None, children, stripe_rows });
        };
        let entry = if group == 0 { None } else { stripe.group(id, group)? };
        let positions = Positions(entry.map(|entry| &entry.positions[..]));
        let mut opener = Opener { stripe, column: &stripe.layout()?.columns[id], positions };
        let has_nulls = !opener.column.stream(StreamKind::Present).is_empty();
        let present = has_nulls.then(|| opener.bits(StreamKind::Present)).transpose()?;
        let streams = match &source.shape {
            Shape::Missing | Shape::Struct(_) => Streams::None,
            Shape::List(_) => Streams::Lengths(opener.integers(StreamKind::Length, false)?),
            Shape::Union(_) => Streams::Tags(opener.bytes()?),
            Shape::Leaf(conversion) => opener.leaf(conversion)?,
        };
        Ok(Self { present, streams, children, stripe_rows })
    }

    pub fn read(
        &mut self,
        source: &Source,
        rows: usize,
        context: &QueryContext,
    ) -> Result<Decoded> {
        let present = self.present.as_mut().map(|bits| bits.read(rows)).transpose()?;
        let count = present.as_ref().map_or(rows, BooleanBuffer::count_set_bits);
        if let Shape::List(_) | Shape::Struct(_) = source.shape {
            let nulls = present.filter(|_| count < rows).map(NullBuffer::new);
            return self.read_nested(source, rows, nulls, context).map(Decoded::Nested);
        }
        let (values, mut codes) = match &mut self.streams {
            Streams::Codes { codes, dictionary } => {
                (dictionary.clone(), Some(narrow_codes(&codes.read(count)?, dictionary.len())?))
            }
            _ => (self.read_values(source, count, context)?, None),
        };
        let (is_dictionary, has_nulls) = (codes.is_some(), count < rows);
        if let Some(present) = present.filter(|_| has_nulls) {
            let dense = codes.unwrap_or_else(|| (0..(count + SLACK) as u32).collect());
            let bitmap = present.bit_chunks().iter_padded().take(rows.div_ceil(64));
            let mut spread = vec![0; rows + SLACK];
            kernels::spread(&dense, &bitmap.collect::<Vec<_>>(), values.len() as u32, &mut spread);
            codes = Some(spread);
        }
        Ok(Decoded::Flat(Flat { values, codes, has_nulls, is_dictionary }))
    }

    fn read_all(
        &mut self,
        source: &Source,
        rows: usize,
        context: &QueryContext,
    ) -> Result<Encoded> {
        match source.shape {
            Shape::Missing => Ok(Encoded::null(&source.data_type, rows)),
            _ => self.read(source, rows, context)?.all(rows, self.stripe_rows),
        }
    }

    fn read_nested(
        &mut self,
        source: &Source,
        rows: usize,
        nulls: Option<NullBuffer>,
        context: &QueryContext,
    ) -> Result<Encoded> {
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        // Each row's place among those that are not NULL.
        let places = nulls.as_ref().map(|nulls| {
            let mut places = vec![NO_ROW; rows];
            nulls.valid_indices().zip(0..).for_each(|(row, place)| places[row] = place);
            places
        });
        match (&source.shape, &mut self.streams, &source.data_type) {
            (Shape::List(element), Streams::Lengths(lengths), DataType::List(field)) => {
                let mut lengths = lengths.read(count)?;
                let members = self.children[0].read_all(element, total(&lengths)?, context)?;
                if let Some(places) = places {
                    let length = |&place: &u32| lengths.get(place as usize).copied().unwrap_or(0);
                    lengths = places.iter().map(length).collect();
                }
                let (mut offsets, mut end) = (vec![0], 0);
                offsets.extend(lengths.iter().map(|&length| {
                    end += length as i32;
                    end
                }));
                let offsets = OffsetBuffer::new(offsets.into());
                Ok(Lists { field: field.clone(), offsets, members, nulls }.into())
            }
            (Shape::Struct(members), _, DataType::Struct(fields)) => {
                let columns = self.children.iter_mut().zip(members).map(|(decoder, member)| {
                    let column = decoder.read_all(member, count, context)?;
                    places.as_ref().map_or(Ok(column.clone()), |places| column.pick_or_null(places))
                });
                let columns = columns.collect::<Result<_>>()?;
                Ok(Structs { fields: fields.clone(), columns, nulls, rows }.into())
            }
            _ => Err(Error::internal("an ORC decoder does not match its column")),
        }
    }

    fn read_values(
        &mut self,
        source: &Source,
        count: usize,
        context: &QueryContext,
    ) -> Result<ArrayRef> {
        Ok(match (&source.shape, &mut self.streams, &source.data_type) {
            (Shape::Missing, ..) => new_null_array(&source.data_type, count),
            (Shape::Leaf(conversion), Streams::Values(values), _) => {
                conversion.apply(values.read(count, &conversion.decoded)?, context)?
            }
            (Shape::Union(variants), Streams::Tags(tags), DataType::Struct(fields)) => {
                let tags = tags.read(count)?;
                if tags.iter().any(|&tag| usize::from(tag) >= variants.len().min(128)) {
                    return Err(corrupt("the tag of a union is out of range"));
                }
                let signed = Int8Array::from_iter_values(tags.iter().map(|&tag| tag as i8));
                let mut columns: Vec<ArrayRef> = vec![Arc::new(signed)];
                for (own, (decoder, variant)) in self.children.iter_mut().zip(variants).enumerate()
                {
                    let is_own = |tag: &&u8| usize::from(**tag) == own;
                    let rows = tags.iter().filter(is_own).count() as u32;
                    let mut next = 0..rows;
                    let code = |tag| is_own(&tag).then(|| next.next()).flatten().unwrap_or(rows);
                    let codes: Vec<u32> = tags.iter().map(code).collect();
                    let values = decoder.read_all(variant, rows as usize, context)?.to_array()?;
                    columns.push(gather(&values, &codes, true)?);
                }
                Arc::new(StructArray::try_new(fields.clone(), columns, None)?)
            }
            _ => return Err(Error::internal("an ORC decoder does not match its column")),
        })
    }
}

fn narrow_codes(codes: &[i64], length: usize) -> Result<Vec<u32>> {
    if !all_within(codes, 0, length as i64 - 1) {
        return Err(corrupt("a code is not in its dictionary"));
    }
    let mut narrow = vec![0; codes.len() + SLACK];
    vectorized(
        #[inline(always)]
        || narrow.iter_mut().zip(codes).for_each(|(slot, &code)| *slot = code as u32),
    );
    Ok(narrow)
}

/// Opens a column's streams, which must be done in the order of their positions.
struct Opener<'a> {
    stripe: &'a StripeScan,
    column: &'a StoredColumn,
    positions: Positions<'a>,
}

impl Opener<'_> {
    fn plain(&mut self, kind: StreamKind) -> Result<Stream> {
        self.stripe.stream(self.column, kind).at(&mut self.positions)
    }

    fn bits(&mut self, kind: StreamKind) -> Result<Bits> {
        Bits::new(self.stripe.stream(self.column, kind), &mut self.positions)
    }

    fn bytes(&mut self) -> Result<Runs<u8>> {
        Runs::bytes(self.stripe.stream(self.column, StreamKind::Data), &mut self.positions)
    }

    fn integers(&mut self, kind: StreamKind, is_signed: bool) -> Result<Runs<i64>> {
        let is_version_2 = self.column.encoding.kind & Encoding::VERSION_2 != 0;
        let stream = self.stripe.stream(self.column, kind);
        Runs::integers(stream, is_version_2, is_signed, &mut self.positions)
    }

    fn strings(&mut self, kind: StreamKind) -> Result<Values> {
        let (bytes, lengths) = (self.plain(kind)?, self.integers(StreamKind::Length, false)?);
        Ok(Values::Strings { bytes, lengths })
    }

    fn leaf(&mut self, conversion: &Conversion) -> Result<Streams> {
        use StreamKind::{Data, Secondary};
        let (ty, kind) = (&conversion.decoded, self.column.encoding.kind);
        let is_coded = kind & Encoding::DICTIONARY != 0;
        if kind > 3 || is_coded && !ty.is_text() && *ty != HiveType::Binary {
            return Err(corrupt("a column has an unknown encoding"));
        }
        if is_coded {
            let dictionary = self.column.dictionary.get_or_init(|| self.dictionary(conversion));
            let codes = self.integers(Data, false)?;
            return Ok(Streams::Codes { codes, dictionary: dictionary.clone()? });
        }
        Ok(Streams::Values(match *ty {
            HiveType::Boolean => Values::Booleans(self.bits(Data)?),
            HiveType::TinyInt => Values::Bytes(self.bytes()?),
            HiveType::SmallInt | HiveType::Int | HiveType::BigInt | HiveType::Date => {
                Values::Integers(self.integers(Data, true)?)
            }
            HiveType::Float | HiveType::Double => Values::Floats(self.plain(Data)?),
            HiveType::Decimal { precision, scale } => Values::Decimals {
                digits: self.plain(Data)?,
                scales: self.integers(Secondary, true)?,
                shape: DecimalShape::new(precision, scale),
            },
            HiveType::Timestamp | HiveType::TimestampLocalTz => Values::Timestamps {
                seconds: self.integers(Data, true)?,
                nanos: self.integers(Secondary, false)?,
                clock: match ty {
                    HiveType::Timestamp => self.stripe.layout()?.clock(self.stripe.context())?,
                    _ => Clock::new(TimeZone::UTC),
                },
            },
            _ => self.strings(Data)?,
        }))
    }

    fn dictionary(&self, conversion: &Conversion) -> Result<ArrayRef> {
        let mut values =
            Opener { positions: Positions(None), ..*self }.strings(StreamKind::Dictionary)?;
        let size = self.column.encoding.dictionary_size.unwrap_or(0) as usize;
        conversion.apply(values.read(size, &conversion.decoded)?, self.stripe.context())
    }
}
