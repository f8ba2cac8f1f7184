//! INSERT and multi-insert: the rows that go to each target, in its columns and types.

use std::collections::{HashMap, HashSet};

use skep_catalog::{ConstraintKind, DEFAULT_PARTITION, Table, TableColumn, TableName};
use skep_dag::{Expr, Named};
use skep_parser::{ast, parse_expr};
use skep_types::cast::can_cast;
use skep_types::{Error, Field, HiveType, Result, codes};

use super::binder::Binder;
use super::errors::{inside, mistake, nearest, parse_stored};
use super::expression::as_condition;
use super::join::Hints;
use super::literal::text;
use super::query::column_type;
use super::scope::{Entry, Relation, Scope};
use super::state::{OutputColumn, Purpose, Selection, SharedSource, check_differ};
use super::target::keeps_its_spelling;
use super::{Destination, Target};
use crate::Environment;
use crate::plan::{Output, Query};
use crate::unset_variables::check_dynamic_key;

#[derive(Clone, Debug)]
pub struct BoundInsert {
    /// It has an output for each target: the data columns, then a string for each dynamic key.
    pub query: Query,
    pub targets: Vec<Target>,
    /// Every table and view that is read.
    pub tables: Vec<TableName>,
}

pub fn bind_insert(insert: &ast::Insert, env: Environment) -> Result<BoundInsert> {
    let bind = |binder: &mut Binder| binder.with_ctes(&insert.with, |b| b.branches(insert));
    let (binder, targets) = Binder::run(env, bind)?;
    Ok(BoundInsert { query: binder.query, targets, tables: binder.tables.into_iter().collect() })
}

