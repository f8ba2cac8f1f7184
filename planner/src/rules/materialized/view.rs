//! A materialized view's query, made ready to be compared with a statement's.

use std::sync::Arc;

use foldhash::HashMap;
use skep_catalog::Table;
use skep_dag::{Column, ColumnId, ScanColumn, ScanSource};
use skep_types::{HiveType, Result};

use crate::BoundView;
use crate::plan::{Output, Plan, Scan};
use crate::planning::Planning;
use crate::rules::inline_shared;

pub(super) struct View {
    pub table: Arc<Table>,
    /// Its ids are among the statement's.
    pub plan: Plan,
    /// Those of `plan` that the table stores, in its order.
    pub columns: Vec<Column>,
}

impl View {
    /// `None` if its rows are not simply all those of its query.
    pub fn new(
        BoundView { table, query }: BoundView,
        planning: &mut Planning,
    ) -> Result<Option<Self>> {
        let mut own = Planning::new(query, planning.environment);
        inline_shared::read_once(&mut own)?;
        let Output { mut plan, mut columns } = own.outputs.remove(0);
        let is_unfit = |node: &Plan| {
            matches!(node, Plan::Shared { .. } | Plan::Limit(..))
                || node.is_volatile()
                || node
                    .exprs()
                    .into_iter()
                    .any(|expr| expr.may_change(planning.environment.functions))
        };
        let has_types = table.all_columns().map(|c| &c.ty).eq(columns.iter().map(|c| &c.ty));
        if plan.any(&is_unfit) || !has_types {
            return Ok(None);
        }
        plan.rewrite_up(&mut |node| {
            if let Plan::Hinted(input, _) | Plan::Sort(input, _) = node {
                *node = input.take();
            }
        });
        let mut ids = HashMap::default();
        let mut new_id = |id: ColumnId| {
            let fresh = || planning.names.fresh(own.names.name(id), HiveType::Void).id;
            *ids.entry(id).or_insert_with(fresh)
        };
        plan.rename(&mut new_id);
        columns.iter_mut().for_each(|column| column.id = new_id(column.id));
        Ok(Some(Self { table, plan, columns }))
    }

    /// A scan of the stored rows, whose columns are in the order of [`Self::columns`].
    pub fn scan(&self, planning: &mut Planning) -> Plan {
        let data = (0..self.table.columns.len()).map(ScanSource::Data);
        let sources = data.chain((0..).map(ScanSource::Partition));
        let columns = self.table.all_columns().zip(sources).map(|(stored, source)| ScanColumn {
            column: planning.names.fresh(&stored.name, stored.ty.clone()),
            source,
        });
        Plan::Scan(Box::new(Scan {
            table: self.table.clone(),
            alias: self.table.name.table.clone(),
            columns: columns.collect(),
            filters: Vec::new(),
            bucket_sample: None,
            wanted_rows: None,
        }))
    }
}
