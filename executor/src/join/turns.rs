//! Joins the partitions of a build side that did not fit in memory.
//!
//! A partition that is still too large, because its keys are skewed or there are none, takes
//! several tables in turn, on any threads. Each turn sees all the partition's probe rows, and the
//! last to see a piece of them passes on those that found no match. For a range, both sides are
//! sorted first, so that a turn only needs the few pieces near its own values.

use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use skep_dag::Search;
use skep_types::encoded::EncodedBatch;
use skep_types::{Batch, Result};

use super::probe::{Prober, Target};
use super::search::{Extent, Operands};
use super::side::BuildSide;
use super::table::JoinTable;
use crate::groups::GroupTable;
use crate::kernels::{concat_batches, gather_batch};
use crate::keys::Key;
use crate::pipeline::{Emit, Flow, Source, Units};
use crate::position::Position;
use crate::sort::{Order, key_ranges};
use crate::step::Step;
use crate::storage::Piece;

#[derive(Clone, Copy)]
pub struct Partitioned<'a> {
    pub step: &'a Arc<Step>,
    pub build: &'a BuildSide,
    pub prober: &'a Prober<'a>,
}

enum Unit<'a> {
    /// A build side that fits, and its probe side.
    Whole(&'a [Piece], Vec<Piece>),
    Turn(Arc<Skewed<'a>>, Range<usize>, Extent),
    /// A probe piece that no turn needs.
    Alone(Arc<Skewed<'a>>, usize),
}

struct Skewed<'a> {
    stored: &'a [Piece],
    /// What takes the place of `stored`: its rows sorted, or without repeats.
    prepared: Option<Vec<Piece>>,
    probe: Vec<ProbePiece>,
}

struct ProbePiece {
    rows: Piece,
    extent: Extent,
    matched: OnceLock<Vec<AtomicBool>>,
    turns_left: AtomicUsize,
}

impl Skewed<'_> {
    fn build(&self) -> &[Piece] {
        self.prepared.as_deref().unwrap_or(self.stored)
    }
}

impl<'a> Partitioned<'a> {
    /// Takes the build side and the probe side of each partition.
    pub fn source(
        self,
        partitions: Vec<(&'a [Piece], Vec<Piece>)>,
    ) -> Result<Box<dyn Source + 'a>> {
        let units = self.step.runtime.parallel(partitions, &|(build, probe)| match self
            .turns(build)
            .len()
        {
            0 | 1 => Ok(vec![Unit::Whole(build, probe)]),
            _ => self.units_of_skewed(build, probe),
        })?;
        let units: Vec<Unit> = units.into_iter().flatten().collect();
        Ok(Units::of(units, move |unit, emit| match unit {
            Unit::Whole(build, probe) => self.with_table(build, emit, &|target, emit| {
                let mut pieces = probe.iter();
                pieces.try_for_each(|piece| {
                    self.prober.probe(target, &piece.load()?.into(), emit).map(drop)
                })
            }),
            Unit::Turn(skewed, pieces, extent) => {
                self.with_table(&skewed.build()[pieces], emit, &|target, emit| {
                    let mut met = skewed.probe.iter().filter(|probe| self.may_meet(&extent, probe));
                    met.try_for_each(|probe| self.probe_in_turn(target, probe, emit))
                })
            }
            Unit::Alone(skewed, piece) => {
                let batch = EncodedBatch::from(skewed.probe[piece].rows.load()?);
                let unmatched = vec![false; batch.rows];
                self.prober.emit_probe_rows(&batch, &unmatched, 0, &self.build.empty, emit)
            }
        }))
    }

    fn table_bytes(self, piece: &Piece) -> usize {
        piece.bytes + self.build.indexer.bytes_per_row() * piece.rows
    }

    /// Runs of `pieces` that each fit in one table. One piece always does.
    fn turns(self, pieces: &[Piece]) -> Vec<Range<usize>> {
        let (mut turns, mut filled) = (Vec::<Range<usize>>::new(), 0);
        for (place, bytes) in pieces.iter().map(|piece| self.table_bytes(piece)).enumerate() {
            filled += bytes;
            match turns.last_mut() {
                Some(turn) if filled <= self.step.working_share().max(1 << 10) => turn.end += 1,
                _ => {
                    turns.push(place..place + 1);
                    filled = bytes;
                }
            }
        }
        turns
    }

