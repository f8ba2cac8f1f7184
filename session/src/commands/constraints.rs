//! Declaring constraints. The binder enforces those that are enabled.

use skep_catalog::{Catalog, Constraint, ConstraintKind, Table, TableColumn};
use skep_catalog::{TableKind, TableName};
use skep_parser::ast::{self, ExprKind, Sourced};
use skep_planner::bind::bind_expression;
use skep_tables::Commit;
use skep_types::{Error, HiveType, Result, codes};

use super::Command;
use super::columns::distinct_names;

fn invalid(message: impl Into<String>) -> Error {
    Error::semantic(message).with_code(codes::INVALID_CSTR_SYNTAX)
}

impl Command<'_> {
    pub(super) fn add_constraints(
        &self,
        table: &mut Table,
        added: &[ast::Constraint],
    ) -> Result<()> {
        // A foreign key may refer to a key that is declared after it.
        let (foreign, own): (Vec<_>, Vec<_>) =
            added.iter().partition(|c| matches!(c.kind, ast::ConstraintKind::ForeignKey { .. }));
        for declared in own.into_iter().chain(foreign) {
            let constraint = self.constraint(table, declared);
            table.constraints.push(constraint.map_err(|error| error.at(declared.span.clone()))?);
        }
        Ok(())
    }

    fn constraint(&self, table: &Table, declared: &ast::Constraint) -> Result<Constraint> {
        let all: Vec<_> = table.all_columns().cloned().collect();
        let columns = distinct_names(&all, &declared.columns)?;
        let kind = match &declared.kind {
            ast::ConstraintKind::PrimaryKey => ConstraintKind::PrimaryKey,
            ast::ConstraintKind::Unique => ConstraintKind::Unique,
            ast::ConstraintKind::NotNull => ConstraintKind::NotNull,
            ast::ConstraintKind::ForeignKey { table: parent, columns: referenced } => {
                self.foreign_key(table, &columns, parent, referenced)?
            }
            ast::ConstraintKind::Default(value) => {
                self.check_default(&types(table, &columns)[0], value)?;
                ConstraintKind::Default(value.text.clone())
            }
            ast::ConstraintKind::Check(condition) => {
                self.check_condition(table, &condition.node)?;
                ConstraintKind::Check(condition.text.clone())
            }
        };
        let enforced = declared.enable.unwrap_or(true);
        check_options(table, &kind, &columns, enforced, declared.validate == Some(true))?;
        let name = match &declared.name {
            Some(name) => self.unused_name(table, name.lower())?,
            // A Metastore wants the name to be unique among all its tables.
            None if self.catalog.is_metastore() => {
                generated_name(table, &kind, self.now(), fastrand::u32(..).into())
            }
            None => generated_name(table, &kind, self.now(), 0),
        };
        Ok(Constraint { name, columns, kind, enforced, rely: declared.rely == Some(true) })
    }

    /// As in Hive, a constraint's name is unique beyond its table.
    fn unused_name(&self, table: &Table, name: String) -> Result<String> {
        let others = match self.catalog.is_metastore() {
            // It refuses the name itself.
            true => Vec::new(),
            false => self.catalog.tables(&table.name.database)?,
        };
        let mut all = others.iter().filter(|other| other.name != table.name).chain([table]);
        match all.find(|table| table.constraints.iter().any(|c| c.name == name)) {
            Some(owner) => Err(invalid(format!("{} already has a constraint {name}", owner.name))),
            None => Ok(name),
        }
    }

    fn foreign_key(
        &self,
        table: &Table,
        columns: &[String],
        parent: &ast::ObjectName,
        referenced: &[ast::Ident],
    ) -> Result<ConstraintKind> {
        let name = self.table_name(parent);
        let parent = match self.catalog.table(&name)? {
            _ if name == table.name => table.clone(),
            found => found.ok_or_else(|| self.not_found(parent))?,
        };
        let all: Vec<_> = parent.all_columns().cloned().collect();
        let referenced = distinct_names(&all, referenced)?;
        let list = referenced.join(", ");
        let sorted =
            |names: &[String]| names.iter().cloned().collect::<std::collections::BTreeSet<_>>();
        let is_key = |c: &Constraint| is_key(&c.kind) && sorted(&c.columns) == sorted(&referenced);
        if !parent.constraints.iter().any(is_key) {
            Err(invalid(format!("({list}) is not a primary or unique key of {name}")))
        } else if name == table.name && columns.iter().any(|column| referenced.contains(column)) {
            Err(invalid("a column cannot refer to itself"))
        } else if types(table, columns) != types(&parent, &referenced) {
            Err(invalid(format!("the foreign key must have the types of ({list}) in {name}")))
        } else {
            Ok(ConstraintKind::ForeignKey { parent: name, columns: referenced })
        }
    }

    fn check_default(&self, ty: &HiveType, value: &Sourced<ast::Expr>) -> Result<()> {
        let mut inner = &value.node;
        while let ExprKind::Cast { operand, .. } | ExprKind::Unary { operand, .. } = &inner.kind {
            inner = operand;
        }
        if !matches!(&inner.kind, ExprKind::Literal(_))
            && !matches!(&inner.kind, ExprKind::Call(call) if call.args.is_empty())
        {
            return Err(invalid(
                "a DEFAULT is a literal, current_date, current_timestamp, current_user(), or a \
                 CAST of one",
            ));
        }
        let found =
            bind_expression(&value.node, &[], self.job.environment(&self.tables()))?.expr.ty;
        if found == *ty || found == HiveType::Void {
            return Ok(());
        }
        let text = &value.text;
        Err(invalid(format!("the DEFAULT is {found}, not {ty}; write CAST({text} AS {ty})")))
    }

    /// Also tells whether a CHECK still holds up after its table's columns have changed.
    pub(super) fn check_condition(&self, table: &Table, condition: &ast::Expr) -> Result<()> {
        let tables = self.tables();
        let bound = bind_expression(condition, &table.schema(), self.job.environment(&tables))?;
        match bound.expr.ty {
            HiveType::Boolean | HiveType::Void => Ok(()),
            other => Err(invalid(format!("a CHECK must be boolean, not {other}"))),
        }
    }
}

