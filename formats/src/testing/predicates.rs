//! Random predicates that work value by value.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use fastrand::Rng;
use skep_types::{HiveType, Result, Value};

use super::Table;
use super::tables::Rows;
use crate::{Bounds, Predicate, ReadRequest};

/// A request for some of the table's columns and rows, and its answer.
pub fn random_request(table: &Table, rng: &mut Rng) -> (ReadRequest, Rows) {
    let width = table.schema.len();
    let tests: Vec<AnyOf> = (0..rng.usize(1..=2)).map(|_| AnyOf::random(table, rng)).collect();
    let output: Vec<usize> = (0..rng.usize(..=width)).map(|_| rng.usize(..width)).collect();
    let passes = |&row: &usize| {
        tests.iter().all(|any| {
            any.columns.iter().zip(&any.tests).any(|(&c, t)| t.passes(&table.columns[c][row]))
        })
    };
    let project =
        |row: usize| output.iter().map(|&column| table.columns[column][row].clone()).collect();
    let expected = (0..table.columns[0].len()).filter(passes).map(project).collect();
    let predicates = tests.into_iter().map(|test| Arc::new(test) as _).collect();
    (
        ReadRequest {
            schema: table.schema.clone().into(),
            output,
            predicates,
            offsets: false,
            ..Default::default()
        },
        expected,
    )
}

/// A row passes if any of its columns passes that column's test.
struct AnyOf {
    columns: Vec<usize>,
    types: Vec<HiveType>,
    tests: Vec<Test>,
}

enum Test {
    IsNull,
    Among(Vec<Value>),
    Between(Value, Value),
}

impl AnyOf {
    fn random(table: &Table, rng: &mut Rng) -> Self {
        let columns: Vec<usize> =
            (0..1 + rng.usize(..4) / 3).map(|_| rng.usize(..table.schema.len())).collect();
        Self {
            types: columns.iter().map(|&column| table.schema[column].ty.clone()).collect(),
            tests: columns
                .iter()
                .map(|&column| Test::random(&table.columns[column], rng))
                .collect(),
            columns,
        }
    }
}

impl Test {
    fn random(column: &[Value], rng: &mut Rng) -> Self {
        let picked = (0..4).filter_map(|_| rng.choice(column)).filter(|value| !value.is_null());
        let mut values: Vec<Value> = picked.cloned().collect();
        values.sort();
        match (rng.usize(..7), &values[..]) {
            (0, _) | (_, []) => Self::IsNull,
            (count @ (1 | 2), _) => Self::Among(values.into_iter().take(count).collect()),
            (_, [least, ..]) => Self::Between(least.clone(), values[values.len() - 1].clone()),
        }
    }

    fn passes(&self, value: &Value) -> bool {
        match self {
            Self::IsNull => value.is_null(),
            Self::Among(values) => values.contains(value),
            Self::Between(least, greatest) => (least..=greatest).contains(&value),
        }
    }

    fn may_pass(&self, bounds: &Bounds) -> bool {
        let overlaps = |least: &Value, greatest: &Value| {
            bounds.may_have_values
                && bounds.min.as_ref().is_none_or(|min| min <= greatest)
                && bounds.max.as_ref().is_none_or(|max| max >= least)
        };
        match self {
            Self::IsNull => bounds.may_have_nulls,
            Self::Among(values) => values.iter().any(|value| overlaps(value, value)),
            Self::Between(least, greatest) => overlaps(least, greatest),
        }
    }
}

impl Predicate for AnyOf {
    fn columns(&self) -> &[usize] {
        &self.columns
    }

    fn evaluate(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer> {
        Ok(BooleanBuffer::collect_bool(columns[0].len(), |row| {
            let mut each = columns.iter().zip(&self.types).zip(&self.tests);
            each.any(|((array, ty), test)| test.passes(&Value::from_array(array, row, ty)))
        }))
    }

    fn may_pass(&self, bounds: &[Bounds]) -> bool {
        self.tests.iter().zip(bounds).any(|(test, bounds)| test.may_pass(bounds))
    }

    fn required_values(&self) -> Option<(&[Value], &HiveType)> {
        if let [Test::Among(values)] = &self.tests[..] {
            Some((values, &self.types[0]))
        } else {
            None
        }
    }

    fn is_optional(&self) -> bool {
        false
    }
}

/// The predicate that a column of `table` is one of `values`.
pub fn among(table: &Table, column: usize, values: Vec<Value>) -> Arc<dyn Predicate> {
    let types = vec![table.schema[column].ty.clone()];
    Arc::new(AnyOf { columns: vec![column], types, tests: vec![Test::Among(values)] })
}
