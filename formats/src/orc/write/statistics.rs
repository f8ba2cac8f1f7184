//! The statistics of a column in a row group, a stripe or a file.

use skep_types::text::write_trimmed_decimal;
use skep_types::{HiveType, Value};

use super::column::{Column, Group};
use crate::kernels::extremes;
use crate::orc::proto::{self, Statistics};
use crate::short_bounds::shortened;

/// The longest string that is kept whole, as in later versions of ORC.
const BOUND_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub struct Tally {
    values: u64,
    has_null: bool,
    /// Of `Double`, `Binary` for strings, and `Decimal` for whatever is a whole number.
    range: Option<(Value, Value)>,
    /// Of the narrow values, so of the lengths of strings.
    sum: i128,
    double_sum: f64,
}

fn range<T: Copy + PartialOrd>(values: impl Iterator<Item = T>) -> Option<(T, T)> {
    values.map(|value| (value, value)).reduce(|(min, max), (value, _)| {
        (if value < min { value } else { min }, if value > max { value } else { max })
    })
}

impl Tally {
    pub fn of(column: &Column, group: &Group) -> Self {
        let narrow = column.narrow.get(group.values.clone()).unwrap_or_default();
        let wide = column.wide.get(group.values.clone()).unwrap_or_default();
        let mut tally = Self {
            values: group.values.len() as u64,
            has_null: group.values.len() < group.rows.len(),
            sum: narrow.iter().map(|&value| i128::from(value)).sum(),
            ..Self::default()
        };
        tally.range = if column.ty.is_floating() {
            let doubles = || narrow.iter().map(|&bits| f64::from_bits(bits as u64));
            tally.double_sum = doubles().sum();
            let range = range(doubles().filter(|value| !value.is_nan()));
            range.map(|(min, max)| (Value::double(min), Value::double(max)))
        } else if column.ty.is_text() {
            extremes(column.strings(group)).map(|[min, max]| {
                let short = shortened([min, max], BOUND_BYTES, true);
                short.unwrap_or_else(|| [min.into(), max.into()]).map(Value::Binary).into()
            })
        } else {
            let narrow = range(narrow.iter().copied()).map(|(min, max)| (min.into(), max.into()));
            let range = narrow.or_else(|| range(wide.iter().copied()));
            range.map(|(min, max)| (Value::Decimal(min), Value::Decimal(max)))
        };
        tally
    }

    pub fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.has_null |= other.has_null;
        self.sum += other.sum;
        self.double_sum += other.double_sum;
        let ranges = self.range.take().into_iter().chain(other.range.clone());
        self.range = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }

    fn bounds<T>(&self, convert: impl Fn(&Value) -> Option<T>) -> (Option<T>, Option<T>) {
        self.range.as_ref().map_or((None, None), |(min, max)| (convert(min), convert(max)))
    }

    pub fn statistics(&self, ty: &HiveType) -> Statistics {
        let (values, has_null) = (Some(self.values), Some(self.has_null));
        let mut all = Statistics { values, has_null, ..Statistics::default() };
        let sum = i64::try_from(self.sum).ok();
        let (min, max) = self.bounds(|value| value.as_i128()?.try_into().ok());
        match *ty {
            HiveType::Boolean => {
                all.booleans = Some(proto::Booleans { counts: vec![self.sum as u64] })
            }
            HiveType::Binary => all.binaries = Some(proto::Binaries { bytes: sum }),
            HiveType::Date => all.dates = Some(proto::Integers { min, max, sum: None }),
            _ if ty.is_integer() => all.integers = Some(proto::Integers { min, max, sum }),
            HiveType::Float | HiveType::Double => {
                // Hive takes a column without bounds to be all NULL.
                let nan = (self.values > 0).then_some(f64::NAN);
                let ((min, max), sum) = (self.bounds(Value::as_double), Some(self.double_sum));
                all.doubles = Some(proto::Doubles { min: min.or(nan), max: max.or(nan), sum });
            }
            _ if ty.is_text() => {
                let (min, max) = self.bounds(|value| match value {
                    Value::Binary(bytes) => Some(bytes.clone()),
                    _ => None,
                });
                all.strings = Some(proto::Texts { min, max, bytes: sum });
            }
            HiveType::Decimal { scale, .. } => {
                let (min, max) = self.bounds(|value| {
                    let mut text = Vec::new();
                    write_trimmed_decimal(value.as_i128()?, scale, &mut text);
                    Some(text)
                });
                all.decimals = Some(proto::Decimals { min, max });
            }
            HiveType::Timestamp | HiveType::TimestampLocalTz => {
                let (min, max) = self.bounds(|v| Some(v.as_i128()?.div_euclid(1_000_000) as i64));
                all.timestamps = Some(proto::Timestamps { min, max });
            }
            _ => {}
        }
        all
    }
}
