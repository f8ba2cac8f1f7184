//! A whole query: its WITH, its body, and the columns that it yields.

use std::cell::RefCell;
use std::rc::Rc;

use skep_dag::Expr;
use skep_parser::ast::{self, QueryBody};
use skep_types::{Error, HiveType, Result, codes, coerce};

use super::binder::Binder;
use super::errors::mistake;
use super::scope::Scope;
use super::settings;
use super::state::{
    CteState, OutputColumn, Purpose, Selection, SharedSelection, With, check_differ,
};
use super::types::common_type;
use crate::plan::Plan;

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query, purpose: Purpose) -> Result<Selection> {
        let selection = self.with_ctes(&query.with, |binder| {
            let body = match &query.body {
                QueryBody::Select(select) => return binder.select(select, query, purpose),
                QueryBody::Nested(inner) => binder.query(inner, purpose)?,
                QueryBody::Values(rows) => {
                    let rows = binder.cells(rows, |binder, _, cell| binder.expr(cell))?;
                    binder.values(rows)?
                }
                QueryBody::SetOperation { op, all, inputs } => {
                    binder.with_parent(None, |binder| binder.set_operation(*op, *all, inputs))?
                }
            };
            binder.arrange(body, false, query, purpose)
        });
        selection.map_err(|error| error.at(query.span.clone()))
    }

    pub(super) fn with_ctes<T>(
        &mut self,
        ctes: &[ast::Cte],
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if ctes.is_empty() {
            return bind(self);
        }
        check_differ(ctes.iter().map(|cte| &cte.name))?;
        let unread = |cte: &ast::Cte| (cte.name.lower(), (cte.clone(), CteState::Unread.into()));
        let outer = self.with.take();
        self.with =
            Some(Rc::new(With { outer: outer.clone(), ctes: ctes.iter().map(unread).collect() }));
        let bound = bind(self);
        self.with = outer;
        bound
    }

    fn withs(&self) -> impl Iterator<Item = &Rc<With>> {
        std::iter::successors(self.with.as_ref(), |with| with.outer.as_ref())
    }

    pub(super) fn cte_names(&self) -> impl Iterator<Item = &str> {
        self.withs().flat_map(|with| with.ctes.keys().map(String::as_str))
    }

    /// Reads the nearest CTE of this name. Inside itself, a CTE's name means what it meant before.
    pub(super) fn cte(&mut self, name: &str) -> Result<Option<Selection>> {
        let is_closed =
            |(_, state): &(_, RefCell<CteState>)| !matches!(*state.borrow(), CteState::Open);
        let Some(with) = self.withs().find(|w| w.ctes.get(name).is_some_and(is_closed)).cloned()
        else {
            return Ok(None);
        };
        let (cte, state) = &with.ctes[name];
        let shared = match state.replace(CteState::Open) {
            CteState::Bound(shared) => shared,
            _ => {
                let former = self.with.replace(with.clone());
                let bound = self.with_parent(None, |b| b.query(&cte.query, Purpose::Subquery));
                self.with = former;
                let mut selection = bound?;
                selection.rename(&cte.columns)?;
                self.share(selection)
            }
        };
        let selection = self.read_shared(&shared);
        state.replace(CteState::Bound(shared));
        Ok(Some(selection))
    }

    pub(super) fn share(&mut self, selection: Selection) -> SharedSelection {
        self.query.shared.push(selection.plan);
        SharedSelection { index: self.query.shared.len() - 1, outputs: selection.outputs }
    }

    pub(super) fn read_shared(&mut self, shared: &SharedSelection) -> Selection {
        let (mut outputs, mut columns) =
            (shared.outputs.clone(), Vec::with_capacity(shared.outputs.len()));
        for output in &mut outputs {
            let own = self.fresh(&output.name, &output.column.ty);
            columns.push((own.clone(), std::mem::replace(&mut output.column, own).id));
        }
        Selection { plan: Plan::Shared { index: shared.index, columns }, outputs, ordered: false }
    }

    /// Binds each cell of VALUES, given its position in the row.
    pub(super) fn cells(
        &mut self,
        rows: &[Vec<ast::Expr>],
        bind: impl Fn(&mut Self, usize, &ast::Expr) -> Result<Expr>,
    ) -> Result<Vec<Vec<Expr>>> {
        let width = rows.first().map_or(0, Vec::len);
        if let Some(row) = rows.iter().find(|row| row.len() != width) {
            let message = format!("this row has {} values, but the first has {width}", row.len());
            return Err(Error {
                span: row.first().map(|c| c.span.clone()),
                ..Error::semantic(message)
            });
        }
        let bind_row = |binder: &mut Self, row: &Vec<ast::Expr>| -> Result<Vec<Expr>> {
            row.iter().enumerate().map(|(position, cell)| bind(binder, position, cell)).collect()
        };
        self.with_parent(None, |binder| {
            binder.in_block(Scope::default(), |b| rows.iter().map(|row| bind_row(b, row)).collect())
        })
    }

    pub(super) fn values(&mut self, rows: Vec<Vec<Expr>>) -> Result<Selection> {
        let mut outputs = Vec::new();
        for position in 0..rows.first().map_or(0, Vec::len) {
            let name = format!("col{}", position + 1);
            let ty = column_type(&rows, position).map_err(|(first, second)| {
                mistake(
                    codes::INVALID_ARGUMENT_TYPE,
                    format!("{name} of VALUES has both {first} and {second} values"),
                )
            })?;
            outputs.push(OutputColumn::new(&name, self.fresh(&name, &ty)));
        }
        let columns: Vec<_> = outputs.iter().map(|output| output.column.clone()).collect();
        let types: Vec<_> = columns.iter().map(|column| column.ty.clone()).collect();
        let rows = rows.into_iter().map(|row| self.convert_all(row, &types)).collect();
        Ok(Selection { plan: Plan::Values { columns, rows }, outputs, ordered: false })
    }

    pub(super) fn headers(&self, selection: &Selection) -> Vec<String> {
        let is_qualified = self.is_set(&settings::UNIQUE_COLUMN_NAMES);
        let header = |output: &OutputColumn| match &output.table {
            Some(table) if is_qualified => format!("{table}.{}", output.name),
            _ => output.name.clone(),
        };
        selection.outputs.iter().map(header).collect()
    }
}

pub(super) fn column_type(
    rows: &[Vec<Expr>],
    position: usize,
) -> Result<HiveType, (HiveType, HiveType)> {
    common_type(rows.iter().map(|row| &row[position].ty), coerce::for_branches)
}
