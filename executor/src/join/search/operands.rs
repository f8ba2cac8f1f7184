//! What a search computes of the rows of one side.

use arrow::array::ArrayRef;
use skep_dag::{Column, Expr, Search};
use skep_types::{BATCH_ROWS, Batch, HiveType, Result};

use crate::expr::{Compiler, Expression};
use crate::kernels::concat;
use crate::keys::{Direction, Key, ordinals};
use crate::stripes;

#[derive(Clone, Copy)]
pub enum Side {
    Probe,
    Build,
}

pub struct Operands {
    pub keys: Vec<Expression>,
    pub bounds: Vec<Expression>,
    /// None or one.
    pub difference: Vec<Expression>,
}

/// The least and the greatest of some numbers, unless all are NULL.
pub type Range = Option<(i64, i64)>;

/// The ranges of the operands of some rows.
#[derive(Clone, Default)]
pub struct Extent {
    bounds: [Range; 2],
    difference: Range,
}

impl Operands {
    pub fn new<'a>(
        search: &'a Search,
        side: Side,
        columns: &[Column],
        compiler: Compiler,
    ) -> Result<Self> {
        let own = |probe: &'a Expr, build: &'a Expr| match side {
            Side::Probe => probe,
            Side::Build => build,
        };
        let compile = |exprs: Vec<&Expr>| compiler.compile_all(exprs, columns);
        let Search { keys, bounds, difference, .. } = search;
        Ok(Self {
            keys: compile(keys.iter().map(|key| own(&key.probe, &key.build)).collect())?,
            bounds: compile(bounds.iter().map(|bound| own(&bound.probe, &bound.build)).collect())?,
            difference: compile(difference.iter().map(|d| own(&d.probe, &d.build)).collect())?,
        })
    }

    pub fn extent(&self, rows: &Batch) -> Result<Extent> {
        let mut extent = Extent::default();
        for (range, key) in extent.bounds.iter_mut().zip(keys(&self.bounds, rows, 1)?) {
            let numbers = ordinals(&key, Direction::default()).into_iter().enumerate();
            let valid = numbers.filter(|(row, _)| key.is_valid(*row));
            *range = valid.fold(None, |range, (_, number)| unite(range, Some((number, number))));
        }
        extent.difference = keys(&self.difference, rows, 1)?.first().and_then(Key::range);
        Ok(extent)
    }
}

/// The values of `expressions` for any number of rows.
pub fn arrays(expressions: &[Expression], rows: &Batch, threads: usize) -> Result<Vec<ArrayRef>> {
    const AT_ONCE: usize = 4 * BATCH_ROWS;
    if rows.rows <= AT_ONCE {
        return Expression::all(expressions, rows);
    }
    let whole = |expression: &Expression| {
        let parts = stripes::map(threads, (0..rows.rows).step_by(AT_ONCE), |start| {
            expression.array(&rows.slice(start, AT_ONCE.min(rows.rows - start)))
        });
        concat(&parts.into_iter().collect::<Result<Vec<_>>>()?)
    };
    expressions.iter().map(whole).collect()
}

pub fn keys(expressions: &[Expression], rows: &Batch, threads: usize) -> Result<Vec<Key>> {
    arrays(expressions, rows, threads)?.iter().map(|array| Key::new(array)).collect()
}

fn unite(a: Range, b: Range) -> Range {
    a.into_iter().chain(b).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Whether the search's difference may overflow for some numbers in these ranges.
pub fn may_overflow(search: &Search, build: Range, probe: Range) -> bool {
    let (Some(difference), Some(build), Some(probe)) = (&search.difference, build, probe) else {
        return false;
    };
    let most = match difference.build.ty {
        HiveType::TinyInt => i8::MAX as u64,
        HiveType::SmallInt => i16::MAX as u64,
        HiveType::Int => i32::MAX as u64,
        _ => i64::MAX as u64,
    };
    build.0.abs_diff(probe.1).max(build.1.abs_diff(probe.0)) > most
}

impl Extent {
    pub fn add(&mut self, other: &Self) {
        self.bounds = [0, 1].map(|bound| unite(self.bounds[bound], other.bounds[bound]));
        self.difference = unite(self.difference, other.difference);
    }

    /// False only if the search finds none of these build rows for any of the `probe` rows.
    pub fn may_meet(&self, probe: &Self, search: &Search) -> bool {
        let mut ranges = search.bounds.iter().zip(self.bounds.iter().zip(probe.bounds));
        let within = ranges.all(|(bound, (build, probe))| {
            build.zip(probe).is_some_and(|(build, probe)| {
                if bound.is_upper() { build.0 <= probe.1 } else { build.1 >= probe.0 }
            })
        });
        within || may_overflow(search, self.difference, probe.difference)
    }
}
