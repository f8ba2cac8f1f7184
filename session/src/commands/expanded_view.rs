//! A view's expanded text, which other engines read: it means the same in any current database,
//! and gives the view's columns, under their names, even after its tables have gained others.

use skep_catalog::{Table, TableKind};
use skep_parser::ast::{self, ExprKind, QueryBody};
use skep_planner::bind::bind_query;
use skep_types::{Error, Result};

use super::Command;
use super::names::quoted;

impl Command<'_> {
    pub(super) fn expand_view(&self, view: &mut Table) -> Result<()> {
        let TableKind::View { query, outputs, .. } = &view.kind else { return Ok(()) };
        let text = self.expanded(query, outputs, view)?;
        if let TableKind::View { expanded, .. } = &mut view.kind {
            *expanded = Some(text);
        }
        Ok(())
    }

    /// `outputs` has the query's name for each of the view's columns.
    pub(super) fn expanded(&self, query: &str, outputs: &[String], view: &Table) -> Result<String> {
        let mut text = query.to_owned();
        let parse = |text: &str| skep_parser::parse_query(text).map_err(Error::internal);
        let bound = bind_query(&parse(&text)?, self.job.environment(&self.tables()))?;
        for (span, name) in bound.unqualified.into_iter().rev() {
            text.replace_range(
                span,
                &format!("{}.{}", quoted(&name.database), quoted(&name.table)),
            );
        }
        let (parsed, is_renamed) = (
            parse(&text)?,
            view.all_columns().map(|c| &c.name).ne(bound.fields.iter().map(|f| &f.name)),
        );
        let is_distinct = (1..outputs.len()).all(|at| !outputs[..at].contains(&outputs[at]));
        if is_distinct && (has_star(&parsed.body) || is_renamed) {
            let items = outputs.iter().zip(view.all_columns());
            let items = items
                .map(|(output, column)| format!("{} AS {}", quoted(output), quoted(&column.name)));
            let (items, alias) = (Vec::from_iter(items).join(", "), quoted(&view.name.table));
            // Hive allows no WITH in a subquery.
            let (with, body) = text.split_at(body_start(&text, &parsed));
            text = format!("{with} SELECT {items} FROM ({}) {alias}", body.trim()).trim().into();
        }
        Ok(text)
    }
}

fn has_star(body: &QueryBody) -> bool {
    match body {
        QueryBody::Select(select) => {
            select.items.iter().any(|item| matches!(item.expr.kind, ExprKind::Star(_)))
        }
        _ => true,
    }
}

/// Just after the bracket that closes the last CTE.
fn body_start(text: &str, query: &ast::Query) -> usize {
    let Some(last) = query.with.last() else { return 0 };
    let mut depth = 0;
    for (class, span) in skep_parser::classify(text) {
        let signs =
            text[span.clone()].char_indices().filter(|_| class == skep_parser::TokenClass::Plain);
        for (offset, sign) in signs {
            depth += i32::from(sign == '(') - i32::from(sign == ')');
            if sign == ')' && depth == 0 && span.start + offset >= last.query.span.end {
                return span.start + offset + 1;
            }
        }
    }
    0
}
