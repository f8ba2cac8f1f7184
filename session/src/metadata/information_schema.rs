//! `information_schema`. Each of its tables is a view of literal rows, made when a statement names it.

use skep_catalog::{Table, TableColumn, TableKind, TableName};
use skep_types::{Result, Storage, Value};

use super::jdbc::is_nullable;
use super::jdbc_types::{JdbcType, jdbc_type};
use super::listing::{Row, fields, numbers, texts};
use crate::commands::{State, literal};
use crate::job::Job;

const DATABASE: &str = "information_schema";

const CATALOG: &str = "default";

const OF_SCHEMATA: &str = "catalog_name schema_name";
const OF_TABLES: &str = "table_catalog table_schema table_name table_type table_comment";
const OF_VIEWS: &str = "table_catalog table_schema table_name view_definition";
const OF_COLUMNS: &str = "table_catalog table_schema table_name column_name ordinal_position:int \
    is_nullable data_type character_maximum_length:int numeric_precision:int numeric_scale:int \
    is_partition_key column_comment";

pub(crate) fn view(name: &TableName, state: &State, job: &Job) -> Result<Option<Table>> {
    let each_table = |rows: fn(&Table) -> Vec<Row>| {
        Ok(state.tables_named(job, &|_| true, &|_| true)?.iter().flat_map(rows).collect())
    };
    let (columns, rows): (_, Result<Vec<Row>>) = match &*name.table {
        _ if name.database != DATABASE => return Ok(None),
        "schemata" => {
            let row = |name: &String| texts([("catalog_name", CATALOG), ("schema_name", name)]);
            (OF_SCHEMATA, Ok(state.database_names(job)?.iter().map(row).collect()))
        }
        "tables" => (OF_TABLES, each_table(table_rows)),
        "views" => (OF_VIEWS, each_table(view_rows)),
        "columns" => (OF_COLUMNS, each_table(column_rows)),
        _ => return Ok(None),
    };
    Ok(Some(of_literals(name, columns, &rows?)))
}

fn row_of(table: &Table, rest: Row) -> Row {
    let TableName { database, table } = &table.name;
    [texts([("table_catalog", CATALOG), ("table_schema", database), ("table_name", table)]), rest]
        .concat()
}

fn optional(column: &'static str, text: Option<&String>) -> (&'static str, Value) {
    (column, text.map_or(Value::Null, Value::string))
}

fn table_rows(table: &Table) -> Vec<Row> {
    let kind = Value::string(if table.is_view() { "VIEW" } else { "BASE_TABLE" });
    vec![row_of(
        table,
        vec![("table_type", kind), optional("table_comment", table.properties.get("comment"))],
    )]
}

fn view_rows(table: &Table) -> Vec<Row> {
    let TableKind::View { query, .. } = &table.kind else { return Vec::new() };
    vec![row_of(table, texts([("view_definition", query)]))]
}

fn column_rows(table: &Table) -> Vec<Row> {
    let word = |yes: bool| if yes { "YES" } else { "NO" };
    let row = |(column, position): (&TableColumn, usize)| {
        let JdbcType { size, digits, radix, .. } = jdbc_type(&column.ty);
        let texts = texts([
            ("column_name", &column.name),
            ("is_nullable", word(is_nullable(table, column))),
            ("data_type", &column.ty.to_string()),
            ("is_partition_key", word(position > table.columns.len())),
        ]);
        let numbers = numbers([
            ("ordinal_position", Some(position as i64)),
            ("character_maximum_length", size.filter(|_| column.ty.is_text())),
            ("numeric_precision", radix.and(size)),
            ("numeric_scale", radix.and(digits)),
        ]);
        row_of(
            table,
            [texts, numbers, vec![optional("column_comment", column.comment.as_ref())]].concat(),
        )
    };
    table.all_columns().zip(1..).map(row).collect()
}

fn of_literals(name: &TableName, columns: &str, rows: &[Row]) -> Table {
    let fields = fields(columns);
    let names: Vec<_> = fields.iter().map(|field| field.name.clone()).collect();
    let cell = |row: &Row, column: &String| match row.iter().find(|(own, _)| own == column) {
        Some((_, Value::String(text))) => literal(&String::from_utf8_lossy(text)),
        Some((_, Value::Int(number))) => number.to_string(),
        _ => "NULL".into(),
    };
    let tuple = |row: &Row| {
        format!("({})", Vec::from_iter(names.iter().map(|name| cell(row, name))).join(","))
    };
    // VALUES needs a row, so there is always one of NULLs, which is then left out.
    let tuples: Vec<_> = [&Row::new()].into_iter().chain(rows).map(tuple).collect();
    let casts: Vec<_> =
        fields.iter().map(|field| format!("CAST({0} AS {1}) {0}", field.name, field.ty)).collect();
    let query = format!(
        "SELECT {} FROM (VALUES {}) t ({}) WHERE {} IS NOT NULL",
        casts.join(","),
        tuples.join(","),
        names.join(","),
        names[0]
    );
    let columns = fields.into_iter().map(|field| TableColumn::new(field.name, field.ty)).collect();
    let kind = TableKind::View { query, database: DATABASE.into(), outputs: names, expanded: None };
    Table {
        kind,
        ..Table::new(name.clone(), columns, Storage::stored_as("textfile").expect("it is a format"))
    }
}
