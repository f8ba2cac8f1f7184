//! JDBC's catalog calls, with HiveServer2's columns. `KEQ_SEQ` is its spelling.

use regex::Regex;
use skep_catalog::{Constraint, ConstraintKind, Table, TableColumn, TableName};
use skep_types::function::FunctionKind;
use skep_types::{Error, Result, Value};

use super::jdbc_types::{JdbcType, all_types, bare_name, jdbc_type};
use super::listing::{Listing, Row, numbers, texts};
use crate::commands::State;
use crate::job::Job;

/// In a pattern, `%` is any text and `_` any character. The empty `schema` is any.
pub enum Question {
    Types,
    Catalogs,
    TableTypes,
    Schemas {
        schema: String,
    },
    /// No `types` are all.
    Tables {
        schema: String,
        table: String,
        types: Vec<String>,
    },
    Columns {
        schema: String,
        table: String,
        column: String,
    },
    Functions {
        name: String,
    },
    /// A table is its schema's name and its own, of which an empty one is any.
    PrimaryKey {
        table: [String; 2],
    },
    ForeignKeys {
        parent: [String; 2],
        child: [String; 2],
    },
}

const OF_TABLES: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM \
    TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION";
const OF_COLUMNS: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME DATA_TYPE:int TYPE_NAME \
    COLUMN_SIZE:int BUFFER_LENGTH:tinyint DECIMAL_DIGITS:int NUM_PREC_RADIX:int NULLABLE:int \
    REMARKS COLUMN_DEF SQL_DATA_TYPE:int SQL_DATETIME_SUB:int CHAR_OCTET_LENGTH:int \
    ORDINAL_POSITION:int IS_NULLABLE SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE \
    SOURCE_DATA_TYPE:smallint IS_AUTO_INCREMENT";
const OF_FUNCTIONS: &str =
    "FUNCTION_CAT FUNCTION_SCHEM FUNCTION_NAME REMARKS FUNCTION_TYPE:int SPECIFIC_NAME";
const OF_PRIMARY_KEYS: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEQ_SEQ:int PK_NAME";
const OF_FOREIGN_KEYS: &str = "PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT \
    FKTABLE_SCHEM FKTABLE_NAME FKCOLUMN_NAME KEQ_SEQ:int UPDATE_RULE:int DELETE_RULE:int FK_NAME \
    PK_NAME DEFERRABILITY:int";

impl Question {
    pub(crate) fn answer(&self, state: &State, job: &Job) -> Result<Listing> {
        let like = |schema: &str, table: &str| {
            state.tables_named(job, &schemas(schema)?, &matcher(table)?)
        };
        let named = |[schema, table]: &[String; 2]| {
            state.tables_named(job, &|name| fits(schema, name), &|name| fits(table, name))
        };
        let (columns, rows) = match self {
            Self::Types => return Ok(all_types()),
            Self::Catalogs => ("TABLE_CAT", Vec::new()),
            Self::TableTypes => (
                "TABLE_TYPE",
                ["TABLE", "VIEW", "MATERIALIZED_VIEW"]
                    .map(|kind| texts([("TABLE_TYPE", kind)]))
                    .into(),
            ),
            Self::Schemas { schema } => {
                let (names, is_wanted) = (state.database_names(job)?, schemas(schema)?);
                let row = |name: &String| texts([("TABLE_SCHEM", name), ("TABLE_CATALOG", "")]);
                (
                    "TABLE_SCHEM TABLE_CATALOG",
                    names.iter().filter(|name| is_wanted(name)).map(row).collect(),
                )
            }
            Self::Tables { schema, table, types } => {
                let mut tables = like(schema, table)?;
                tables.retain(|table| {
                    types.is_empty() || types.iter().any(|ty| ty.eq_ignore_ascii_case(kind(table)))
                });
                (OF_TABLES, tables.iter().map(table_row).collect())
            }
            Self::Columns { schema, table, column } => {
                let (tables, is_wanted, mut rows) =
                    (like(schema, table)?, matcher(column)?, Vec::new());
                for table in &tables {
                    let wanted =
                        table.all_columns().zip(1..).filter(|(column, _)| is_wanted(&column.name));
                    rows.extend(
                        wanted.map(|(column, position)| column_row(table, column, position)),
                    );
                }
                (OF_COLUMNS, rows)
            }
            Self::Functions { name } => {
                let mut names =
                    [job.functions.names(), state.permanent_function_names(job)?].concat();
                names.sort();
                let is_wanted = matcher(name)?;
                (
                    OF_FUNCTIONS,
                    names
                        .iter()
                        .filter(|name| is_wanted(name))
                        .map(|name| function_row(name, job))
                        .collect(),
                )
            }
            Self::PrimaryKey { table } => {
                (OF_PRIMARY_KEYS, named(table)?.iter().flat_map(primary_key_rows).collect())
            }
            Self::ForeignKeys { parent, child } => {
                let mut rows = Vec::new();
                for child in named(child)? {
                    for key in &child.constraints {
                        if let ConstraintKind::ForeignKey { parent: own, columns } = &key.kind
                            && fits(&parent[0], &own.database)
                            && fits(&parent[1], &own.table)
                        {
                            let parents = named(&[own.database.clone(), own.table.clone()])?;
                            let referred = parents.iter().find_map(primary_key);
                            rows.extend(foreign_key_rows(&child, key, own, columns, referred));
                        }
                    }
                }
                (OF_FOREIGN_KEYS, rows)
            }
        };
        Ok(Listing::new(columns, rows))
    }
}

