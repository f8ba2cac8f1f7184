//! Converts a primitive from the type that a file holds to the table's, as Hive's ORC reader does.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, BooleanArray};
use skep_types::cast::is_lossless;
use skep_types::{HiveType, QueryContext, Result, Value};

use super::old_times::Shift;
use crate::convert::{self, convert};

pub struct Conversion {
    /// The name of the table's column.
    column: String,
    stored: HiveType,
    /// What the values are decoded as.
    pub decoded: HiveType,
    target: HiveType,
}

impl Conversion {
    pub fn new(column: &str, stored: &HiveType, target: &HiveType) -> Result<Self> {
        // Hive reads a number as a timestamp just as it casts it.
        if !(stored.is_numeric() && *target == HiveType::Timestamp) {
            convert::check(column, stored, target)?;
        }
        let is_direct = stored.is_decimal() && target.is_decimal()
            || *stored == HiveType::String && *target == HiveType::Binary;
        let decoded = if is_direct { target } else { stored }.clone();
        Ok(Self { column: column.into(), stored: stored.clone(), decoded, target: target.clone() })
    }

    /// The table's type, unless converting to it may warn.
    pub fn sure_target(&self) -> Option<&HiveType> {
        let Self { decoded, target, .. } = self;
        (decoded == target || is_lossless(decoded, target) && self.shift().is_none())
            .then_some(target)
    }

    /// Whether a value in the file may read as NULL.
    pub fn may_lose(&self) -> bool {
        // This shape also stands for old decimals, which have none.
        self.stored == HiveType::decimal(38, 18) || convert::may_lose(&self.stored, &self.target)
    }

    /// Converts values, none of which is NULL in the file, and warns if any becomes so.
    pub fn apply(&self, decoded: ArrayRef, context: &QueryContext) -> Result<ArrayRef> {
        let converted = match self.shift() {
            None => self.convert(decoded, context)?,
            Some(shift) if shift.comes_first() => {
                self.convert(self.shifted(shift, decoded, context), context)?
            }
            Some(shift) => self.shifted(shift, self.convert(decoded, context)?, context),
        };
        if converted.null_count() > 0 {
            let Self { column, target, .. } = self;
            let message = format!("ORC values of {column} that do not fit {target} read as NULL");
            context.warnings.add(message);
        }
        Ok(converted)
    }

    /// Converts a bound of the decoded values, if it is still one then.
    pub fn bound(&self, bound: Option<Value>, context: &QueryContext) -> Result<Option<Value>> {
        let Self { decoded, target, .. } = self;
        match bound.filter(|_| convert::keeps_order(decoded, target) && self.shift().is_none()) {
            Some(bound) if decoded != target => {
                let converted = self.convert(bound.to_array(decoded), context)?;
                Ok(Some(Value::from_array(&converted, 0, target)).filter(|value| !value.is_null()))
            }
            bound => Ok(bound),
        }
    }

    fn shift(&self) -> Option<Shift> {
        Shift::between(&self.decoded, &self.target)
    }

    fn shifted(&self, shift: Shift, values: ArrayRef, context: &QueryContext) -> ArrayRef {
        let shifted = shift.apply(&values, &context.host.time_zone);
        if *shifted != *values {
            let Self { column, stored, target, .. } = self;
            context.warnings.add(format!(
                "ORC values of {column} that were written as {stored} and are read as {target} are \
                 shifted by this machine's time zone or the Julian calendar, as in Hive 3"
            ));
        }
        shifted
    }

    fn convert(&self, array: ArrayRef, context: &QueryContext) -> Result<ArrayRef> {
        let (from, to) = (&self.decoded, &self.target);
        let by_way_of = |middle: &HiveType, array| convert(array, middle, to, context);
        match (from, to) {
            // Unlike a cast, it keeps the digits that the float prints with.
            (HiveType::Float, HiveType::Double) => {
                by_way_of(&HiveType::String, convert(array, from, &HiveType::String, context)?)
            }
            // Unlike a cast, it gives NULL for what is out of range.
            _ if from.is_floating() && to.is_integer() => {
                Ok(arrow::compute::cast(&array, &to.carrier_type())?)
            }
            // Unlike a cast, these go by way of a BIGINT.
            (_, HiveType::Boolean) if from.is_floating() => by_way_of(
                &HiveType::BigInt,
                arrow::compute::cast(&array, &HiveType::BigInt.carrier_type())?,
            ),
            (_, HiveType::Boolean) if from.is_text() => {
                let number = |text: &[u8]| str::from_utf8(text).ok()?.parse::<i64>().ok();
                let truths = array.as_binary_view().iter().map(|text| Some(number(text?)? != 0));
                Ok(Arc::new(truths.collect::<BooleanArray>()))
            }
            // Unlike a cast, it always gives a fraction.
            (HiveType::Timestamp, _) if to.is_text() => {
                let texts = convert(array, from, &HiveType::String, context)?;
                let full =
                    |text: &[u8]| [text, if text.contains(&b'.') { b"" } else { b".0" }].concat();
                let texts = texts.as_binary_view().iter().map(|text| text.map(full));
                by_way_of(&HiveType::String, Arc::new(texts.collect::<BinaryViewArray>()))
            }
            (HiveType::Binary, _) if to.is_text() => {
                let hex = |bytes: &[u8]| {
                    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
                };
                let texts: BinaryViewArray =
                    array.as_binary_view().iter().map(|v| v.map(hex)).collect();
                by_way_of(&HiveType::String, Arc::new(texts))
            }
            _ => convert(array, from, to, context),
        }
    }
}
