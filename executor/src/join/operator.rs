//! The operator on a join's probe side.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use skep_dag::{Column, Join};
use skep_types::{Batch, Result};

use super::build::{BuildRows, BuildSide};
use super::probe::{Carried, Prober, Target};
use super::table::JoinTable;
use crate::expr::Widening;
use crate::kernels::concat_batches;
use crate::pipeline::{Emit, Flow, Operator, OperatorWorker, Source, Stop, Units};
use crate::step::Step;
use crate::storage::{Piece, Scatterer, hash_route};

pub struct HashJoin<'a> {
    step: Arc<Step>,
    build: Arc<BuildSide>,
    widening: Widening,
    prober: Prober<'a>,
    /// Of a whole table's rows.
    matched: Vec<AtomicBool>,
    /// The probe rows that wait for each partition of the build side.
    waiting: Mutex<Vec<Vec<Piece>>>,
}

impl<'a> HashJoin<'a> {
    pub fn new(
        join: &'a Join,
        input: &[Column],
        build: Arc<BuildSide>,
        step: Arc<Step>,
    ) -> Result<Self> {
        let mut widening = Widening::new(input);
        let keys = widening.add(step.runtime.compiler(), join.keys.iter().map(|key| &key.probe))?;
        let prober = Prober::new(join, (input, keys), &build.columns, step.runtime.clone())?;
        let (matched, waiting) = match &build.rows {
            BuildRows::Whole(table) => (prober.matched_flags(table), Vec::new()),
            BuildRows::Partitioned(parts) => {
                (Vec::new(), parts.iter().map(|_| Vec::new()).collect())
            }
        };
        Ok(Self { step, build, widening, prober, matched, waiting: Mutex::new(waiting) })
    }

    /// A partition that is too large, because its keys are skewed, takes several tables in turn.
    fn join_partition(&self, mut build: &[Piece], probe: &[Piece], emit: Emit) -> Flow {
        let one_piece_at_least = |pieces: &[Piece]| {
            let mut bytes = 0;
            let fitting = pieces.iter().take_while(|piece| {
                bytes += piece.bytes + JoinTable::BYTES_PER_ROW * piece.rows;
                bytes <= self.step.working_share().max(1 << 10)
            });
            fitting.count().max(1).min(pieces.len())
        };
        let one_table = one_piece_at_least(build) == build.len();
        let mut matched = vec![Vec::new(); probe.len()];
        loop {
            let (now, rest) = build.split_at(one_piece_at_least(build));
            let bytes = now.iter().map(|piece| piece.bytes + JoinTable::BYTES_PER_ROW * piece.rows);
            let _reservation = self.step.reserve(bytes.sum());
            let batches = now
                .iter()
                .map(Piece::load)
                .chain(now.is_empty().then(|| Ok(self.build.empty.clone())));
            let rows = concat_batches(batches.collect::<Result<_>>()?)?;
            let table = JoinTable::new(rows, &self.build.key_positions, &self.build.null_safe, 1)?;
            let flags = self.prober.matched_flags(&table);
            let target = Target::new(&table, &flags);
            for (piece, matched) in probe.iter().zip(&mut matched) {
                let carried =
                    (!one_table).then_some(Carried { matched, last_table: rest.is_empty() });
                self.prober.probe(&target, &piece.load()?, carried, emit)?;
            }
            for batch in 0..Prober::build_batches(&target) {
                self.prober.emit_build_rows(&target, batch, emit)?;
            }
            if rest.is_empty() {
                return Ok(());
            }
            build = rest;
        }
    }
}

impl Operator for HashJoin<'_> {
    fn worker(&self) -> Box<dyn OperatorWorker + '_> {
        match &self.build.rows {
            BuildRows::Whole(table) => Box::new(Streaming { join: self, table }),
            BuildRows::Partitioned(partitions) => Box::new(Scattering {
                join: self,
                scatterer: Scatterer::new(&self.step, partitions.len()),
            }),
        }
    }

    fn remainder(&self) -> Result<Option<Box<dyn Source + '_>>> {
        Ok(match &self.build.rows {
            BuildRows::Whole(_) if self.matched.is_empty() => None,
            BuildRows::Whole(table) => {
                let target = Target::new(table, &self.matched);
                Some(Units::numbered(Prober::build_batches(&target), move |batch, emit| {
                    self.prober.emit_build_rows(&target, batch, emit)
                }))
            }
            BuildRows::Partitioned(partitions) => {
                let pairs =
                    partitions.iter().zip(std::mem::take(&mut *self.waiting.lock())).collect();
                Some(Units::of(pairs, |(build, probe), emit| {
                    self.join_partition(build, &probe, emit)
                }))
            }
        })
    }
}

struct Streaming<'a> {
    join: &'a HashJoin<'a>,
    table: &'a JoinTable,
}

impl OperatorWorker for Streaming<'_> {
    fn push(&mut self, batch: Batch, emit: Emit) -> Flow {
        let HashJoin { prober, widening, matched, .. } = self.join;
        if self.table.rows.rows == 0 && !prober.keeps_unmatched() {
            return Err(Stop::Satisfied);
        }
        prober.probe(&Target::new(self.table, matched), &widening.apply(batch)?, None, emit)
    }
}

struct Scattering<'a> {
    join: &'a HashJoin<'a>,
    scatterer: Scatterer<'a>,
}

impl OperatorWorker for Scattering<'_> {
    fn push(&mut self, batch: Batch, _: Emit) -> Flow {
        let route = hash_route(self.join.prober.key_positions(), self.scatterer.partitions.len());
        Ok(self.scatterer.push(self.join.widening.apply(batch)?, &route)?)
    }

    fn finish(&mut self) -> Result<()> {
        let route = hash_route(self.join.prober.key_positions(), self.scatterer.partitions.len());
        self.scatterer.flush(&route)?;
        for (all, own) in self.join.waiting.lock().iter_mut().zip(&mut self.scatterer.partitions) {
            all.append(own);
        }
        Ok(())
    }
}
