//! The edge that receives a join's build side.

use std::collections::BTreeMap;
use std::sync::Arc;

use skep_dag::{Column, Expr, Search};
use skep_types::{Batch, Result};

use super::key_filter::{EachArray, KeyFilter};
use super::reuse::Recipe;
use super::search::Indexer;
use super::side::{BuildRows, BuildSide};
use super::table::JoinTable;
use crate::expr::Widening;
use crate::kernels::{concat, concat_batches};
use crate::pipeline::{Sink, SinkWriter, Yield};
use crate::settings::{BYTES_PER_REDUCER, REDUCERS};
use crate::step::{Reservation, Step};
use crate::storage::{Piece, hash_route, partition, partition_count, total_bytes, total_rows};
use crate::storing::Storing;

/// A partition of this many rows has a table that about fits the cache.
const ROWS_PER_PARTITION: usize = 1 << 18;
const ROWS_PER_FILTER_PART: usize = 1 << 14;

pub struct BuildSpec<'a> {
    pub keys: Vec<&'a Expr>,
    pub null_safe: Vec<bool>,
    /// Some join needs to know which rows have a key, and not only whether any has.
    pub makes_pairs: bool,
    /// Those of its join. A table with searches has only one.
    pub searches: &'a [Search],
    /// Up to this many bytes it is a MapJoin, with one table whatever the settings for partitions.
    pub broadcast_limit: u64,
    /// The keys by which scans want to filter, each with the most bytes that such a scan reads.
    pub filtered: BTreeMap<usize, u64>,
}

pub struct BuildSink<'a> {
    spec: BuildSpec<'a>,
    columns: &'a [Column],
    key_positions: Vec<usize>,
    storing: Storing,
    reuse: Reuse,
}

enum Reuse {
    Never,
    Found(Arc<JoinTable>),
    ToKeep(Box<Recipe>),
}

impl<'a> BuildSink<'a> {
    pub fn new(spec: BuildSpec<'a>, columns: &'a [Column], step: Arc<Step>) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let key_positions = widening.add(step.runtime.compiler(), spec.keys.iter().copied())?;
        Ok(Self {
            spec,
            columns,
            key_positions,
            storing: Storing::new(widening, step),
            reuse: Reuse::Never,
        })
    }

    /// Takes the table that an earlier statement made to this recipe, and tells whether there was
    /// one. If not, its own will be kept.
    pub fn reuse(&mut self, recipe: Recipe) -> bool {
        let kept = recipe.kept(&self.storing.step.runtime.context.caches);
        self.reuse = kept.map_or_else(|| Reuse::ToKeep(Box::new(recipe)), Reuse::Found);
        matches!(self.reuse, Reuse::Found(_))
    }
}

