//! What a materialized view's query means to a statement.
//!
//! A view is fresh while its tables' versions are those that it was built from, and its query means
//! the same. Too much can change the meaning to watch for each cause: a view or a macro that it uses,
//! a temporary table of the same name, `current_date`, the type of a column, a setting. So the query
//! is bound again, and the hash of that plan is compared with the one that was stored.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use skep_catalog::{Materialization, STATISTICS_PROPERTIES, Table};
use skep_planner::Environment;
use skep_planner::bind::{BoundQuery, bind_query};
use skep_planner::plan::{Plan, Query};
use skep_tables::settings::NULL_PARTITION;
use skep_types::time::zone_name;
use skep_types::{Error, QueryContext, Result};

/// The table properties, besides statistics, that no row depends on.
pub(super) const IDLE_PROPERTIES: [&str; 5] = [
    "comment",
    "last_modified_by",
    "last_modified_time",
    "rewriting.time.window",
    "transient_lastDdlTime",
];

/// The settings of file formats that no row which is read depends on.
const IDLE_SETTINGS: [&str; 16] = [
    "avro.output.codec",
    "hive.binary.record.max.length",
    "hive.exec.compress.output",
    "hive.transform.escape.input",
    "mapreduce.output.fileoutputformat.compress.codec",
    "mapreduce.output.fileoutputformat.compress.type",
    "orc.compress",
    "orc.compress.size",
    "orc.create.index",
    "orc.row.index.stride",
    "orc.stripe.size",
    "parquet.block.size",
    "parquet.compression",
    "parquet.enable.dictionary",
    "parquet.page.size",
    "skep.file.block.size",
];

pub(super) struct Definition {
    pub bound: BoundQuery,
    /// The tables that it scans, in the order of their names.
    pub sources: Vec<Arc<Table>>,
    /// `None` if it may give other rows each time.
    pub meaning: Option<u64>,
}

impl Definition {
    pub fn of(view: &Materialization, environment: Environment) -> Result<Self> {
        let parsed =
            skep_parser::parse_query(&view.expanded).map_err(|e| Error::semantic(e.message))?;
        // Its spans are not the statement's.
        let bound = bind_query(&parsed, environment).map_err(|e| Error { span: None, ..e })?;
        let Query { mut shared, mut outputs, .. } = bound.query.clone();
        let (mut sources, mut is_volatile) = (BTreeMap::new(), false);
        for plan in shared.iter_mut().chain(outputs.iter_mut().map(|output| &mut output.plan)) {
            plan.rewrite_up(&mut |node| {
                is_volatile |= node.is_volatile();
                if let Plan::Scan(scan) = node {
                    sources.insert(scan.table.name.clone(), scan.table.clone());
                    scan.table = Arc::new(essence(&scan.table));
                }
            });
        }
        let mut hasher = DefaultHasher::new();
        format!("{shared:?} {outputs:?}").hash(&mut hasher);
        hash_circumstances(environment.context, &mut hasher);
        let meaning = (!is_volatile).then(|| hasher.finish());
        Ok(Self { bound, sources: sources.into_values().collect(), meaning })
    }

    /// Whether it means what it meant when the view was last built.
    pub fn means_the_same(&self, view: &Table) -> bool {
        view.basis().is_some_and(|basis| Some(basis.meaning) == self.meaning)
    }
}

/// What decides how a table's files are read. Which files those are is its version.
fn essence(table: &Table) -> Table {
    let mut properties = table.properties.clone();
    properties.retain(|key, _| {
        !IDLE_PROPERTIES.contains(&key.as_str()) && !STATISTICS_PROPERTIES.contains(&key.as_str())
    });
    let mut essence = Table {
        properties,
        partition_keys: table.partition_keys.clone(),
        bucketing: table.bucketing.clone(),
        temporary: table.temporary,
        ..Table::new(table.name.clone(), table.columns.clone(), table.storage.clone())
    };
    essence.columns.iter_mut().for_each(|column| column.comment = None);
    essence
}

/// What functions and readers look at when they run, and so is in no plan.
fn hash_circumstances(context: &QueryContext, hasher: &mut DefaultHasher) {
    env!("CARGO_PKG_VERSION").hash(hasher);
    [&context.time_zone, &context.host.time_zone].map(zone_name).hash(hasher);
    let lists =
        [skep_types::SETTINGS, skep_functions::SETTINGS, skep_formats::SETTINGS, &[NULL_PARTITION]];
    for setting in lists.into_iter().flatten().filter(|s| !IDLE_SETTINGS.contains(&s.key)) {
        context.settings.text(setting).hash(hasher);
    }
}
