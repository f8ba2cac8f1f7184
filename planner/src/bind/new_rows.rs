//! The rows that a statement adds to a table: in its columns and types, with its defaults, and
//! checked against its constraints.

use std::collections::HashMap;

use skep_catalog::{ConstraintKind, DEFAULT_PARTITION, Table, TableColumn};
use skep_dag::{Expr, Named};
use skep_parser::{ast, parse_expr};
use skep_types::cast::can_cast;
use skep_types::{Field, HiveType, Result, codes};

use super::binder::Binder;
use super::errors::{inside, mistake, nearest, parse_stored};
use super::expression::as_condition;
use super::literal::text;
use super::scope::{Entry, Scope};
use super::state::check_differ;
use super::target::keeps_its_spelling;
use crate::plan::{Output, Plan};
use crate::unset_variables::check_dynamic_key;

/// By their names, the columns that a statement gives values.
pub(super) type Given<'t> = HashMap<&'t String, Expr>;

impl Binder<'_> {
    /// Adds an output for the rows of `plan`. Gives the dynamic keys, each with the type whose text
    /// spells its values.
    pub(super) fn add_new_rows(
        &mut self,
        table: &Table,
        static_values: &[String],
        plan: Plan,
        mut given: Given,
    ) -> Result<Vec<Field>> {
        let (static_keys, dynamic_keys) = table.partition_keys.split_at(static_values.len());
        let filled = filled_columns(table, static_values);
        let mut row = Vec::new();
        for column in &filled {
            let value = given.remove(&column.name);
            let value = value.map_or_else(|| self.default_value(table, column), Ok)?;
            let typed = self.assign(value.clone(), table, column)?;
            let expr = if stays_as_given(&value.ty, table, column) { value } else { typed };
            row.push(Named { id: self.fresh(&column.name, &expr.ty).id, expr });
        }
        let mut values: Vec<Expr> = row.iter().map(|named| named.column().expr()).collect();
        let fixed = static_keys.iter().zip(static_values).map(|(key, value)| {
            let value =
                if value == DEFAULT_PARTITION { Expr::null(HiveType::Void) } else { text(value) };
            Entry::new(None, &key.name, self.convert(value, &key.ty))
        });
        let entries = filled
            .iter()
            .zip(&values)
            .map(|(c, v)| Entry::new(None, &c.name, self.convert(v.clone(), &c.ty)));
        let checks = self.constraint_checks(table, entries.chain(fixed).collect())?;
        let mut plan = plan.project(row).filter(checks);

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
        Ok(dynamic_keys)
    }

    pub(super) fn assign(&self, value: Expr, table: &Table, column: &TableColumn) -> Result<Expr> {
        let (name, from, to) = (&column.name, &value.ty, &column.ty);
        if !can_cast(from, to) {
            let message = format!("cannot write {from} to {}.{name}, which is {to}", table.name);
            return Err(mistake(codes::TARGET_TABLE_COLUMN_MISMATCH, message));
        }
        Ok(self.convert(value, to))
    }

    pub(super) fn default_value(&mut self, table: &Table, column: &TableColumn) -> Result<Expr> {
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

pub(super) fn stays_as_given(given: &HiveType, table: &Table, column: &TableColumn) -> bool {
    table.partition_keys.contains(column) && keeps_its_spelling(given, &column.ty)
}

/// The columns, out of those that the rows must fill, that the query gives.
pub(super) fn listed_columns<'t>(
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

pub(super) fn check_width(table: &Table, columns: &[&TableColumn], given: usize) -> Result<()> {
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

/// The data columns, and then the partition keys that have no static value.
pub(super) fn filled_columns<'t>(
    table: &'t Table,
    static_values: &[String],
) -> Vec<&'t TableColumn> {
    table.columns.iter().chain(&table.partition_keys[static_values.len()..]).collect()
}
