//! Lets scans drop the rows that a join's hashed keys rule out.
//!
//! A join's keys filter the scans that its probe rows come from. The keys of the joins that those
//! rows have already passed filter the scans of its build side. Both ways together could make
//! edges wait for each other, so filters are added in the order of what they promise.

use skep_dag::{Input, JoinKind, RuntimeFilter, ScanSource};

use super::lineage::Lineage;
use super::schedule::Waits;
use super::state::Lowering;
use crate::cost::key_selectivity;
use crate::plan::terms::equal_means_same;
use crate::settings::{DYNAMIC_PARTITION_PRUNING, PROBE_DECODE};

const MAX_PER_SCAN: usize = 12;
/// A scan waits for an edge that it would not wait for anyway only to keep less than this share.
const WORTH_WAITING: f64 = 0.8;
/// Each test for a cycle may walk the whole DAG.
const MAX_NEW_WAITS: usize = 500;

struct Candidate {
    vertex: usize,
    filter: RuntimeFilter,
    /// The estimated share of the scan's rows that pass.
    passing: f64,
    dropped_rows: f64,
}

impl Lowering<'_, '_> {
    pub(super) fn add_runtime_filters(&mut self) {
        if self.key_estimates.is_empty() {
            return;
        }
        let found = legal_filters(&Lineage::new(&self.dag));
        let mut candidates: Vec<_> = found
            .into_iter()
            .filter_map(|(vertex, filter)| self.candidate(vertex, filter))
            .collect();
        candidates.sort_by(|a, b| b.dropped_rows.total_cmp(&a.dropped_rows));
        let (mut waits, mut new_waits) = (Waits::new(&self.dag), 0..MAX_NEW_WAITS);
        for Candidate { vertex, filter, passing, .. } in candidates {
            let vertex = &mut self.dag.vertices[vertex];
            let Input::Scan(scan) = &mut vertex.input else { continue };
            let filters = &mut scan.runtime_filters;
            if filters.len() >= MAX_PER_SCAN || filters.contains(&filter) {
                continue;
            }
            let allowed = waits.waits_directly(vertex.output, filter.edge)
                || (new_waits.next().is_some()
                    && (passing < WORTH_WAITING || waits.feeds(vertex.output, filter.edge))
                    && waits.add(vertex.output, filter.edge));
            if allowed {
                filters.push(filter);
            }
        }
    }

    fn candidate(&self, vertex: usize, filter: RuntimeFilter) -> Option<Candidate> {
        let Input::Scan(scan) = &self.dag.vertices[vertex].input else { return None };
        let column = scan.columns.iter().find(|column| column.column.id == filter.column)?;
        let setting = match column.source {
            ScanSource::Data(_) => &PROBE_DECODE,
            ScanSource::Partition(_) => &DYNAMIC_PARTITION_PRUNING,
            _ => return None,
        };
        if !self.planning.settings().boolean(setting) || column.column.ty.is_complex() {
            return None;
        }
        let scanned = self.scan_estimates.get(&vertex)?;
        let key = self.key_estimates.get(&filter.edge)?[filter.key];
        let passing =
            (key.distinct * key_selectivity(&[(scanned.of(&column.column.expr()), key)])).min(1.0);
        Some(Candidate { vertex, filter, passing, dropped_rows: scanned.rows * (1.0 - passing) })
    }
}

/// Each with its scan's vertex.
fn legal_filters(lineage: &Lineage) -> Vec<(usize, RuntimeFilter)> {
    use JoinKind::*;
    let mut found = Vec::new();
    let mut add = |scans: &[(usize, skep_dag::ColumnId)], edge, key| {
        found.extend(
            scans.iter().map(|&(vertex, column)| (vertex, RuntimeFilter { column, edge, key })),
        );
    };
    for site in lineage.joins() {
        let kind = site.join.kind;
        for (index, key) in site.join.keys.iter().enumerate() {
            let Some(probe) = key.probe.as_column() else { continue };
            // Other operators may make NULLs, or tell the two zeros apart.
            let is_plain = !key.null_safe && equal_means_same(&key.probe.ty);
            if !is_plain && !site.probe.iter().all(|place| lineage.is_scan(*place)) {
                continue;
            }
            if matches!(kind, Inner | ProbeSemi | BuildOuter | BuildSemi | BuildAnti) {
                add(&lineage.scans(&site.probe, probe), site.build, index);
            }
            if let Some(build) = key
                .build
                .as_column()
                .filter(|_| is_plain && !matches!(kind, BuildOuter | BuildAnti | FullOuter))
            {
                let scans = lineage.scans(&lineage.producing(site.build), build);
                for (edge, key) in lineage.confining_keys(&site.probe, probe) {
                    add(&scans, edge, key);
                }
            }
        }
    }
    found
}
