//! Where one output of a query goes, and how its files are laid out.

use std::sync::Arc;

use skep_catalog::{Bucketing, Partition, Table, TableColumn};
use skep_dag::{Buckets, Column, Named, Sink, SortKey};
use skep_planner::plan::Query;
use skep_types::cast::can_cast;
use skep_types::{Error, Field, HiveType, Location, Result, Storage};

pub(in crate::commands) enum Target {
    Table(TableTarget),
    Directory(DirectoryTarget),
    /// A bare SELECT among the branches of a multi-insert.
    Client(Vec<Field>),
}

pub(in crate::commands) struct TableTarget {
    /// As it was when the statement was bound.
    pub table: Arc<Table>,
    pub layout: Layout,
    /// The values of the leading partition keys. The rows give those of the rest.
    pub static_values: Vec<String>,
    /// For each key, the type whose text spells its values.
    pub spelling_types: Vec<HiveType>,
    /// The files of one existing partition give way to what is read from them.
    pub rewrites: bool,
    /// The directory of the table, or of the one partition that is written.
    pub location: String,
    pub overwrite: bool,
    pub if_not_exists: bool,
    pub ordered: bool,
    /// The same commit creates the table.
    pub new: bool,
}

/// What a table or partition says of its files.
#[derive(Clone, PartialEq)]
pub(in crate::commands) struct Layout {
    pub storage: Storage,
    pub columns: Vec<TableColumn>,
    pub bucketing: Option<Bucketing>,
}

pub(in crate::commands) struct DirectoryTarget {
    pub path: String,
    pub storage: Storage,
    pub schema: Vec<Field>,
    pub ordered: bool,
}

impl TableTarget {
    /// The files are laid out as `model` is, or else as the table is.
    pub fn new(
        table: Arc<Table>,
        model: Option<&Partition>,
        static_values: Vec<String>,
        overwrite: bool,
    ) -> Self {
        let usual = table.new_partition(Vec::new(), 0);
        let Partition { storage, columns, bucketing, .. } = model.cloned().unwrap_or(usual);
        Self {
            layout: Layout { storage, columns, bucketing },
            location: model.map_or(&table.location, |model| &model.location).clone(),
            spelling_types: table.partition_keys.iter().map(|key| key.ty.clone()).collect(),
            rewrites: overwrite && model.is_some(),
            table,
            static_values,
            overwrite,
            if_not_exists: false,
            ordered: false,
            new: false,
        }
    }

    pub fn dynamic_keys(&self) -> &[TableColumn] {
        &self.table.partition_keys[self.static_values.len()..]
    }

    /// The storage as its writer and readers are given it.
    pub fn effective_storage(&self) -> Storage {
        let mut storage = self.layout.storage.clone();
        storage.properties.extend(self.table.properties.clone());
        storage
    }

    /// Makes the columns at `order` of the query's only output into what the sink takes.
    pub fn fit(&self, mut query: Query, order: &[usize]) -> Result<Query> {
        let (output, width) = (&mut query.outputs[0], self.layout.columns.len());
        let mut projected = Vec::new();
        for (index, wanted) in self.layout.columns.iter().chain(self.dynamic_keys()).enumerate() {
            let found = &output.columns[order[index]];
            if !can_cast(&found.ty, &wanted.ty) {
                let (name, from, to) = (&wanted.name, &found.ty, &wanted.ty);
                return Err(Error::semantic(format!("{name} is {to}, which cannot take {from}")));
            }
            let expr = found.expr().cast(&wanted.ty);
            let expr = if index < width { expr } else { expr.cast(&HiveType::String) };
            projected.push(Named { id: query.names.fresh(&wanted.name, expr.ty.clone()).id, expr });
        }
        output.columns = projected.iter().map(Named::column).collect();
        output.plan = output.plan.take().project(projected);
        Ok(query)
    }

    fn sink(&self, output: &[Column]) -> Sink {
        let Layout { columns, bucketing, .. } = &self.layout;
        let position = |name: &String| columns.iter().position(|column| column.name == *name);
        let sort_key = |(name, descending): &(String, bool)| {
            let expr = output.get(position(name)?)?.expr();
            Some(SortKey { expr, descending: *descending, nulls_first: !descending })
        };
        Sink {
            target: self.table.name.to_string(),
            staging: Location::default(),
            storage: self.effective_storage(),
            schema: columns.iter().map(TableColumn::field).collect(),
            dynamic_keys: self.dynamic_keys().iter().map(|key| key.name.clone()).collect(),
            buckets: bucketing.as_ref().map(|bucketing| Buckets {
                columns: bucketing.columns.iter().filter_map(position).collect(),
                count: bucketing.count,
                version: self.table.bucketing_version(),
            }),
            sort_by: bucketing.iter().flat_map(|b| &b.sorted_by).filter_map(sort_key).collect(),
            ordered: self.ordered,
        }
    }
}

impl Target {
    /// The sink for the query's `output` columns, as yet without a staging directory.
    pub fn sink(&self, output: &[Column]) -> Option<Sink> {
        match self {
            Self::Table(target) => Some(target.sink(output)),
            Self::Directory(target) => Some(Sink {
                target: target.path.clone(),
                staging: Location::default(),
                storage: target.storage.clone(),
                schema: target.schema.clone(),
                dynamic_keys: Vec::new(),
                buckets: None,
                sort_by: Vec::new(),
                ordered: target.ordered,
            }),
            Self::Client(_) => None,
        }
    }

    pub fn location(&self) -> &str {
        match self {
            Self::Table(target) => &target.location,
            Self::Directory(target) => &target.path,
            Self::Client(_) => "",
        }
    }

    pub fn as_table(&self) -> Option<&TableTarget> {
        if let Self::Table(target) = self { Some(target) } else { None }
    }
}
