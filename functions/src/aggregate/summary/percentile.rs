//! Exact percentiles, which keep every value.

use arrow::datatypes::ToByteSlice;
use skep_types::function::{BoundAggregate, Call};
use skep_types::{Error, HiveType, Result, Value};

use super::groups::{Rows, Summary, bound, from_ordinal, ordinal};
use crate::arguments::Arguments;

pub fn of_integers(call: &Call) -> Result<BoundAggregate> {
    let expected = "an integer (percentile_cont and percentile_approx take any number)";
    call.require(0, expected, HiveType::is_integer)?;
    let mut bound = continuous(call)?;
    bound.parameters[0] = HiveType::BigInt;
    Ok(bound)
}

pub fn continuous(call: &Call) -> Result<BoundAggregate> {
    bind(call, |values, fraction| {
        let position = (values.len() - 1) as f64 * fraction;
        let (below, above) = (position.floor(), position.ceil());
        let low = nth(values, below as usize);
        let next = values[above as usize..].iter().copied().min();
        let high = next.map_or(low, from_ordinal);
        if low == high { low } else { (above - position) * low + (position - below) * high }
    })
}

pub fn discrete(call: &Call) -> Result<BoundAggregate> {
    bind(call, |values, fraction| {
        let rank = (values.len() as f64 * fraction).ceil() as usize;
        nth(values, rank.saturating_sub(1))
    })
}

/// It leaves the greater values after that one.
fn nth(values: &mut [i64], index: usize) -> f64 {
    from_ordinal(*values.select_nth_unstable(index).1)
}

/// The type of the second argument, and of the result: a double, or an array of them.
pub fn fraction_type(call: &Call) -> Result<HiveType> {
    let is_number = |ty: &HiveType| ty.is_numeric() || *ty == HiveType::Void;
    match call.ty(1) {
        // An empty array is one of strings.
        HiveType::Array(member) if is_number(member) || member.is_text() => {
            Ok(HiveType::array(HiveType::Double))
        }
        ty if is_number(ty) => Ok(HiveType::Double),
        _ => Err(call.wrong_type(1, "a number or an array of numbers")),
    }
}

/// The percentile for a fraction, or for each of an array of them.
pub fn at_each(fractions: &Value, percentile: &mut impl FnMut(f64) -> f64) -> Value {
    match fractions {
        Value::Array(all) => Value::Array(all.iter().map(|one| at_each(one, percentile)).collect()),
        one => one.as_double().map_or(Value::Null, |fraction| Value::double(percentile(fraction))),
    }
}

pub fn all_fractions(fractions: &Value, test: fn(f64) -> bool) -> bool {
    match fractions {
        Value::Array(all) => all.iter().all(|one| all_fractions(one, test)),
        one => one.as_double().is_none_or(test),
    }
}

fn bind(call: &Call, pick: fn(&mut [i64], f64) -> f64) -> Result<BoundAggregate> {
    call.count(2..=2)?;
    call.require(0, "a number", HiveType::is_numeric)?;
    let ty = fraction_type(call)?;
    let empty = Values { values: Vec::new(), fractions: Value::Null, ty: ty.clone(), pick };
    Ok(bound(vec![HiveType::Double, ty.clone()], ty, empty))
}

#[derive(Clone)]
struct Values {
    /// Their ordinals.
    values: Vec<i64>,
    /// As in Hive, they need not be constant: one of the group's rows gives them.
    fractions: Value,
    ty: HiveType,
    pick: fn(&mut [i64], f64) -> f64,
}

impl Values {
    #[cold]
    fn take_fractions(&mut self, rows: &Rows, row: usize) -> Result<()> {
        self.fractions = Value::from_array(&rows.args[1], row, &self.ty);
        if !all_fractions(&self.fractions, |fraction| (0.0..=1.0).contains(&fraction)) {
            return Err(Error::execution("a percentile must be from 0 to 1"));
        }
        Ok(())
    }
}

impl Summary for Values {
    #[inline(always)]
    fn add(&mut self, rows: &Rows, row: usize) -> Result<()> {
        if self.values.is_empty() {
            self.take_fractions(rows, row)?;
        }
        self.values.push(ordinal(rows.numbers[row]));
        Ok(())
    }

    /// The fractions as a line of JSON, then the values.
    fn save(self) -> Result<Vec<u8>> {
        let fractions = serde_json::to_vec(&self.fractions).map_err(Error::internal)?;
        Ok([&fractions[..], b"\n", self.values.to_byte_slice()].concat())
    }

    fn merge(&mut self, saved: &[u8]) -> Result<()> {
        let end = memchr::memchr(b'\n', saved).ok_or_else(|| Error::internal("no fractions"))?;
        if self.values.is_empty() {
            self.fractions = serde_json::from_slice(&saved[..end]).map_err(Error::internal)?;
        }
        self.values.extend(saved[end + 1..].as_chunks().0.iter().copied().map(i64::from_ne_bytes));
        Ok(())
    }

    fn result(mut self) -> Value {
        at_each(&self.fractions, &mut |fraction| (self.pick)(&mut self.values, fraction))
    }

    fn memory(&self) -> usize {
        8 * self.values.capacity()
    }
}
