//! Encodes a column of a stripe as the streams of its type.

use std::io;

use arrow::buffer::BooleanBuffer;
use foldhash::HashMap;
use skep_types::HiveType;

use super::column::Column;
use super::streams::{Compression, Streams};
use crate::orc::clock::WriterZone;
use crate::orc::proto::Encoding;
use crate::orc::proto::StreamKind::{Data, Dictionary, Length, Present, Secondary};
use crate::orc::runs::{encode_bytes, encode_integers};
use crate::varint;

/// Strings get a dictionary if at most this share of them is distinct, as in Hive.
const DISTINCT_SHARE: f64 = 0.8;
/// That is also asked once this many have been seen.
const TRIAL_VALUES: usize = 10_000;

pub fn encode(
    column: &Column,
    compression: Compression,
    zone: WriterZone,
) -> io::Result<Streams<'_>> {
    let (mut streams, narrow) = (Streams::new(column, compression), &column.narrow[..]);
    if column.has_nulls() {
        streams.bits(Present, column.present.as_slice(), |group| group.rows.start)?;
    }
    match column.ty {
        HiveType::Struct(_) => {}
        HiveType::Array(_) | HiveType::Map(..) => streams.integers(Length, narrow, false)?,
        HiveType::Boolean => {
            let bits = BooleanBuffer::collect_bool(narrow.len(), |index| narrow[index] != 0);
            streams.bits(Data, &bits.values()[..narrow.len().div_ceil(8)], |g| g.values.start)?;
        }
        HiveType::TinyInt | HiveType::Union(_) => {
            let bytes: Vec<u8> = narrow.iter().map(|&value| value as u8).collect();
            streams
                .runs(Data, &mut |group, out| encode_bytes(&bytes[group.values.clone()], out))?;
        }
        HiveType::Float => streams.plain(Data, &mut |group, out| {
            let floats = narrow[group.values.clone()].iter().map(|&v| f64::from_bits(v as u64));
            out.extend(floats.flat_map(|value| (value as f32).to_le_bytes()));
        })?,
        HiveType::Double => streams.plain(Data, &mut |group, out| {
            out.extend(narrow[group.values.clone()].iter().flat_map(|bits| bits.to_le_bytes()));
        })?,
        HiveType::Decimal { scale, .. } => {
            streams.plain(Data, &mut |group, out| match narrow.get(group.values.clone()) {
                Some(values) => values.iter().for_each(|&v| varint::write_signed(v, out)),
                None => column.wide[group.values.clone()]
                    .iter()
                    .for_each(|&v| varint::write_wide(v, out)),
            })?;
            streams.integers(
                Secondary,
                &vec![scale.into(); narrow.len() + column.wide.len()],
                true,
            )?;
        }
        HiveType::Timestamp | HiveType::TimestampLocalTz => {
            let zone = if column.ty == HiveType::Timestamp { zone } else { WriterZone::default() };
            let (seconds, nanos): (Vec<_>, Vec<_>) =
                column.wide.iter().map(|&t| zone.write(t)).unzip();
            streams.integers(Data, &seconds, true)?;
            streams.integers(Secondary, &nanos, false)?;
        }
        HiveType::SmallInt | HiveType::Int | HiveType::BigInt | HiveType::Date => {
            streams.integers(Data, narrow, true)?;
        }
        _ => strings(column, &mut streams)?,
    }
    Ok(streams)
}

fn strings(column: &Column, streams: &mut Streams) -> io::Result<()> {
    let Some((entries, codes)) = column.ty.is_text().then(|| dictionary(column)).flatten() else {
        streams.plain(Data, &mut |group, out| out.extend(&column.bytes[group.bytes.clone()]))?;
        return streams.integers(Length, &column.narrow, false);
    };
    streams.encoding =
        Encoding { kind: Encoding::DICTIONARY, dictionary_size: Some(entries.len() as u32) };
    streams.integers(Data, &codes, false)?;
    let lengths: Vec<i64> = entries.iter().map(|entry| entry.len() as i64).collect();
    let mut runs = Vec::new();
    encode_integers(&lengths, false, &mut runs);
    streams.unindexed(Length, runs)?;
    streams.unindexed(Dictionary, entries.concat())
}

/// The distinct strings in order, and the place of each value among them, if that pays.
fn dictionary(column: &Column) -> Option<(Vec<&[u8]>, Vec<i64>)> {
    let (mut known, mut codes) = (HashMap::default(), Vec::with_capacity(column.narrow.len()));
    for value in column.groups().flat_map(|group| column.strings(group)) {
        let next = known.len() as i64;
        codes.push(*known.entry(value.bytes()).or_insert(next));
        let is_judged = codes.len() == TRIAL_VALUES || codes.len() == column.narrow.len();
        if is_judged && known.len() as f64 > DISTINCT_SHARE * codes.len() as f64 {
            return None;
        }
    }
    let mut entries: Vec<(&[u8], i64)> = known.into_iter().collect();
    entries.sort_unstable();
    let mut places = vec![0; entries.len()];
    entries.iter().zip(0..).for_each(|(entry, place)| places[entry.1 as usize] = place);
    codes.iter_mut().for_each(|code| *code = places[*code as usize]);
    (!codes.is_empty()).then(|| (entries.into_iter().map(|entry| entry.0).collect(), codes))
}
