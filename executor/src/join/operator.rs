//! The operator on a join's probe side.

use std::sync::Arc;
use std::sync::atomic::Ordering::AcqRel;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use skep_dag::{Column, Join};
use skep_types::Result;
use skep_types::encoded::EncodedBatch;

use super::probe::{Prober, Target};
use super::side::{BuildRows, BuildSide};
use super::spread::{COSTLY_PAIRS, Deferred, Effort};
use super::table::JoinTable;
use super::turns::Partitioned;
use crate::expr::Widening;
use crate::kernels::in_plain_parts;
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
    deferred: Deferred,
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
        let (waiting, deferred) = (Mutex::new(waiting), Deferred::default());
        Ok(Self { step, build, widening, prober, matched, waiting, deferred })
    }

    fn target<'t>(&'t self, table: &'t JoinTable) -> Target<'t> {
        Target { table, indexes: &self.build.indexes, matched: &self.matched }
    }

    /// The deferred probe rows' pairs, and the build rows that are due once those are known.
    fn rest_of_whole<'t>(&'t self, target: Target<'t>) -> Option<Box<dyn Source + 't>> {
        let ((slices, pairs), batches) = (self.deferred.take(), Prober::build_batches(&target));
        let emit_build_rows =
            move |batch, emit: Emit| self.prober.emit_build_rows(&target, batch, emit);
        if slices.is_empty() {
            return (batches > 0).then(|| Units::numbered(batches, emit_build_rows));
        }
        self.step.note(format!("about {pairs} pairs were shared out among the threads"));
        let left = AtomicUsize::new(slices.len());
        Some(Units::of(slices, move |slice, emit| {
            self.prober.probe(&target, &slice.load()?.into(), emit)?;
            let is_last = left.fetch_sub(1, AcqRel) == 1;
            (0..if is_last { batches } else { 0 })
                .try_for_each(|batch| emit_build_rows(batch, emit))
        }))
    }
}

impl Operator for HashJoin<'_> {
    fn worker(&self) -> Box<dyn OperatorWorker + '_> {
        match &self.build.rows {
            BuildRows::Whole(table) => {
                let may_be_costly = table.rows.rows >= COSTLY_PAIRS
                    && (self.build.key_positions.is_empty() || !self.build.indexes.is_empty());
                let effort = may_be_costly.then(Effort::default);
                Box::new(Streaming { join: self, target: self.target(table), effort })
            }
            BuildRows::Partitioned(partitions) => Box::new(Scattering {
                join: self,
                scatterer: Scatterer::new(&self.step, partitions.len()),
            }),
        }
    }

    fn remainder(&self) -> Result<Option<Box<dyn Source + '_>>> {
        Ok(match &self.build.rows {
            BuildRows::Whole(table) => self.rest_of_whole(self.target(table)),
            BuildRows::Partitioned(partitions) => {
                let waiting = std::mem::take(&mut *self.waiting.lock());
                let join =
                    Partitioned { step: &self.step, build: &self.build, prober: &self.prober };
                Some(join.source(partitions.iter().map(Vec::as_slice).zip(waiting).collect())?)
            }
        })
    }
}

struct Streaming<'a> {
    join: &'a HashJoin<'a>,
    target: Target<'a>,
    /// Kept where a probe row may meet very many build rows.
    effort: Option<Effort>,
}

impl OperatorWorker for Streaming<'_> {
    fn push(&mut self, batch: EncodedBatch, emit: Emit) -> Flow {
        let HashJoin { prober, widening, deferred, step, .. } = self.join;
        if self.target.table.rows.rows == 0 && !prober.keeps_unmatched() {
            return Err(Stop::Satisfied);
        }
        let batch = widening.apply_encoded(batch)?;
        match &mut self.effort {
            Some(effort) => effort.probe((prober, &self.target), batch, (deferred, step), emit),
            None => prober.probe(&self.target, &batch, emit).map(drop),
        }
    }
}

struct Scattering<'a> {
    join: &'a HashJoin<'a>,
    scatterer: Scatterer<'a>,
}

impl OperatorWorker for Scattering<'_> {
    fn push(&mut self, batch: EncodedBatch, _: Emit) -> Flow {
        let route = hash_route(self.join.prober.key_positions(), self.scatterer.partitions.len());
        let (batch, most) =
            (self.join.widening.apply_encoded(batch)?, self.join.step.batch_bytes());
        Ok(in_plain_parts(batch, most, &mut |batch| self.scatterer.push(batch, &route))?)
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
