//! Resolves the name of a column, and explains a name that means nothing.

use skep_dag::Expr;
use skep_parser::ast::Ident;
use skep_types::{Error, HiveType, Result, Value, codes};

use super::binder::{Binder, VirtualColumns};
use super::errors::{mistake, nearest};
use super::row_id::ROW_ID;
use super::scope::Scope;
use super::state::{Aliases, Block};
use super::table::VIRTUAL_COLUMNS;

impl Binder<'_> {
    /// `column`, `table.column` or `database.table.column`, and then any fields.
    pub(super) fn column(&mut self, parts: &[Ident]) -> Result<Expr> {
        let names: Vec<String> = parts.iter().map(Ident::lower).collect();
        let Some((mut value, used)) = self.resolve(&names, &parts[0])? else {
            return Err(self.unknown_column(&names));
        };
        for field in &parts[used..] {
            value = self.field(value, field)?;
        }
        Ok(value)
    }

    pub(super) fn field(&mut self, base: Expr, field: &Ident) -> Result<Expr> {
        let name = Expr::literal(Value::string(field.lower()), HiveType::String);
        self.scalar("struct_field", vec![base, name]).map_err(|error| error.at(field.span.clone()))
    }

    /// The value that the first of `names` mean, and how many of them it takes.
    fn resolve(&mut self, names: &[String], first: &Ident) -> Result<Option<(Expr, usize)>> {
        if let Some(parameters) = self.macros.parameters() {
            return Ok(parameters.get(&names[0]).map(|value| (value.clone(), 1)));
        }
        let block = self.block();
        let found = find(&block.scope, names)
            .or_else(|error| grouped(block, &names[0]).ok_or(error).map(Some));
        let alias_wins = match (block.clause.aliases, &found) {
            (Aliases::Never, _) | (_, Ok(Some((_, 2..)))) => false,
            (Aliases::UnlessColumn, Ok(Some(_))) if !block.grouping.has_keys() => false,
            (Aliases::UnlessColumn | Aliases::UnlessGroupedColumn, Ok(Some((value, _)))) => {
                !block.grouping.reads(value)
            }
            _ => true,
        };
        if alias_wins && let Some(value) = self.alias(&names[0])? {
            return Ok(Some((value, 1)));
        }
        let mut owner = self.blocks.len() - 1;
        let mut found = found?;
        if found.is_none() && names == ["grouping__id"] {
            return Ok(Some((self.grouping_id()?, 1)));
        }
        if let (None, Some(parent)) = (&found, self.block().parent) {
            found = find(&self.blocks[parent].scope, names)?;
            owner = parent;
        }
        let owner = &mut self.blocks[owner];
        if let Some(id) = found.as_ref().and_then(|(value, _)| value.as_column())
            && owner.clause.aggregates
        {
            owner.references.entry(id).or_insert_with(|| first.span.clone());
        }
        Ok(found)
    }

    fn unknown_column(&mut self, names: &[String]) -> Error {
        let is_named = |name: &str| names.iter().take(2).any(|part| part == name);
        if (is_named(ROW_ID) || VIRTUAL_COLUMNS.iter().any(|(name, ..)| is_named(name)))
            && self.virtual_columns == VirtualColumns::Absent
        {
            self.virtual_columns = VirtualColumns::Wanted;
        }
        if is_named(ROW_ID) {
            let message = "only the rows of a fully transactional table have a ROW__ID";
            return mistake(codes::INVALID_TABLE_OR_COLUMN, message);
        }
        let (first, written) = (&names[0], names.join("."));
        if let Some(parameters) = self.macros.parameters() {
            let hint = nearest(first, parameters.keys().map(String::as_str));
            return mistake(
                codes::INVALID_TABLE_OR_COLUMN,
                format!("unknown parameter '{first}'{hint}"),
            );
        }
        if self.blocks.iter().any(|block| matches!(find(&block.scope, names), Ok(Some(_)))) {
            let rule = "a subquery in an expression can read only the query directly around it, \
                        and one in FROM or in a UNION can read none";
            return mistake(
                codes::INVALID_TABLE_OR_COLUMN,
                format!("'{written}' cannot be read from here: {rule}"),
            );
        }
        let block = self.block();
        let (scope, aliases) = (&block.scope, &block.select_list);
        match names {
            [table, column, ..] if scope.has_table(table) => {
                let hint = nearest(column, scope.star(Some(table)).map(|e| e.name.as_str()));
                mistake(codes::INVALID_COLUMN, format!("{table} has no column '{column}'{hint}"))
            }
            [_, _, ..] => {
                let columns = scope.star(None).map(|entry| entry.name.as_str());
                let hint = nearest(first, scope.tables().chain(columns));
                mistake(
                    codes::INVALID_TABLE_OR_COLUMN,
                    format!("unknown table alias or column '{first}'{hint}"),
                )
            }
            _ if aliases.has(first) => {
                let (clause, rule) = (block.clause.name, "repeat its expression");
                mistake(
                    codes::INVALID_TABLE_OR_COLUMN,
                    format!("the alias '{first}' is not visible in {clause}: {rule}"),
                )
            }
            _ => {
                let hint = nearest(first, scope.star(None).map(|entry| entry.name.as_str()));
                mistake(codes::INVALID_TABLE_OR_COLUMN, format!("unknown column '{first}'{hint}"))
            }
        }
    }
}

/// As in Hive, `a.b` is a table's column before it is a column's field.
fn find(scope: &Scope, names: &[String]) -> Result<Option<(Expr, usize)>> {
    for used in [2, 1, 3] {
        let Some([qualifiers @ .., column]) = names.get(..used) else { continue };
        if let Some(entry) = scope.find(qualifiers.last().map(String::as_str), column)? {
            return Ok(Some((entry.value.clone(), used)));
        }
    }
    Ok(None)
}

/// After GROUP BY, a name that several tables have means the one column that is a key.
fn grouped(block: &Block, name: &str) -> Option<(Expr, usize)> {
    let mut keys = block.scope.candidates(None, name);
    keys.retain(|entry| block.clause.aggregates && block.grouping.reads(&entry.value));
    if let [key] = keys[..] { Some((key.value.clone(), 1)) } else { None }
}