fn check_options(
    table: &Table,
    kind: &ConstraintKind,
    columns: &[String],
    enforced: bool,
    validated: bool,
) -> Result<()> {
    let relational = is_key(kind) || matches!(kind, ConstraintKind::ForeignKey { .. });
    let on_partition_key = table.partition_keys.iter().any(|key| columns.contains(&key.name));
    let second_primary = *kind == ConstraintKind::PrimaryKey
        && table.constraints.iter().any(|other| other.kind == *kind);
    let faults = [
        (validated, "existing rows are never checked; write NOVALIDATE"),
        (relational && enforced, "keys are recorded but never enforced; add DISABLE"),
        (second_primary, "a table has only one primary key"),
        (
            !relational && on_partition_key && enforced,
            "NOT NULL, DEFAULT and CHECK cannot be enforced on a partition key; add DISABLE",
        ),
        (
            table.kind == TableKind::External && !relational && enforced,
            "a constraint on an external table cannot be enforced; add DISABLE",
        ),
    ];
    faults.iter().find(|(fault, _)| *fault).map_or(Ok(()), |(_, message)| Err(invalid(*message)))
}

fn is_key(kind: &ConstraintKind) -> bool {
    matches!(kind, ConstraintKind::PrimaryKey | ConstraintKind::Unique)
}

fn types(table: &Table, names: &[String]) -> Vec<HiveType> {
    let column = |name: &String| table.all_columns().find(|column| column.name == *name);
    names.iter().filter_map(column).map(|TableColumn { ty, .. }| ty.clone()).collect()
}

fn generated_name(table: &Table, kind: &ConstraintKind, now: i64, first: u64) -> String {
    let prefix = match kind {
        ConstraintKind::PrimaryKey => "pk",
        ConstraintKind::Unique => "uk",
        ConstraintKind::ForeignKey { .. } => "fk",
        ConstraintKind::NotNull => "nn",
        ConstraintKind::Default(_) => "dc",
        ConstraintKind::Check(_) => "ck",
    };
    let mut names = (first..).map(|number| format!("{prefix}_{now:010}_{number}"));
    names.find(|name| table.constraints.iter().all(|c| c.name != *name)).unwrap_or_default()
}

pub(super) fn has_generated_name(constraint: &Constraint) -> bool {
    let parts: Vec<_> = constraint.name.split('_').collect();
    matches!(parts[..], [kind, time, _] if kind.len() == 2 && time.len() == 10 && time.parse::<u64>().is_ok())
}

/// Points the foreign keys that other tables have to `parents` at a new name, or drops them.
pub(super) fn redirect_references(
    commit: &mut Commit,
    parents: &[Table],
    new_name: Option<&TableName>,
) -> Result<()> {
    let has_key = |parent: &Table| parent.constraints.iter().any(|c| is_key(&c.kind));
    // A Metastore does this itself.
    if commit.is_metastore() || !parents.iter().any(has_key) {
        return Ok(());
    }
    let is_parent = |name: &TableName| parents.iter().any(|p| p.name == *name && !p.temporary);
    for mut child in all_tables(commit)?.into_iter().filter(|table| !is_parent(&table.name)) {
        let before = child.constraints.clone();
        child.constraints.retain_mut(|constraint| match &mut constraint.kind {
            ConstraintKind::ForeignKey { parent, .. } if is_parent(parent) => {
                new_name.map(|name| *parent = name.clone()).is_some()
            }
            _ => true,
        });
        if child.constraints != before {
            commit.put_table(&child);
        }
    }
    Ok(())
}

fn all_tables(catalog: &Catalog) -> Result<Vec<Table>> {
    let databases = catalog.database_names()?;
    Ok(databases.iter().map(|name| catalog.tables(name)).collect::<Result<Vec<_>>>()?.concat())
}
