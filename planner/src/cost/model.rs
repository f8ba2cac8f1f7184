//! What operators cost, in rough nanoseconds of one core. Only the proportions matter.

use skep_dag::{Expr, ExprKind};
use skep_types::HiveType;

use crate::partitions::Listing;
use crate::plan::Scan;

/// Starting one more vertex and edge.
pub(crate) const VERTEX: f64 = 100_000.0;
/// What it must save to hash the joined rows of a star's biggest table instead of streaming on.
pub(crate) const BROKEN_STAR: f64 = VERTEX;
/// Making, merging and passing on one group of an aggregation.
pub(crate) const GROUP: f64 = 25.0;
pub(crate) const SORTED_ROW: f64 = 60.0;
/// See [`carried_key`].
pub(crate) const NUMBER_KEY: f64 = 3.0;
/// What a hash table adds to the bytes of each row.
pub(crate) const TABLE_ROW_BYTES: f64 = 16.0;

const PARTITION_BYTES: f64 = 256e6;

/// Finding one key among `entries`, which takes longer as they outgrow each cache.
fn lookup(entries: f64) -> f64 {
    2.0 + 1.5 * (entries / 30_000.0).max(1.0).log2()
}

/// Whether the scan reads only the columns that it needs.
pub(crate) fn is_columnar(scan: &Scan) -> bool {
    let format = &scan.table.storage.input_format;
    format.contains("Parquet") || format.contains("Orc")
}

pub(crate) fn scan(scan: &Scan, listing: &Listing, rows: f64) -> f64 {
    if is_columnar(scan) {
        let decode =
            |column: &skep_dag::ScanColumn| if column.column.ty.is_text() { 4.0 } else { 1.5 };
        return rows * scan.columns.iter().map(decode).sum::<f64>();
    }
    listing.bytes as f64 + rows * 50.0
}

/// Keeping a plan's rows for its readers, who then also do without runtime filters.
pub(crate) fn sharing(rows: f64, bytes: f64, readers: usize) -> f64 {
    rows * 2.0 + bytes * 0.3 * readers as f64
}

/// Computing `exprs` for one row.
pub(crate) fn expressions<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> f64 {
    let mut cost = 0.0;
    for expr in exprs {
        expr.walk(&mut |expr| {
            cost += match expr.kind {
                ExprKind::Column(_) | ExprKind::Literal(_) => 0.0,
                _ if expr.ty.is_text() => 10.0,
                _ => 1.0,
            }
        });
    }
    cost
}

/// Adding one row to its group, of `groups`.
pub(crate) fn grouping(keys: &[Expr], calls: usize, groups: f64) -> f64 {
    let key = |key: &Expr| if key.ty.is_text() || key.ty.is_complex() { 6.0 } else { 1.5 };
    let finding =
        if keys.is_empty() { 0.0 } else { keys.iter().map(key).sum::<f64>() + lookup(groups) };
    finding + calls as f64
}

/// Taking a key of `width` bytes from a hash table, computing it and grouping by it.
pub(crate) fn carried_key(key: &Expr, width: f64) -> f64 {
    expressions([key]) + if key.ty.is_text() { 3.0 + 0.35 * width } else { NUMBER_KEY }
}

/// What each of an input's `rows` costs a join whose other input has `other_rows`.
pub(crate) fn join_input(rows: f64, other_rows: f64) -> f64 {
    if rows < other_rows { 12.0 + lookup(rows) } else { 2.0 + lookup(other_rows) }
}

/// One input of a join.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub rows: f64,
    /// The bytes of each row that the join passes on.
    pub width: f64,
}

/// What a join finds its matches by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    None,
    /// Mostly dense enough to index an array.
    Integer,
    Hashed,
}

impl Key {
    pub fn of<'a>(mut types: impl Iterator<Item = &'a HiveType>) -> Self {
        match (types.next(), types.next()) {
            (None, _) => Self::None,
            (Some(ty), None) if ty.is_integer() || *ty == HiveType::Date => Self::Integer,
            _ => Self::Hashed,
        }
    }
}

pub(crate) struct HashJoin {
    pub probe: Side,
    pub build: Side,
    /// The probe rows that no runtime filter drops.
    pub probing: f64,
    pub output: f64,
    pub key: Key,
    pub broadcast: bool,
}

impl HashJoin {
    pub fn cost(&self) -> f64 {
        let Self { probe, build, probing, output, .. } = *self;
        let lookup = lookup(build.rows);
        let (inserting, finding) = match self.key {
            Key::None => (0.0, probe.rows * build.rows),
            Key::Integer => (4.0 + lookup, probe.rows + probing * lookup),
            Key::Hashed => (12.0 + 3.0 * lookup, probe.rows + probing * (4.0 + 2.0 * lookup)),
        };
        let building = build.rows * (2.0 + inserting + 0.3 * build.width);
        let copying = 0.05 * probe.width + 0.05 * lookup * build.width;
        // Without keys the output is too rough a guess to outweigh the sizes of the sides.
        let passing = output * if self.key == Key::None { 1.0 } else { 1.0 + copying };
        // The probe side is only stored if the build side needs several partitions.
        let partitioned = build.rows * (build.width + TABLE_ROW_BYTES) > PARTITION_BYTES;
        let storing = if partitioned { probing * (4.0 + 0.3 * probe.width) } else { 0.0 };
        let shuffling = 2.0 * VERTEX + storing;
        building + finding + passing + if self.broadcast { 0.0 } else { shuffling }
    }
}