fn kind(table: &Table) -> &'static str {
    match table.is_view() {
        true => "VIEW",
        false if table.is_materialized_view() => "MATERIALIZED_VIEW",
        false => "TABLE",
    }
}

fn names_of(table: &Table) -> Row {
    texts([("TABLE_SCHEM", &table.name.database), ("TABLE_NAME", &table.name.table)])
}

fn remarks(comment: Option<&String>) -> Row {
    comment.map(|text| ("REMARKS", Value::string(text))).into_iter().collect()
}

fn table_row(table: &Table) -> Row {
    let own = texts([("TABLE_CAT", ""), ("TABLE_TYPE", kind(table))]);
    [names_of(table), own, remarks(table.properties.get("comment"))].concat()
}

fn primary_key(table: &Table) -> Option<&Constraint> {
    table.constraints.iter().find(|key| key.kind == ConstraintKind::PrimaryKey)
}

/// Hive goes by the primary key alone.
pub(super) fn is_nullable(table: &Table, column: &TableColumn) -> bool {
    primary_key(table).is_none_or(|key| !key.columns.contains(&column.name))
}

fn column_row(table: &Table, column: &TableColumn, position: i64) -> Row {
    let JdbcType { code, size, digits, radix } = jdbc_type(&column.ty);
    let (spelled, is_nullable) = (column.ty.to_string(), is_nullable(table, column));
    let numbers = numbers([
        ("DATA_TYPE", Some(code)),
        ("COLUMN_SIZE", size),
        ("DECIMAL_DIGITS", digits),
        ("NUM_PREC_RADIX", radix),
        ("NULLABLE", Some(is_nullable.into())),
        ("ORDINAL_POSITION", Some(position)),
    ]);
    let texts = texts([
        ("COLUMN_NAME", &column.name),
        ("TYPE_NAME", &if spelled.contains('<') { spelled } else { bare_name(&column.ty) }),
        ("IS_NULLABLE", if is_nullable { "YES" } else { "NO" }),
        ("IS_AUTO_INCREMENT", "NO"),
    ]);
    [names_of(table), numbers, texts, remarks(column.comment.as_ref())].concat()
}

fn function_row(name: &str, job: &Job) -> Row {
    const NO_TABLE: i64 = 1;
    const RETURNS_TABLE: i64 = 2;
    let kind = if job.functions.kind(name) == Some(FunctionKind::Table) {
        RETURNS_TABLE
    } else {
        NO_TABLE
    };
    let texts = texts([("FUNCTION_NAME", name), ("REMARKS", ""), ("SPECIFIC_NAME", name)]);
    [texts, numbers([("FUNCTION_TYPE", Some(kind))])].concat()
}

fn primary_key_rows(table: &Table) -> Vec<Row> {
    let Some(key) = primary_key(table) else { return Vec::new() };
    let row = |(column, place): (&String, i64)| {
        let texts = texts([("COLUMN_NAME", column), ("PK_NAME", &key.name)]);
        [names_of(table), texts, numbers([("KEQ_SEQ", Some(place))])].concat()
    };
    key.columns.iter().zip(1..).map(row).collect()
}

fn foreign_key_rows(
    child: &Table,
    key: &Constraint,
    parent: &TableName,
    parent_columns: &[String],
    referred: Option<&Constraint>,
) -> Vec<Row> {
    let row = |((own, other), place): ((&String, &String), i64)| {
        let texts = texts([
            ("PKTABLE_SCHEM", &parent.database),
            ("PKTABLE_NAME", &parent.table),
            ("PKCOLUMN_NAME", other),
            ("FKTABLE_SCHEM", &child.name.database),
            ("FKTABLE_NAME", &child.name.table),
            ("FKCOLUMN_NAME", own),
            ("FK_NAME", &key.name),
            ("PK_NAME", referred.map_or("", |key| &key.name)),
        ]);
        let rules = ["UPDATE_RULE", "DELETE_RULE", "DEFERRABILITY"].map(|name| (name, Some(0)));
        [texts, numbers([("KEQ_SEQ", Some(place))]), numbers(rules)].concat()
    };
    key.columns.iter().zip(parent_columns).zip(1..).map(row).collect()
}

fn fits(wanted: &str, name: &str) -> bool {
    wanted.is_empty() || wanted.eq_ignore_ascii_case(name)
}

fn schemas(pattern: &str) -> Result<impl Fn(&str) -> bool + use<>> {
    matcher(if pattern.is_empty() { "%" } else { pattern })
}

/// Hive passes a pattern on to the Metastore, so clients also send its `*`, `.*` and `|`.
fn matcher(pattern: &str) -> Result<impl Fn(&str) -> bool + use<>> {
    let (mut expression, pattern) = (String::new(), pattern.replace(".*", "%"));
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        expression += &match character {
            '%' | '*' => ".*".into(),
            '_' => ".".into(),
            '|' => "|".into(),
            '\\' => regex::escape(&characters.next().unwrap_or('\\').to_string()),
            other => regex::escape(&other.to_string()),
        };
    }
    let compiled = Regex::new(&format!("(?is)^(?:{expression})$"));
    let compiled = compiled.map_err(|_| Error::semantic("a pattern of names is too long"))?;
    Ok(move |name: &str| compiled.is_match(name))
}
