//! Joins one batch of the probe side with one table.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{BooleanArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use skep_dag::{Column, ColumnId, Expr, Join, JoinKind};
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::simd::test_each;
use skep_types::{BATCH_ROWS, Batch, Error, Result};

use super::lookup::Lookup;
use super::search::{Candidates, Operands, SearchIndex, Side, Wanted};
use super::table::{JoinTable, Pairs};
use crate::expr::{Expression, position};
use crate::kernels::{
    NO_ROW, Picked, filter_encoded, gather, gather_values, set_rows, share_in_parts,
};
use crate::pipeline::{Emit, Flow, Stop};
use crate::runtime::Runtime;

pub struct Prober<'a> {
    join: &'a Join,
    runtime: Arc<Runtime>,
    lookup: Lookup,
    residual: Option<Condition>,
    /// For each of the join's searches.
    searches: Vec<(Operands, Option<Condition>)>,
    output: Vec<Origin>,
}

/// A test of pairs, and the columns that it reads.
type Condition = (Expression, Vec<Origin>);

#[derive(Clone, Copy)]
enum Origin {
    Probe(usize),
    Build(usize),
    Mark,
}

/// A table, and which of its rows have matched, if the join needs to know.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub table: &'a JoinTable,
    pub indexes: &'a [SearchIndex],
    pub matched: &'a [AtomicBool],
}

impl<'a> Prober<'a> {
    pub fn new(
        join: &'a Join,
        (probe, key_positions): (&[Column], Vec<usize>),
        build: &[Column],
        runtime: Arc<Runtime>,
    ) -> Result<Self> {
        let origin = |id: ColumnId| match position(probe, id) {
            _ if join.kind == JoinKind::ProbeMark(id) => Ok(Origin::Mark),
            Ok(position) => Ok(Origin::Probe(position)),
            Err(_) => position(build, id).map(Origin::Build),
        };
        let compile = |condition: &Expr| {
            let read = condition.columns();
            let columns: Vec<_> =
                probe.iter().chain(build).filter(|c| read.contains(&c.id)).cloned().collect();
            let origins = columns.iter().map(|column| origin(column.id)).collect::<Result<_>>()?;
            Ok::<_, Error>((runtime.compiler().compile(condition, &columns)?, origins))
        };
        let residual = join.residual.as_ref().map(compile).transpose()?;
        let searches = join.searches.iter().map(|search| {
            let operands = Operands::new(search, Side::Probe, probe, runtime.compiler())?;
            Ok((operands, search.rest.as_ref().map(compile).transpose()?))
        });
        let searches = searches.collect::<Result<_>>()?;
        let output = join.output.iter().map(|column| origin(column.id)).collect::<Result<_>>()?;
        Ok(Self { join, runtime, lookup: Lookup::new(key_positions), residual, searches, output })
    }

    pub fn operands(&self, search: usize) -> &Operands {
        &self.searches[search].0
    }

    pub fn key_positions(&self) -> &[usize] {
        &self.lookup.positions
    }

    /// A build row adds nothing to another with the same key.
    pub fn ignores_build_repeats(&self) -> bool {
        self.join.only_tests_keys()
    }

    /// A probe row adds nothing to another with the same key.
    pub fn ignores_probe_repeats(&self) -> bool {
        matches!(self.join.kind, JoinKind::BuildSemi | JoinKind::BuildAnti)
            && self.residual.is_none()
    }

    fn tracks_build_rows(&self) -> bool {
        use JoinKind::*;
        matches!(self.join.kind, BuildOuter | BuildSemi | BuildAnti | FullOuter)
    }

    /// Whether a probe row without a match yields a row.
    pub fn keeps_unmatched(&self) -> bool {
        self.pads_probe_rows()
            || matches!(self.join.kind, JoinKind::ProbeAnti | JoinKind::ProbeMark(_))
    }

    fn tests_existence(&self) -> bool {
        matches!(self.join.kind, JoinKind::ProbeSemi | JoinKind::ProbeAnti | JoinKind::ProbeMark(_))
    }

    /// Whether some rows can only be passed on once a probe row has met all the build rows.
    pub fn tracks_probe_rows(&self) -> bool {
        self.pads_probe_rows() || self.tests_existence()
    }

    fn pads_probe_rows(&self) -> bool {
        matches!(self.join.kind, JoinKind::ProbeOuter | JoinKind::ProbeSingle | JoinKind::FullOuter)
    }

    pub fn matched_flags(&self, table: &JoinTable) -> Vec<AtomicBool> {
        let rows = if self.tracks_build_rows() { table.rows.rows } else { 0 };
        (0..rows).map(|_| false.into()).collect()
    }