impl<'a> Sink<'a> for BuildSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(&self.storing)
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let Self { spec, columns, key_positions, storing, reuse } = *self;
        let Storing { widening, step, pile } = storing;
        let (pieces, empty) = (pile.into_ordered(), widening.empty());
        let mut row_count = total_rows(&pieces);
        let indexer = Indexer::new(spec.searches, columns, step.runtime.compiler())?;
        let mut reservations = Vec::new();
        let rows = if let Reuse::Found(table) = reuse {
            step.note("an earlier statement's table was reused");
            row_count = table.rows.rows;
            BuildRows::Whole(table)
        } else if let Some(reservation) = reserve_table(&step, &spec, &pieces, &indexer) {
            reservations.push(reservation);
            let mut batches = Vec::new();
            for piece in pieces {
                let (batch, reservation) = piece.take()?;
                batches.push(batch);
                reservations.extend(reservation);
            }
            let rows = if batches.is_empty() {
                empty.clone()
            } else {
                concat_in_parallel(&step, batches)?
            };
            let threads = step.runtime.threads;
            let table = Arc::new(JoinTable::new(rows, &key_positions, &spec.null_safe, threads)?);
            if spec.makes_pairs {
                table.prepare_for_pairs(threads);
            }
            if let Reuse::ToKeep(recipe) = reuse {
                recipe.keep(&table, &step.runtime.context.caches);
            }
            BuildRows::Whole(table)
        } else {
            let count = if spec.keys.is_empty() {
                1
            } else {
                partition_count(&step, &pieces, ROWS_PER_PARTITION, 4)
            };
            BuildRows::Partitioned(partition(
                &step,
                pieces,
                count,
                &hash_route(&key_positions, count),
            )?)
        };
        let indexes = match &rows {
            BuildRows::Whole(table) => {
                indexer.index(table, &key_positions, step.runtime.threads)?
            }
            BuildRows::Partitioned(_) => Vec::new(),
        };
        let mut filters = BTreeMap::new();
        for (&key, &scanned_bytes) in &spec.filtered {
            let (known, position) = (rows.bitmap(), key_positions[key]);
            // Making the filter would cost more than the scan that it is to shorten.
            if known.is_none() && row_count as u64 > scanned_bytes.max(1 << 16) / 4 {
                continue;
            }
            let each: EachArray = &|visit| match &rows {
                BuildRows::Whole(table) => {
                    let (all, size) = (&table.rows.columns[position], ROWS_PER_FILTER_PART);
                    step.runtime.for_each(all.len().div_ceil(size), &|part| {
                        visit(&all.slice(part * size, size.min(all.len() - part * size)))
                    })
                }
                BuildRows::Partitioned(partitions) => {
                    let pieces = Vec::from_iter(partitions.iter().flatten());
                    let visit = |piece: usize| visit(&pieces[piece].load()?.columns[position]);
                    step.runtime.for_each(pieces.len(), &visit)
                }
            };
            // All threads share the filter, so it does not shrink as they grow in number.
            let memory = (step.working_share() * step.runtime.threads / 2).max(1 << 10);
            let mut filter = KeyFilter::new(&spec.keys[key].ty, row_count, each, known, memory)?;
            if spec.null_safe[key] {
                filter = filter.matching_nulls(each)?;
            }
            reservations.push(step.reserve(filter.memory()));
            filters.insert(key, Arc::new(filter));
        }
        Ok(Yield::Table(Arc::new(BuildSide {
            columns: columns.to_vec(),
            key_positions,
            null_safe: spec.null_safe,
            empty,
            rows,
            indexer,
            indexes,
            filters,
            _reservations: reservations,
        })))
    }
}

fn concat_in_parallel(step: &Step, batches: Vec<Batch>) -> Result<Batch> {
    let rows = batches.iter().map(|batch| batch.rows).sum();
    if rows < ROWS_PER_PARTITION / 4 {
        return concat_batches(batches);
    }
    let mut columns = vec![Vec::new(); batches[0].columns.len()];
    for batch in batches {
        columns.iter_mut().zip(batch.columns).for_each(|(parts, part)| parts.push(part));
    }
    Ok(Batch::new(step.runtime.parallel(columns, &|parts| concat(&parts))?, rows))
}

/// The memory that one table of all the rows needs besides what they hold, if there is to be one.
fn reserve_table(
    step: &Arc<Step>,
    spec: &BuildSpec,
    pieces: &[Piece],
    indexer: &Indexer,
) -> Option<Reservation> {
    let settings = &step.runtime.context.settings;
    let (rows, bytes) = (total_rows(pieces), total_bytes(pieces) as u64);
    let is_map_join = bytes <= spec.broadcast_limit;
    let one_partition = match settings.integer(&REDUCERS) {
        ..=0 => bytes <= settings.bytes(&BYTES_PER_REDUCER),
        fixed => fixed == 1,
    };
    if !is_map_join && !one_partition || rows >= u32::MAX as usize {
        return None;
    }
    let on_disk: usize =
        pieces.iter().filter(|piece| piece.is_spilled()).map(|piece| piece.bytes).sum();
    let reservation = step.try_reserve_resident(on_disk + indexer.bytes_per_row() * rows);
    match (&reservation, spec.broadcast_limit) {
        (None, _) => {
            step.note(format!("{bytes} bytes do not fit in memory: became a partitioned join"))
        }
        (Some(_), u64::MAX) => {}
        (Some(_), limit) if is_map_join && limit > 0 => {
            step.note(format!("{bytes} bytes are within {limit}: became a MapJoin"));
        }
        (Some(_), _) => step.note(format!("1 partition for {bytes} bytes: the probe side streams")),
    }
    reservation
}