    /// The join's only search, if it has bounds, and its operands on the build side.
    fn range(self) -> Option<&'a (Search, Operands)> {
        let [only] = &self.build.indexer.searches[..] else { return None };
        (!only.0.bounds.is_empty()).then_some(only)
    }

    fn may_meet(self, build: &Extent, probe: &ProbePiece) -> bool {
        self.range().is_none_or(|(search, _)| build.may_meet(&probe.extent, search))
    }

    fn units_of_skewed(self, stored: &'a [Piece], mut probe: Vec<Piece>) -> Result<Vec<Unit<'a>>> {
        let (mut prepared, mut build_extents, mut probe_extents) = (None, Vec::new(), Vec::new());
        let has_keys = !self.build.key_positions.is_empty();
        if let Some((_, operands)) = self.range() {
            let sorted;
            (sorted, build_extents) = self.sorted(stored, operands)?;
            (probe, probe_extents) = self.sorted(&probe, self.prober.operands(0))?;
            prepared = Some(sorted);
        } else if has_keys && self.prober.ignores_build_repeats() {
            prepared = Some(self.without_repeats(stored, &self.build.key_positions)?);
        } else if has_keys && self.prober.ignores_probe_repeats() {
            probe = self.without_repeats(&probe, self.prober.key_positions())?;
        }
        probe_extents.resize(probe.len(), Extent::default());
        let probe = probe.into_iter().zip(probe_extents).map(|(rows, extent)| ProbePiece {
            rows,
            extent,
            matched: OnceLock::new(),
            turns_left: 0.into(),
        });
        let skewed = Arc::new(Skewed { stored, prepared, probe: probe.collect() });
        let mut units = Vec::new();
        for turn in self.turns(skewed.build()) {
            let mut extent = Extent::default();
            build_extents.get(turn.clone()).into_iter().flatten().for_each(|own| extent.add(own));
            for probe in skewed.probe.iter().filter(|probe| self.may_meet(&extent, probe)) {
                probe.turns_left.fetch_add(1, Relaxed);
            }
            units.push(Unit::Turn(skewed.clone(), turn, extent));
        }
        let is_alone = |piece: &usize| {
            self.prober.keeps_unmatched() && skewed.probe[*piece].turns_left.load(Relaxed) == 0
        };
        let alone = (0..skewed.probe.len()).filter(is_alone);
        units.extend(alone.map(|piece| Unit::Alone(skewed.clone(), piece)));
        Ok(units)
    }

    /// The rows in the order of their first bound, and the extent of each piece.
    fn sorted(self, pieces: &[Piece], operands: &Operands) -> Result<(Vec<Piece>, Vec<Extent>)> {
        let (step, Some(first)) = (self.step, pieces.first()) else {
            return Ok(Default::default());
        };
        let width = first.load()?.columns.len();
        let keyed = step.runtime.parallel(pieces.iter().collect(), &|piece: &Piece| {
            let mut batch = piece.load()?;
            batch.columns.push(operands.bounds[0].array(&batch)?);
            Piece::keep(step, batch, Position::default())
        })?;
        let order = Order { positions: vec![width], directions: vec![Default::default()] };
        let ranges = step.runtime.parallel(key_ranges(step, keyed, &order)?, &|range| {
            let mut sorted = Vec::new();
            order.take_all(step, range, width, &mut |batch| {
                let extent = operands.extent(&batch)?;
                sorted.push((Piece::keep(step, batch, Position::default())?, extent));
                Ok(())
            })?;
            Ok(sorted)
        })?;
        Ok(ranges.into_iter().flatten().unzip())
    }

    /// Of each table's worth of `pieces`, one row for each key.
    fn without_repeats(self, pieces: &[Piece], keys: &[usize]) -> Result<Vec<Piece>> {
        self.step.runtime.parallel(self.turns(pieces), &|turn| {
            let batch = self.load(&pieces[turn])?;
            let mut table = GroupTable::for_lookups(0);
            let groups = table.assign(&Key::all(&batch, keys)?, batch.rows);
            let mut rows = vec![0; table.len()];
            groups.into_iter().zip(0..).for_each(|(group, row)| rows[group as usize] = row);
            Piece::keep(self.step, gather_batch(&batch, &rows)?, Position::default())
        })
    }

    fn load(self, pieces: &[Piece]) -> Result<Batch> {
        match pieces {
            [] => Ok(self.build.empty.clone()),
            _ => concat_batches(pieces.iter().map(Piece::load).collect::<Result<_>>()?),
        }
    }

    /// Lets `probe` join a table of these pieces, and then passes on the build rows that are due.
    fn with_table(
        self,
        pieces: &[Piece],
        emit: Emit,
        probe: &dyn Fn(&Target, Emit) -> Flow,
    ) -> Flow {
        let BuildSide { key_positions, null_safe, indexer, .. } = self.build;
        let _reservation = self.step.reserve(pieces.iter().map(|p| self.table_bytes(p)).sum());
        let table = &JoinTable::new(self.load(pieces)?, key_positions, null_safe, 1)?;
        let indexes = &indexer.index(table, key_positions, 1)?;
        let target = Target { table, indexes, matched: &self.prober.matched_flags(table) };
        probe(&target, emit)?;
        let mut batches = 0..Prober::build_batches(&target);
        batches.try_for_each(|batch| self.prober.emit_build_rows(&target, batch, emit))
    }

    fn probe_in_turn(self, target: &Target, piece: &ProbePiece, emit: Emit) -> Flow {
        let batch = EncodedBatch::from(piece.rows.load()?);
        let flags = if self.prober.tracks_probe_rows() { batch.rows } else { 0 };
        let matched = piece.matched.get_or_init(|| (0..flags).map(|_| false.into()).collect());
        self.prober.probe_part(target, &batch, matched, emit)?;
        if piece.turns_left.fetch_sub(1, AcqRel) > 1 {
            return Ok(());
        }
        let matched: Vec<bool> = matched.iter().map(|flag| flag.load(Relaxed)).collect();
        self.prober.emit_probe_rows(&batch, &matched, 0, &self.build.empty, emit)
    }
}