    /// Joins `batch` with the whole build side. Tells how many pairs it looked at.
    pub fn probe(&self, target: &Target, batch: &EncodedBatch, emit: Emit) -> Result<usize, Stop> {
        let table = target.table;
        if self.join.only_tests_keys() {
            let exists = self.lookup.contains(table, batch)?;
            return self.emit_by_existence(batch, exists, emit).map(|()| 0);
        }
        if self.pads_probe_rows() && target.indexes.is_empty() && table.is_unique() {
            let mut found = self.lookup.find(table, batch)?;
            let pairs = table.next_pairs(&mut found, |_, _| false);
            let pairs = self.confirm(target, batch, pairs, &self.residual)?;
            let mut build = vec![NO_ROW; batch.rows];
            for (&row, matched) in pairs.probe.iter().zip(pairs.build) {
                build[row as usize] = matched;
            }
            self.assemble(&self.output, (batch, None), (&table.rows, &build), true, emit)?;
            return Ok(0);
        }
        let mut matched = vec![false; if self.tracks_probe_rows() { batch.rows } else { 0 }];
        // Only one search gives its pairs in order, so that padded rows can keep their places.
        let mut padded = (self.pads_probe_rows() && target.indexes.len() <= 1).then_some(0);
        let pairs = self.emit_pairs(target, batch, (&mut matched, &mut padded), emit)?;
        self.emit_probe_rows(batch, &matched, padded.unwrap_or(0), &table.rows, emit)?;
        Ok(pairs)
    }

    /// Joins `batch` with a part of the build side, and adds to `shared` which of its rows matched.
    pub fn probe_part(
        &self,
        target: &Target,
        batch: &EncodedBatch,
        shared: &[AtomicBool],
        emit: Emit,
    ) -> Flow {
        let is_settled = |flag: &AtomicBool| self.tests_existence() && flag.load(Relaxed);
        let mut matched: Vec<bool> = shared.iter().map(is_settled).collect();
        if self.join.only_tests_keys() {
            let exists = self.lookup.contains(target.table, batch)?;
            exists.set_indices().for_each(|row| matched[row] = true);
        } else {
            self.emit_pairs(target, batch, (&mut matched, &mut None), emit)?;
        }
        let mut own = shared.iter().zip(matched).filter(|(_, matched)| *matched);
        Ok(own.try_for_each(|(flag, _)| self.allow_match(flag.swap(true, Relaxed)))?)
    }

    fn allow_match(&self, has_another: bool) -> Result<()> {
        if has_another && self.join.kind == JoinKind::ProbeSingle {
            return Err(Error::execution("a scalar subquery returned more than one row"));
        }
        Ok(())
    }

    /// With `padded`, the probe rows from there on that have no match go between the pairs.
    fn emit_pairs(
        &self,
        target: &Target,
        batch: &EncodedBatch,
        (matched, padded): (&mut [bool], &mut Option<u32>),
        emit: Emit,
    ) -> Result<usize, Stop> {
        let table = target.table;
        let only_marks = matches!(self.join.kind, JoinKind::BuildSemi | JoinKind::BuildAnti);
        let mut tested = 0;
        for way in 0..target.indexes.len().max(1) {
            let (mut candidates, condition) = match target.indexes.get(way) {
                None => match (self.lookup.find(table, batch)?, &self.residual) {
                    (found, None) => (Candidates::OnlyByKeys(table, found), &self.residual),
                    (found, Some(_)) => (Candidates::ByKeys(table, found), &self.residual),
                },
                Some(index) => {
                    let (search, (operands, rest)) =
                        (&self.join.searches[way], &self.searches[way]);
                    let keys = self.lookup.keys(batch)?;
                    (index.find((search, operands), (table, &keys), batch)?, rest)
                }
            };
            loop {
                self.runtime.pause()?;
                let wanted = match only_marks {
                    true => Wanted::OnePerBuildRow(target.matched),
                    false if self.tests_existence() => Wanted::OnePerProbeRow(matched),
                    false => Wanted::All,
                };
                let pairs = candidates.next_pairs(wanted);
                if pairs.probe.is_empty() {
                    break;
                }
                tested += pairs.probe.len();
                let mut pairs = self.confirm(target, batch, pairs, condition)?;
                if !matched.is_empty() {
                    for &row in &pairs.probe {
                        self.allow_match(std::mem::replace(&mut matched[row as usize], true))?;
                    }
                }
                if self.tests_existence() || only_marks || pairs.probe.is_empty() {
                    continue;
                }
                if let Some(next) = padded {
                    pairs = with_unmatched(pairs, matched, next);
                }
                let whole = pairs.probe.len() == batch.rows
                    && target.indexes.is_empty()
                    && table.is_unique();
                let probe = (batch, (!whole).then_some(&pairs.probe[..]));
                let build = (&table.rows, &pairs.build[..]);
                self.assemble(&self.output, probe, build, padded.is_some(), emit)?;
            }
        }
        Ok(tested)
    }

    /// Passes on what follows from which rows have `matched`. Those before `first` are padded already.
    pub fn emit_probe_rows(
        &self,
        batch: &EncodedBatch,
        matched: &[bool],
        first: u32,
        build: &Batch,
        emit: Emit,
    ) -> Flow {
        if self.tests_existence() {
            self.emit_by_existence(batch, test_each(matched, |matched| matched), emit)
        } else if self.pads_probe_rows() {
            let rest = (first..batch.rows as u32).filter(|&row| !matched[row as usize]);
            let rest: Vec<u32> = rest.collect();
            let padding = vec![NO_ROW; rest.len()];
            self.assemble(&self.output, (batch, Some(&rest)), (build, &padding), true, emit)
        } else {
            Ok(())
        }
    }