impl Binder<'_> {
    fn branches(&mut self, insert: &ast::Insert) -> Result<Vec<Target>> {
        if let Some(source) = &insert.shared_source {
            self.share_source(source, &insert.branches)?;
        }
        let (mut targets, mut places) = (Vec::new(), HashSet::new());
        for branch in &insert.branches {
            let target = self.branch(branch).map_err(|error| error.at(branch.span.clone()))?;
            if let Some(place) = fixed_place(&target.destination)
                && !places.insert(place.clone())
            {
                let error = mistake(
                    codes::OUTPUT_SPECIFIED_MULTIPLE_TIMES,
                    format!("two INSERTs of this statement write {place}"),
                );
                return Err(error.at(branch.span.clone()));
            }
            targets.push(target);
        }
        Ok(targets)
    }

    fn share_source(&mut self, from: &ast::TableRef, branches: &[ast::InsertBranch]) -> Result<()> {
        let hints = Hints::of(branches.iter().flat_map(|branch| match &branch.query.body {
            ast::QueryBody::Select(select) => &select.hints[..],
            _ => &[],
        }));
        let Relation { plan, scope } = self.table_ref(from, &hints, Purpose::Script)?;
        hints.warn_of_unused(self.env.context);
        let entries = scope.into_entries();
        let (mut outputs, mut columns) = (Vec::new(), Vec::new());
        for entry in &entries {
            let column = self.fresh(&entry.name, &entry.value.ty);
            columns.push(Named { id: column.id, expr: entry.value.clone() });
            outputs.push(OutputColumn::new(&entry.name, column));
        }
        let shared = self.share(Selection { plan: plan.project(columns), outputs, ordered: false });
        self.shared_source = Some(SharedSource(shared, entries));
        Ok(())
    }

    pub(super) fn read_shared_source(&mut self) -> Result<Relation> {
        let source = self.shared_source.clone();
        let SharedSource(shared, entries) = source.ok_or_else(|| Error::internal("no FROM"))?;
        let Selection { plan, outputs, .. } = self.read_shared(&shared);
        let read =
            |(entry, output): (Entry, OutputColumn)| Entry { value: output.column.expr(), ..entry };
        Ok(Relation { plan, scope: entries.into_iter().zip(outputs).map(read).collect() })
    }

    fn branch(&mut self, branch: &ast::InsertBranch) -> Result<Target> {
        let directory = match &branch.destination {
            ast::Destination::Table(written) => return self.insert_into(written, &branch.query),
            ast::Destination::Directory { path, local, storage } => Some((path, *local, storage)),
            ast::Destination::Client => None,
        };
        let selection = self.query(&branch.query, Purpose::Result)?;
        let (fields, ordered) = (selection.fields(), selection.ordered);
        let destination = match directory {
            Some((path, local, storage)) => {
                let (path, storage) = (path.clone(), Box::new(storage.clone()));
                Destination::Directory { path, local, schema: fields, storage }
            }
            None => Destination::Client { fields, headers: self.headers(&selection) },
        };
        self.query.outputs.push(Output { columns: selection.columns(), plan: selection.plan });
        Ok(Target { destination, overwrite: directory.is_some(), ordered })
    }

    fn insert_into(
        &mut self,
        written: &ast::TableDestination,
        query: &ast::Query,
    ) -> Result<Target> {
        let table = self.target_table(written)?;
        let static_values = self.static_values(&table, written)?;
        let (static_keys, dynamic_keys) = table.partition_keys.split_at(static_values.len());
        let filled: Vec<&TableColumn> = table.columns.iter().chain(dynamic_keys).collect();
        let listed = listed_columns(&table, &filled, &written.columns)?;
        let source = self.rows_for(&table, &listed, query)?;
        check_width(&table, &listed, source.outputs.len())?;

        let given = listed.iter().zip(&source.outputs).map(|(c, o)| (&c.name, o.column.expr()));
        let mut given: HashMap<&String, Expr> = given.collect();
        let mut row = Vec::new();
        for column in &filled {
            let value = given.remove(&column.name);
            let value = value.map_or_else(|| self.default_value(&table, column), Ok)?;
            let typed = self.assign(value.clone(), &table, column)?;
            let expr = if stays_as_given(&value.ty, &table, column) { value } else { typed };
            row.push(Named { id: self.fresh(&column.name, &expr.ty).id, expr });
        }
        let mut values: Vec<Expr> = row.iter().map(|named| named.column().expr()).collect();
        let fixed = static_keys.iter().zip(&static_values).map(|(key, value)| {
            let value =
                if value == DEFAULT_PARTITION { Expr::null(HiveType::Void) } else { text(value) };
            Entry::new(None, &key.name, self.convert(value, &key.ty))
        });
        let entries = filled
            .iter()
            .zip(&values)
            .map(|(c, v)| Entry::new(None, &c.name, self.convert(v.clone(), &c.ty)));
        let checks = self.constraint_checks(&table, entries.chain(fixed).collect())?;
        let mut plan = source.plan.project(row).filter(checks);

        let keys = values.split_off(table.columns.len());
        let spelled = |(key, value): (&TableColumn, &Expr)| Field::new(&key.name, value.ty.clone());
        let dynamic_keys = Vec::from_iter(dynamic_keys.iter().zip(&keys).map(spelled));
        let mut columns = plan.columns();
        if !dynamic_keys.is_empty() {
            let mut stored: Vec<Named> =
                columns[..table.columns.len()].iter().map(Named::from).collect();
            for (key, value) in dynamic_keys.iter().zip(keys) {
                let id = self.fresh(&key.name, &HiveType::String).id;
                stored.push(Named { id, expr: self.cast(value, &HiveType::String)? });
            }
            plan = plan.project(stored);
            for key in &plan.columns()[table.columns.len()..] {
                check_dynamic_key(&plan, key.id, self.env.context)?;
            }
            columns = plan.columns();
        }
        self.query.outputs.push(Output { plan, columns });
        let if_not_exists = written.if_not_exists;
        let destination = Destination::Table { table, static_values, dynamic_keys, if_not_exists };
        Ok(Target { destination, overwrite: written.overwrite, ordered: source.ordered })
    }

    /// VALUES may say DEFAULT, and its rows need no type in common but their column's.
    fn rows_for(
        &mut self,
        table: &Table,
        columns: &[&TableColumn],
        query: &ast::Query,
    ) -> Result<Selection> {
        let ast::QueryBody::Values(rows) = &query.body else {
            return self.query(query, Purpose::Result);
        };
        check_width(table, columns, rows.first().map_or(0, Vec::len))?;
        let mut rows = self.cells(rows, |binder, position, cell| match cell.kind {
            ast::ExprKind::Default => binder.default_value(table, columns[position]),
            _ => binder.expr(cell),
        })?;
        for (position, column) in columns.iter().enumerate() {
            // Hive first converts the rows to one type. For decimals that could only lose digits.
            let common = column_type(&rows, position).ok().filter(|ty| !ty.is_decimal());
            for row in &mut rows {
                let mut cell = std::mem::replace(&mut row[position], Expr::null(HiveType::Void));
                if let Some(common) = &common {
                    cell = self.convert(cell, common);
                }
                let stays = common.as_ref().is_some_and(|ty| stays_as_given(ty, table, column));
                row[position] = if stays { cell } else { self.assign(cell, table, column)? };
            }
        }
        let values = self.values(rows)?;
        self.arrange(values, false, query, Purpose::Result)
    }

    fn assign(&self, value: Expr, table: &Table, column: &TableColumn) -> Result<Expr> {
        let (name, from, to) = (&column.name, &value.ty, &column.ty);
        if !can_cast(from, to) {
            let message = format!("cannot write {from} to {}.{name}, which is {to}", table.name);
            return Err(mistake(codes::TARGET_TABLE_COLUMN_MISMATCH, message));
        }
        Ok(self.convert(value, to))
    }

    fn default_value(&mut self, table: &Table, column: &TableColumn) -> Result<Expr> {
        let own =
            table.constraints.iter().filter(|c| c.enforced && c.columns == [column.name.as_str()]);
        for constraint in own {
            if let ConstraintKind::Default(value) = &constraint.kind {
                let value = self.stored_expr(value, Scope::default());
                return value.map_err(|e| inside(&format!("DEFAULT of {}", column.name), e));
            }
        }
        Ok(Expr::null(HiveType::Void))
    }

    /// Terms that fail the statement at the first row that breaks a constraint.
    fn constraint_checks(&mut self, table: &Table, row: Scope) -> Result<Vec<Expr>> {
        let mut checks = Vec::new();
        let enforces = self.is_set(&super::settings::ENFORCE_CONSTRAINTS);
        for constraint in table.constraints.iter().filter(|c| c.enforced && enforces) {
            let name = &constraint.name;
            match &constraint.kind {
                // Hive 3 does that to a Metastore's constraints when it changes the table's columns.
                ConstraintKind::NotNull | ConstraintKind::Default(_)
                    if constraint.columns.is_empty() =>
                {
                    self.env.context.warnings.add(format!(
                        "the constraint {name} of {} has lost its column, and has no effect",
                        table.name
                    ));
                }
                ConstraintKind::NotNull | ConstraintKind::PrimaryKey => {
                    for column in &constraint.columns {
                        let Some(entry) = row.find(None, column)? else { continue };
                        let message =
                            format!("{}.{column} is NOT NULL, but a row has NULL", table.name);
                        checks.push((entry.value.clone().null_test().negated(), message));
                    }
                }
                ConstraintKind::Check(condition) => {
                    let holds = self.stored_expr(condition, row.clone());
                    let holds = holds.and_then(|holds| as_condition(holds, "CHECK"));
                    let holds =
                        holds.map_err(|error| inside(&format!("constraint {name}"), error))?;
                    // A check that is NULL passes.
                    let holds = self.coalesce("CHECK", vec![holds, Expr::boolean(true)])?;
                    checks.push((
                        holds,
                        format!("a row for {} breaks CHECK ({condition})", table.name),
                    ));
                }
                _ => {}
            }
        }
        let enforce = |(holds, message): (Expr, String)| {
            self.scalar("enforce_constraint", vec![holds, text(&message)])
        };
        checks.into_iter().map(enforce).collect()
    }

    fn stored_expr(&mut self, text: &str, scope: Scope) -> Result<Expr> {
        self.lone_expr(&parse_stored(parse_expr(text))?, scope)
    }
}

