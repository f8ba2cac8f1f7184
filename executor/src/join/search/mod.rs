//! Indexes for the joins that are not plain equalities: ranges, bands and ORs.
//!
//! A search first finds a probe row's slot by its keys, as any hash join does, and then the rows of
//! that slot that are within its bounds. Without keys, all rows are in one slot.

mod operands;
mod scale;
mod sorted;

use std::sync::atomic::Ordering::Relaxed;

use skep_dag::{Column, Search};
use skep_types::Result;
use skep_types::encoded::EncodedBatch;

use super::table::{Found, JoinTable, Pairs};
use crate::expr::Compiler;
use crate::expr::Expression;
use crate::kernels::pick;
use crate::keys::Key;
use crate::stripes;
use operands::{Range, arrays, keys, may_overflow};
use scale::{Scale, integers};
use sorted::{Entry, Matches, SortedRows};

pub use operands::{Extent, Operands, Side};
pub use sorted::Wanted;

/// Where a row shares its keys with fewer, testing them all is as fast as a search.
const LEAST_CROWD: usize = 16;
/// The most that an index needs for each row, while it is made.
const INDEX_ROW_BYTES: usize = 64;

/// Makes the indexes of a join's tables.
pub struct Indexer {
    pub searches: Vec<(Search, Operands)>,
}

pub struct SearchIndex {
    /// Of the join's keys and then the search's, if it has any.
    table: Option<JoinTable>,
    scales: Vec<Scale>,
    /// Of the build side's operand of the search's difference.
    difference: Range,
    /// Absent if the keys alone leave few rows.
    rows: Option<SortedRows>,
}

/// The pairs that a batch of probe rows may have.
pub enum Candidates<'a> {
    ByKeys(&'a JoinTable, Found),
    /// They all match, and no others do.
    OnlyByKeys(&'a JoinTable, Found),
    Searched(Matches<'a>),
}

impl Candidates<'_> {
    /// About a batch of them, or none.
    pub fn next_pairs(&mut self, wanted: Wanted) -> Pairs {
        match (self, wanted) {
            (Self::Searched(matches), _) => matches.next_pairs(wanted),
            // Whoever marked a key's first row marks the rest.
            (Self::OnlyByKeys(table, found), Wanted::OnePerBuildRow(marks)) => {
                table.next_pairs(found, |_, first| marks[first as usize].load(Relaxed))
            }
            (Self::ByKeys(table, found) | Self::OnlyByKeys(table, found), _) => match wanted {
                Wanted::OnePerProbeRow(matched) => {
                    table.next_pairs(found, |row, _| matched[row as usize])
                }
                _ => table.next_pairs(found, |_, _| false),
            },
        }
    }
}

impl Indexer {
    pub fn new(searches: &[Search], columns: &[Column], compiler: Compiler) -> Result<Self> {
        let compiled = searches.iter().map(|search| {
            Ok((search.clone(), Operands::new(search, Side::Build, columns, compiler)?))
        });
        Ok(Self { searches: compiled.collect::<Result<_>>()? })
    }

    /// What a table and its indexes need for each row, besides the row.
    pub fn bytes_per_row(&self) -> usize {
        JoinTable::BYTES_PER_ROW + INDEX_ROW_BYTES * self.searches.len()
    }

    /// One for each search, or none if the table's keys leave little to search.
    pub fn index(
        &self,
        table: &JoinTable,
        key_positions: &[usize],
        threads: usize,
    ) -> Result<Vec<SearchIndex>> {
        if self.searches.is_empty() || !key_positions.is_empty() && table.crowd() < LEAST_CROWD {
            return Ok(Vec::new());
        }
        let threads = stripes::threads_for(table.rows.rows, threads);
        let indexes = self.searches.iter().map(|(search, operands)| {
            let own = (!search.keys.is_empty()).then(|| {
                let mut keys = pick(&table.rows, key_positions);
                keys.columns.extend(arrays(&operands.keys, &table.rows, threads)?);
                let null_safe = search.keys.iter().map(|key| key.null_safe);
                let null_safe = Vec::from_iter(table.null_safe.iter().copied().chain(null_safe));
                JoinTable::new(keys, &Vec::from_iter(0..null_safe.len()), &null_safe, threads)
            });
            SearchIndex::new(search, operands, (table, own.transpose()?), threads)
        });
        indexes.collect()
    }
}

impl SearchIndex {
    fn new(
        search: &Search,
        operands: &Operands,
        (table, own): (&JoinTable, Option<JoinTable>),
        threads: usize,
    ) -> Result<Self> {
        own.iter().for_each(|own| own.prepare_for_pairs(threads));
        if search.bounds.is_empty() && own.as_ref().is_some_and(|own| own.crowd() < LEAST_CROWD) {
            return Ok(Self { table: own, scales: Vec::new(), difference: None, rows: None });
        }
        let bounds = keys(&operands.bounds, &table.rows, threads)?;
        let scaled = bounds.iter().zip(&search.bounds);
        let (scales, numbers): (Vec<_>, Vec<_>) =
            scaled.map(|(key, bound)| Scale::new(key, bound.comparison)).unzip();
        let mut entries = Vec::with_capacity(table.rows.rows);
        own.as_ref().unwrap_or(table).for_each_row(|slot, row| {
            if bounds.iter().all(|key| key.is_valid(row as usize)) {
                let first = numbers.first().map_or(0, |firsts| firsts[row as usize]);
                entries.push(Entry { slot, first, row });
            }
        });
        let threads = stripes::threads_for(entries.len(), threads);
        let difference = keys(&operands.difference, &table.rows, threads)?;
        Ok(Self {
            table: own,
            scales,
            difference: difference.first().and_then(Key::range),
            rows: Some(SortedRows::new(entries, numbers.get(1).map(Vec::as_slice), threads)),
        })
    }

    /// The matches of the rows of `probe`, which have these keys of the join's own `table`.
    pub fn find<'a>(
        &'a self,
        (search, operands): (&Search, &Operands),
        (table, join_keys): (&'a JoinTable, &[Key]),
        probe: &EncodedBatch,
    ) -> Result<Candidates<'a>> {
        let keys_of = |operands| Key::of_encoded(&Expression::all_encoded(operands, probe)?);
        let all_keys = [join_keys, &keys_of(&operands.keys)?].concat();
        let table = self.table.as_ref().unwrap_or(table);
        let Some(sorted) = &self.rows else {
            return Ok(Candidates::ByKeys(table, table.find(&all_keys, probe.rows)));
        };
        let (rows, slots) = match &all_keys[..] {
            [] => ((0..probe.rows as u32).collect(), vec![0; probe.rows]),
            keys => table.find(keys, probe.rows).into_parts(),
        };
        let bounds = keys_of(&operands.bounds)?;
        let mut limits = Vec::from_iter(self.scales.iter().zip(&bounds).map(|(s, b)| s.limits(b)));
        if let Some(operand) = keys_of(&operands.difference)?.first()
            && may_overflow(search, self.difference, operand.range())
        {
            for (row, value) in integers(operand).into_iter().enumerate() {
                if may_overflow(search, self.difference, Some((value, value))) {
                    limits.iter_mut().for_each(|own| own[row] = own[row].and(Some(i64::MAX)));
                }
            }
        }
        let mut spans = Vec::with_capacity(rows.len());
        spans.extend(rows.into_iter().zip(slots).filter_map(|(row, slot)| {
            let limit = |bound: usize| limits.get(bound).map_or(Some(0), |all| all[row as usize]);
            sorted.span(row, slot, [limit(0)?, limit(1)?])
        }));
        Ok(Candidates::Searched(sorted.search(spans)))
    }
}