    /// The pairs that satisfy the rest of the condition. Their build rows are marked.
    fn confirm(
        &self,
        target: &Target,
        batch: &EncodedBatch,
        mut pairs: Pairs,
        condition: &Option<Condition>,
    ) -> Result<Pairs> {
        if let Some((condition, origins)) = condition.as_ref().filter(|_| !pairs.probe.is_empty()) {
            let build = (&target.table.rows, &pairs.build[..]);
            let (mut kept, mut tested) = (Vec::new(), 0);
            self.assemble(origins, (batch, Some(&pairs.probe)), build, false, &mut |part| {
                self.runtime.pause()?;
                let passing = set_rows(&condition.select(&part)?);
                kept.extend(passing.into_iter().map(|row| tested + row));
                tested += part.rows as u32;
                Ok::<_, Error>(())
            })?;
            pairs = Pairs {
                probe: gather_values(&pairs.probe, &kept),
                build: gather_values(&pairs.build, &kept),
            };
        }
        if self.tracks_build_rows() {
            for flag in pairs.build.iter().map(|&row| &target.matched[row as usize]) {
                if !flag.load(Relaxed) {
                    flag.store(true, Relaxed);
                }
            }
        }
        Ok(pairs)
    }

    fn assemble<E: From<Error>>(
        &self,
        origins: &[Origin],
        (probe, probe_rows): (&EncodedBatch, Option<&[u32]>),
        (build, build_rows): (&Batch, &[u32]),
        padded: bool,
        take: &mut dyn FnMut(EncodedBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        let build = EncodedBatch::from(build.clone());
        let columns = origins.iter().map(|origin| match (*origin, probe_rows) {
            (Origin::Probe(position), None) => Ok(Picked::From(&probe.columns[position], 0)),
            (Origin::Probe(position), Some(rows)) => Ok(Picked::At(&probe.columns[position], rows)),
            (Origin::Build(position), _) if padded => {
                Ok(Picked::AtOrNull(&build.columns[position], build_rows))
            }
            (Origin::Build(position), _) => Ok(Picked::At(&build.columns[position], build_rows)),
            (Origin::Mark, _) => Err(Error::internal("a mark outside a mark join")),
        });
        let columns = columns.collect::<Result<Vec<_>>>()?;
        share_in_parts(&columns, 0..build_rows.len(), self.runtime.memory.batch_bytes(), take)
    }

    fn emit_by_existence(&self, batch: &EncodedBatch, exists: BooleanBuffer, emit: Emit) -> Flow {
        let columns = self.output.iter().map(|origin| -> Encoded {
            match origin {
                Origin::Probe(position) => batch.columns[*position].clone(),
                _ => Encoded::Plain(Arc::new(BooleanArray::new(exists.clone(), None))),
            }
        });
        let output = EncodedBatch::new(columns.collect(), batch.rows);
        emit(match self.join.kind {
            JoinKind::ProbeSemi => filter_encoded(output, &exists)?,
            JoinKind::ProbeAnti => filter_encoded(output, &!&exists)?,
            _ => output,
        })
    }

    /// How many batches [`Self::emit_build_rows`] has, once all probe rows were seen.
    pub fn build_batches(target: &Target) -> usize {
        target.matched.len().div_ceil(BATCH_ROWS)
    }

    pub fn emit_build_rows(&self, target: &Target, batch: usize, emit: Emit) -> Flow {
        let wanted = self.join.kind == JoinKind::BuildSemi;
        let range = batch * BATCH_ROWS..target.matched.len().min((batch + 1) * BATCH_ROWS);
        let rows = range.filter(|&row| target.matched[row].load(Relaxed) == wanted);
        let rows: Vec<u32> = rows.map(|row| row as u32).collect();
        let columns =
            self.output.iter().zip(&self.join.output).map(|(origin, column)| match origin {
                Origin::Build(position) => gather(&target.table.rows.columns[*position], &rows),
                _ => Ok(new_null_array(&column.ty.carrier_type(), rows.len())),
            });
        emit(Batch::new(columns.collect::<Result<_>>()?, rows.len()).into())
    }
}

/// Adds, in their places, the probe rows from `next` on that ended without a match.
fn with_unmatched(pairs: Pairs, matched: &[bool], next: &mut u32) -> Pairs {
    let mut all = Pairs::default();
    for (row, build) in pairs.probe.into_iter().zip(pairs.build) {
        all.probe.extend((*next..row).filter(|&earlier| !matched[earlier as usize]));
        all.build.resize(all.probe.len(), NO_ROW);
        all.probe.push(row);
        all.build.push(build);
        *next = row + 1;
    }
    all
}
