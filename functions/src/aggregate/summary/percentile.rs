//! Exact percentiles, which keep every value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{Error, HiveType, Result, Value};

use super::groups::{Rows, from_ordinal, ordinal};
use crate::arguments::Arguments;
use crate::kernel::list_array;

/// So many groups have a list each. The values of the others wait together, to be sorted out once.
const LISTED_GROUPS: usize = 1 << 10;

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
    let constant = call.args[1].constant.is_some().then(|| call.constant(1, &ty)).transpose()?;
    let empty =
        Percentiles { ty: ty.clone(), pick, constant, values: Values::default(), own: Vec::new() };
    Ok(BoundAggregate::new(vec![HiveType::Double, ty.clone()], ty, move || Box::new(empty.clone())))
}

/// The ordinals of each group's values.
#[derive(Clone, Default)]
struct Values {
    lists: Vec<Vec<i64>>,
    later: Vec<i64>,
    later_groups: Vec<u32>,
    count: usize,
}

impl Values {
    #[inline(always)]
    fn add(&mut self, group: u32, value: i64) {
        match self.lists.get_mut(group as usize) {
            Some(list) => list.push(value),
            None => {
                self.later.push(value);
                self.later_groups.push(group);
            }
        }
    }

    /// Calls `visit` with the values of each of `count` groups, in order.
    fn for_each(self, count: usize, mut visit: impl FnMut(&mut [i64])) {
        let listed = self.lists.len();
        self.lists.into_iter().for_each(|mut list| visit(&mut list));
        let mut ends = vec![0; count - listed];
        self.later_groups.iter().for_each(|&group| ends[group as usize - listed] += 1);
        ends.iter_mut().fold(0, |total, count| total + std::mem::replace(count, total));
        let mut sorted = vec![0; self.later.len()];
        for (value, group) in self.later.into_iter().zip(self.later_groups) {
            let end = &mut ends[group as usize - listed];
            sorted[*end] = value;
            *end += 1;
        }
        ends.into_iter().fold(0, |start, end| {
            visit(&mut sorted[start..end]);
            end
        });
    }
}

#[derive(Clone)]
struct Percentiles {
    ty: HiveType,
    pick: fn(&mut [i64], f64) -> f64,
    constant: Option<Value>,
    /// As in Hive, the fractions need not be constant: one of each group's rows then gives them.
    own: Vec<Option<Value>>,
    values: Values,
}

impl Percentiles {
    fn grow(&mut self, count: usize) {
        self.values.lists.resize_with(count.min(LISTED_GROUPS), Vec::new);
        self.own.resize(if self.constant.is_none() { count } else { 0 }, None);
    }

    #[inline(always)]
    fn note_fractions(&mut self, group: u32, fractions: &ArrayRef, row: usize) {
        if let Some(own @ None) = self.own.get_mut(group as usize) {
            *own = Some(Value::from_array(fractions, row, &self.ty));
        }
    }

    fn take(&mut self, count: usize) -> (Values, Vec<Value>) {
        self.grow(count);
        let own = std::mem::take(&mut self.own).into_iter().map(|own| own.unwrap_or(Value::Null));
        (std::mem::take(&mut self.values), own.collect())
    }
}

impl Accumulator for Percentiles {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        let numbers = Rows::new(args).numbers;
        let add = |row: usize| {
            self.note_fractions(groups[row], &args[1], row);
            self.values.add(groups[row], ordinal(numbers[row]));
        };
        match args[0].nulls() {
            Some(nulls) => nulls.valid_indices().for_each(add),
            None => (0..groups.len()).for_each(add),
        }
        self.values.count += groups.len();
        Ok(())
    }

    /// Each group's values, and its fractions unless they are constant.
    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        let (values, own) = self.take(count);
        let (mut all, mut lengths) = (Vec::with_capacity(values.count), Vec::with_capacity(count));
        values.for_each(count, |own| {
            all.extend_from_slice(own);
            lengths.push(own.len());
        });
        if all.len() > i32::MAX as usize {
            return Err(Error::unsupported("an exact percentile of over 2,147,483,647 values"));
        }
        let fractions = self.constant.is_none().then(|| Value::all_to_array(&own, &self.ty));
        let values = list_array(Arc::new(Int64Array::from(all)), lengths, None);
        Ok([values].into_iter().chain(fractions).collect())
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], count: usize) -> Result<()> {
        self.grow(count);
        let lists = state[0].as_list::<i32>();
        let all = lists.values().as_primitive::<Int64Type>().values();
        for (row, (ends, &group)) in lists.offsets().windows(2).zip(groups).enumerate() {
            let values = &all[ends[0] as usize..ends[1] as usize];
            if let Some(fractions) = state.get(1).filter(|_| !values.is_empty()) {
                self.note_fractions(group, fractions, row);
            }
            match self.values.lists.get_mut(group as usize) {
                Some(list) => list.extend_from_slice(values),
                None => values.iter().for_each(|&value| self.values.add(group, value)),
            }
            self.values.count += values.len();
        }
        Ok(())
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let ((values, own), mut results) = (self.take(count), Vec::with_capacity(count));
        let mut are_valid = true;
        values.for_each(count, |values| {
            let fractions = self.constant.as_ref().unwrap_or_else(|| &own[results.len()]);
            are_valid &=
                values.is_empty() || all_fractions(fractions, |p| (0.0..=1.0).contains(&p));
            results.push(match are_valid && !values.is_empty() {
                true => at_each(fractions, &mut |fraction| (self.pick)(values, fraction)),
                false => Value::Null,
            });
        });
        if !are_valid {
            return Err(Error::execution("a percentile must be from 0 to 1"));
        }
        Ok(Value::all_to_array(&results, &self.ty))
    }

    fn memory(&self) -> usize {
        // The lists are three quarters full on average.
        12 * self.values.count + size_of::<Option<Value>>() * self.own.capacity()
    }
}