fn stays_as_given(given: &HiveType, table: &Table, column: &TableColumn) -> bool {
    table.partition_keys.contains(column) && keeps_its_spelling(given, &column.ty)
}

/// The columns, out of those that the rows must fill, that the query gives.
fn listed_columns<'t>(
    table: &Table,
    filled: &[&'t TableColumn],
    names: &[ast::Ident],
) -> Result<Vec<&'t TableColumn>> {
    if names.is_empty() {
        return Ok(filled.to_vec());
    }
    check_differ(names)?;
    let by_name: HashMap<&str, _> = filled.iter().map(|c| (c.name.as_str(), *c)).collect();
    let find = |name: &ast::Ident| {
        by_name.get(name.lower().as_str()).copied().ok_or_else(|| {
            let hint = nearest(&name.lower(), by_name.keys().copied());
            let message = format!("{} has no column '{name}' to insert into{hint}", table.name);
            mistake(codes::INVALID_COLUMN, message).at(name.span.clone())
        })
    };
    names.iter().map(find).collect()
}

fn check_width(table: &Table, columns: &[&TableColumn], given: usize) -> Result<()> {
    if columns.len() == given {
        return Ok(());
    }
    let keys = table.partition_keys.iter().filter(|key| columns.contains(key)).count();
    let keys =
        if keys > 0 { format!(" ({keys} of them for partition keys)") } else { String::new() };
    let (table, wanted) = (&table.name, columns.len());
    Err(mistake(
        codes::TARGET_TABLE_COLUMN_MISMATCH,
        format!("{table} takes {wanted} columns{keys}, but the query has {given}"),
    ))
}

/// What a destination writes, unless that depends on the rows.
fn fixed_place(destination: &Destination) -> Option<String> {
    match destination {
        Destination::Table { table, static_values, dynamic_keys, .. }
            if dynamic_keys.is_empty() =>
        {
            let partition = table.partition_name(static_values);
            Some(format!("{} {partition}", table.name).trim_end().to_owned())
        }
        Destination::Directory { path, .. } => Some(path.trim_end_matches('/').to_owned()),
        _ => None,
    }
}
