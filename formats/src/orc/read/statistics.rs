//! What a file's statistics say: bounds for pruning, and a summary for the planner.

use skep_dag::{ColumnSummary, FileSummary};
use skep_types::decimal::Shape as DecimalShape;
use skep_types::text::{Dialect, parse_decimal};
use skep_types::{Field, HiveType, QueryContext, Result, Value, Wanted};

use super::conversion::Conversion;
use super::source::{Shape, Source};
use super::stripe::Layout;
use crate::Bounds;
use crate::orc::proto::{Encoding, Statistics, StreamKind};
use crate::orc::table::Orc;
use crate::orc::tail::OrcFile;

/// Writers round the bounds of timestamps, and have misjudged summer time in them.
const TIMESTAMP_MARGIN_MILLIS: i128 = 2 * 3600 * 1000;

/// The bounds, in the table's type, of the `rows` rows of a column that `statistics` describe.
pub fn bounds(
    file: &OrcFile,
    source: &Source,
    statistics: Option<&Statistics>,
    rows: u64,
    context: &QueryContext,
) -> Result<Bounds> {
    // The first Java writer got the greatest values, and strings, wrong.
    let (conversion, statistics) =
        match (&source.shape, statistics.filter(|known| describe(known, rows))) {
            (Shape::Missing, _) => return Ok(Bounds { may_have_values: false, ..Bounds::UNKNOWN }),
            (Shape::Leaf(conversion), Some(known)) if file.writer_version > 0 => {
                (conversion, known)
            }
            _ => return Ok(Bounds::UNKNOWN),
        };
    let may_have_values = statistics.values != Some(0);
    let range = range(file, conversion, statistics).filter(|_| may_have_values);
    let [min, max] = range.unwrap_or_default();
    let bounds = Bounds {
        min: conversion.bound(min, context)?,
        max: conversion.bound(max, context)?,
        may_have_nulls: statistics.values != Some(rows)
            || statistics.has_null == Some(true)
            || conversion.may_lose(),
        may_have_values,
    };
    Ok(bounds.if_coherent())
}

/// Whether statistics account for all the rows. Java's writer leaves those of a file without a row
/// index empty: no values, and no NULLs either.
fn describe(statistics: &Statistics, rows: u64) -> bool {
    statistics.values.is_some_and(|values| match statistics.has_null {
        Some(true) => values <= rows,
        Some(false) => values == rows,
        None => (1..=rows).contains(&values),
    })
}

/// The least and the greatest value as they are decoded, where they can be trusted.
fn range(
    file: &OrcFile,
    conversion: &Conversion,
    known: &Statistics,
) -> Option<[Option<Value>; 2]> {
    Some(match conversion.decoded {
        HiveType::Boolean => {
            let trues = *known.booleans.as_ref()?.counts.first()?;
            [trues == known.values?, trues > 0].map(|bound| Some(Value::Boolean(bound)))
        }
        ref ty if ty.is_integer() => {
            known.integers.as_ref().map(|known| [known.min, known.max])?.map(|v| v.map(Value::Int))
        }
        HiveType::Date => {
            let days = known.dates.as_ref().map(|known| [known.min, known.max])?;
            days.map(|days| days?.try_into().ok().map(Value::Date))
        }
        HiveType::Float | HiveType::Double => {
            // Only the sum shows a NaN. It is the greatest value, and one at the start of a row
            // group hides the others. The zeros may be confused.
            let known =
                known.doubles.as_ref().filter(|k| k.sum.is_some_and(|sum| !sum.is_nan()))?;
            let (min, max) = (known.min.map(|min| if min == 0.0 { -0.0 } else { min }), known.max);
            [min, max.map(|max| max + 0.0)].map(|v| v.filter(|v| !v.is_nan()).map(Value::double))
        }
        HiveType::String | HiveType::Varchar(_) => {
            // Java makes U+FFFD of bytes that are not UTF-8, which changes their order.
            let text = |bytes: &Option<Vec<u8>>| String::from_utf8(bytes.clone()?).ok();
            let texts = known.strings.as_ref().map(|known| [&known.min, &known.max])?.map(text);
            texts.map(|text| text.filter(|text| !text.contains('\u{FFFD}')).map(Value::string))
        }
        // Version 6 of the Java writer got the bounds of short decimals wrong.
        HiveType::Decimal { precision, scale }
            if (file.footer.writer, file.writer_version) != (0, 6) =>
        {
            let shape = DecimalShape::new(precision, scale);
            let texts = known.decimals.as_ref().map(|known| [&known.min, &known.max])?;
            texts
                .map(|text| parse_decimal(text.as_ref()?, shape, Dialect::Cast).map(Value::Decimal))
        }
        HiveType::Timestamp | HiveType::TimestampLocalTz if file.writer_version >= 6 => {
            let known = known.timestamps.as_ref()?;
            [(known.min, -1), (known.max, 1)].map(|(millis, side)| {
                let nanos = (i128::from(millis?) + side * TIMESTAMP_MARGIN_MILLIS) * 1_000_000;
                skep_types::time::checked(nanos).map(Value::Timestamp)
            })
        }
        _ => return None,
    })
}

/// Sizes and distinct values are judged by the first stripe.
pub fn summary(
    format: &Orc,
    file: &OrcFile,
    schema: &[Field],
    columns: &[usize],
) -> Result<FileSummary> {
    let rows = file.footer.rows;
    let Some(first) = file.footer.stripes.iter().find(|stripe| stripe.rows > 0) else {
        return Ok(FileSummary { rows, columns: vec![ColumnSummary::default(); columns.len()] });
    };
    let (layout, stripes) = (Layout::read(file, first)?, rows as f64 / first.rows as f64);
    let summarize = |&column: &usize| {
        use StreamKind::*;
        let source = Source::new(format, file, schema, column, &Wanted::All)?;
        let streams = source.ids().into_iter().flat_map(|id| {
            [Present, Data, Length, Dictionary, Secondary].map(|k| layout.columns[id].stream(k))
        });
        let bytes: u64 = streams.map(|range| range.end - range.start).sum();
        let statistics = source.id.and_then(|id| file.footer.statistics.get(id));
        let statistics = statistics.filter(|known| describe(known, rows));
        let Bounds { min, max, .. } = bounds(file, &source, statistics, rows, &format.context)?;
        let values = source.id.map_or(Some(0), |_| statistics?.values);
        let encoding = source.id.map(|id| layout.columns[id].encoding).unwrap_or_default();
        let in_first =
            encoding.dictionary_size.filter(|_| encoding.kind & Encoding::DICTIONARY != 0);
        // Values that each occur often in one stripe are probably all that there are.
        let distinct = in_first.map(u64::from).map(|size| match size < first.rows / 8 {
            true => size,
            false => (size as f64 * stripes) as u64,
        });
        Ok(ColumnSummary {
            stored_bytes: (bytes as f64 * stripes) as u64,
            nulls: values.map(|values| rows.saturating_sub(values)),
            distinct,
            range: min.zip(max),
        })
    };
    Ok(FileSummary { rows, columns: columns.iter().map(summarize).collect::<Result<_>>()? })
}
