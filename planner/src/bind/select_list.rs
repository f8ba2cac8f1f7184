//! The select list: stars, regular expressions, and the name of each column.

use fancy_regex::Regex;
use skep_dag::Expr;
use skep_parser::ast::{self, ExprKind, Ident, Literal, NumberKind, Span};
use skep_types::settings::Setting;
use skep_types::{Error, Result, codes, java_regex};

use super::binder::Binder;
use super::errors::{mistake, nearest};
use super::scope::Entry;
use super::settings;
use super::state::Selected;

/// One column of a select list, once stars are expanded.
pub(super) struct Item<'q> {
    name: String,
    table: Option<String>,
    value: ItemValue<'q>,
}

enum ItemValue<'q> {
    Written(&'q ast::Expr),
    Bound(Expr),
}

impl From<Entry> for Item<'_> {
    fn from(entry: Entry) -> Self {
        Self { name: entry.name, table: entry.table, value: ItemValue::Bound(entry.value) }
    }
}

impl Binder<'_> {
    pub(super) fn items<'q>(&mut self, select: &'q ast::Select) -> Result<Vec<Item<'q>>> {
        let (written, is_grouped) = (&select.items, select.group_by.is_some());
        let aliases = written.iter().flat_map(|item| &item.aliases).map(Ident::lower);
        self.block().select_list.aliases = aliases.collect();
        let mut items = Vec::with_capacity(written.len());
        for item in written {
            let entries = match &item.expr.kind {
                ExprKind::Star(table) => Some(self.star(table, &item.span)?),
                ExprKind::Column(parts) => self.matching_columns(parts, &item.span)?,
                _ => None,
            };
            let (table, name) = match (entries, &item.aliases[..]) {
                (Some(entries), _) => {
                    items.extend(entries.into_iter().map(Item::from));
                    continue;
                }
                (None, []) => self.default_name(&item.expr, items.len(), is_grouped),
                (None, [alias]) => (None, alias.lower()),
                (None, _) => {
                    let error = Error::semantic("only a table function takes several aliases");
                    return Err(error.at(item.span.clone()));
                }
            };
            items.push(Item { name, table, value: ItemValue::Written(&item.expr) });
        }
        Ok(items)
    }

    /// The arguments of a table function, which stand in for the select list.
    pub(super) fn argument_items<'q>(&mut self, args: &'q [ast::Expr]) -> Result<Vec<Item<'q>>> {
        let mut items = Vec::new();
        for arg in args {
            if let ExprKind::Star(table) = &arg.kind {
                items.extend(self.star(table, &arg.span)?.into_iter().map(Item::from));
            } else {
                items.push(Item {
                    name: String::new(),
                    table: None,
                    value: ItemValue::Written(arg),
                });
            }
        }
        Ok(items)
    }

    /// Binds an item, the first time that it is asked for.
    pub(super) fn item(&mut self, item: &mut Item) -> Result<Expr> {
        let expr = match &item.value {
            ItemValue::Written(expr) => self.expr(expr)?,
            ItemValue::Bound(expr) => expr.clone(),
        };
        item.value = ItemValue::Bound(expr.clone());
        Ok(expr)
    }

    pub(super) fn select_items(&mut self, items: Vec<Item>) -> Result<()> {
        for Item { name, table, value } in items {
            let calls = self.block().windows.calls;
            let expr = match value {
                ItemValue::Written(expr) => self.expr(expr)?,
                ItemValue::Bound(expr) => expr,
            };
            let block = self.block();
            let expr = block.grouping.constant_key(&expr).unwrap_or(expr);
            let list = &mut block.select_list;
            list.by_name.entry(name.clone()).or_default().push(list.columns.len());
            list.columns.push(Selected {
                name,
                table,
                expr,
                windowed: block.windows.calls > calls,
            });
        }
        Ok(())
    }

    /// The value of the select list's column of this name.
    pub(super) fn alias(&mut self, name: &str) -> Result<Option<Expr>> {
        let block = self.block();
        let list = &block.select_list;
        let Some([first, others @ ..]) = list.by_name.get(name).map(Vec::as_slice) else {
            return Ok(None);
        };
        let position = *first;
        if others.iter().any(|other| list.columns[*other].expr != list.columns[position].expr) {
            return Err(mistake(
                codes::AMBIGUOUS_COLUMN,
                format!("ambiguous column '{name}': two are selected"),
            ));
        }
        if list.columns[position].windowed && !block.clause.windows {
            let clause = block.clause.name;
            return Err(mistake(
                codes::UDAF_INVALID_LOCATION,
                format!("{clause} cannot read a window function"),
            ));
        }
        self.selected(position).map(Some)
    }

    pub(super) fn selected(&mut self, position: usize) -> Result<Expr> {
        let expr = self.block().select_list.columns[position].expr.clone();
        let expr = self.reusable(expr)?;
        self.block().select_list.columns[position].expr = expr.clone();
        Ok(expr)
    }

    /// The place, from zero, that `key` names among `count` columns, if `setting` allows that.
    pub(super) fn position(
        &self,
        key: &ast::Expr,
        setting: &Setting,
        count: usize,
    ) -> Result<Option<usize>> {
        let ExprKind::Literal(Literal::Number { text, kind: NumberKind::Integer }) = &key.kind
        else {
            return Ok(None);
        };
        if !self.is_set(setting) && !self.is_set(&settings::BOTH_BY_POSITION) {
            let rule = format!("set {}=true to make it a position", setting.key);
            self.env.context.warnings.add(format!("the key {text:.20} is a constant; {rule}"));
            return Ok(None);
        }
        let position = text.parse::<usize>().ok().filter(|position| (1..=count).contains(position));
        let code = if setting.key == settings::GROUP_BY_POSITION.key {
            codes::INVALID_POSITION_ALIAS_IN_GROUPBY
        } else {
            codes::INVALID_POSITION_ALIAS_IN_ORDERBY
        };
        position.map(|position| Some(position - 1)).ok_or_else(|| {
            let message = format!("there is no column {text:.20}: the select list has {count}");
            mistake(code, message).at(key.span.clone())
        })
    }

    /// The columns of `*`, `table.*` or `database.table.*`.
    pub(super) fn star(&mut self, table: &[Ident], span: &Span) -> Result<Vec<Entry>> {
        let (block, table) = (self.block(), table.last().map(Ident::lower));
        let entries: Vec<Entry> = block.scope.star(table.as_deref()).cloned().collect();
        if entries.is_empty() {
            let message = table.map_or("* needs a FROM clause".into(), |table| {
                format!("unknown table alias '{table}'{}", nearest(&table, block.scope.tables()))
            });
            return Err(mistake(codes::INVALID_TABLE_ALIAS, message).at(span.clone()));
        }
        for id in entries.iter().filter_map(|entry| entry.value.as_column()) {
            block.references.entry(id).or_insert_with(|| span.clone());
        }
        Ok(entries)
    }

    /// The columns that a name in backticks matches, where it is a regular expression.
    fn matching_columns(&mut self, parts: &[Ident], span: &Span) -> Result<Option<Vec<Entry>>> {
        let quoting = self.env.context.settings.text(&settings::QUOTED_IDENTIFIERS);
        let is_pattern =
            |name: &Ident| name.text.contains(|c: char| !c.is_alphanumeric() && c != '_');
        let (pattern, table) = match parts.split_last() {
            Some((last, table)) if quoting.eq_ignore_ascii_case("none") && is_pattern(last) => {
                (last, table)
            }
            _ => return Ok(None),
        };
        let fault = |cause: String| {
            mistake(codes::INVALID_COLUMN, format!("`{pattern}` {cause}")).at(span.clone())
        };
        let translated =
            java_regex::translate(&pattern.text, false).map_err(|e| e.at(span.clone()))?;
        let regex = Regex::new(&format!("(?i)^(?:{translated})$"))
            .map_err(|cause| fault(format!("is not a regular expression: {cause}")))?;
        let mut entries = Vec::new();
        for entry in self.star(table, span)? {
            if regex.is_match(&entry.name).map_err(|cause| fault(format!("fails: {cause}")))? {
                entries.push(entry);
            }
        }
        if entries.is_empty() { Err(fault("matches no column".into())) } else { Ok(Some(entries)) }
    }

    /// Hive's table and name for an item without an alias.
    fn default_name(
        &mut self,
        expr: &ast::Expr,
        position: usize,
        is_grouped: bool,
    ) -> (Option<String>, String) {
        let table = match &expr.kind {
            ExprKind::Column(parts) if parts.len() == 2 => Some(parts[0].lower()),
            _ => None,
        };
        let name = match &expr.kind {
            ExprKind::Column(parts) if let Some(name) = parts.last() => name.lower(),
            ExprKind::Field { name, .. } => name.lower(),
            ExprKind::Call(_) | ExprKind::Cast { .. }
                if self.is_set(&settings::ALIAS_FROM_FUNCTION) =>
            {
                format!("{:.20}_{position}", words(expr).join("_").to_lowercase())
            }
            _ => {
                let name = format!(
                    "{}{position}",
                    self.env.context.settings.text(&settings::ALIAS_PREFIX)
                );
                if self.block().select_list.has(&name) { format!("_col{position}") } else { name }
            }
        };
        // In a grouped query, Hive shows the struct of a member as if it were a table.
        (
            table.filter(|table| is_grouped || self.block().scope.has_table(table)),
            name.to_lowercase(),
        )
    }
}

/// The names and numbers in an expression, in order.
fn words(expr: &ast::Expr) -> Vec<String> {
    let split = |text: &str| {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        words.filter(|word| !word.is_empty()).map(str::to_owned).collect::<Vec<_>>()
    };
    match &expr.kind {
        ExprKind::Literal(Literal::Number { text, .. } | Literal::String(text)) => split(text),
        ExprKind::Column(parts) => parts.iter().flat_map(|part| split(&part.text)).collect(),
        ExprKind::Cast { operand, .. } | ExprKind::Unary { operand, .. } => words(operand),
        ExprKind::Binary { left, right, .. } => [words(left), words(right)].concat(),
        ExprKind::Call(call) => split(&call.name.name.text)
            .into_iter()
            .chain(call.args.iter().flat_map(words))
            .collect(),
        _ => Vec::new(),
    }
}
