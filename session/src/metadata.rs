//! The catalog as JDBC's `getTables` and `getColumns` list it.

use skep_catalog::{ConstraintKind, Table, TableColumn};
use skep_types::{Batch, Field, HiveType, Value};

/// A whole result.
pub struct Listing {
    pub columns: Vec<Field>,
    pub rows: Batch,
}

/// The columns' names, with `#` before those of numbers.
const OF_TABLES: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME TABLE_TYPE REMARKS TYPE_CAT TYPE_SCHEM \
    TYPE_NAME SELF_REFERENCING_COL_NAME REF_GENERATION";
const OF_COLUMNS: &str = "TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME #DATA_TYPE TYPE_NAME \
    #COLUMN_SIZE #BUFFER_LENGTH #DECIMAL_DIGITS #NUM_PREC_RADIX #NULLABLE REMARKS COLUMN_DEF \
    #SQL_DATA_TYPE #SQL_DATETIME_SUB #CHAR_OCTET_LENGTH #ORDINAL_POSITION IS_NULLABLE \
    SCOPE_CATALOG SCOPE_SCHEMA SCOPE_TABLE #SOURCE_DATA_TYPE IS_AUTO_INCREMENT";

/// A row's values that are not NULL, by their columns' names.
type Row = Vec<(&'static str, Value)>;

impl Listing {
    pub fn of_tables(tables: &[Table]) -> Self {
        let row = |table: &Table| {
            let kind = if table.is_view() { "VIEW" } else { "TABLE" };
            let mut row = names_of(table);
            row.extend([("TABLE_CAT", Value::string("")), ("TABLE_TYPE", Value::string(kind))]);
            row.extend(
                table.properties.get("comment").map(|text| ("REMARKS", Value::string(text))),
            );
            row
        };
        Self::new(OF_TABLES, tables.iter().map(row).collect())
    }

    pub fn of_columns(tables: &[Table]) -> Self {
        let rows = tables.iter().flat_map(|table| {
            table.all_columns().zip(1..).map(|(column, place)| column_row(table, column, place))
        });
        Self::new(OF_COLUMNS, rows.collect())
    }

    fn new(names: &str, rows: Vec<Row>) -> Self {
        let field = |name: &str| match name.strip_prefix('#') {
            Some(name) => Field::new(name, HiveType::Int),
            None => Field::new(name, HiveType::String),
        };
        let columns: Vec<_> = names.split(' ').map(field).collect();
        let array = |column: &Field| {
            let cells = rows.iter().map(|row| row.iter().find(|(name, _)| *name == column.name));
            Value::all_to_array(cells.map(|cell| cell.map_or(&Value::Null, |c| &c.1)), &column.ty)
        };
        Self { rows: Batch::new(columns.iter().map(array).collect(), rows.len()), columns }
    }
}

fn names_of(table: &Table) -> Row {
    let (database, name) = (&table.name.database, &table.name.table);
    vec![("TABLE_SCHEM", Value::string(database)), ("TABLE_NAME", Value::string(name))]
}

fn column_row(table: &Table, column: &TableColumn, position: i64) -> Row {
    let mut keys = table.constraints.iter().filter(|key| key.kind == ConstraintKind::PrimaryKey);
    let is_nullable = !keys.any(|key| key.columns.contains(&column.name));
    let (code, size, digits) = jdbc_type(&column.ty);
    let spelled = column.ty.to_string();
    let type_name = match spelled.contains('<') {
        true => spelled,
        false => spelled.split('(').next().unwrap_or_default().to_uppercase(),
    };
    let numbers = [
        ("DATA_TYPE", Some(code)),
        ("COLUMN_SIZE", size),
        ("DECIMAL_DIGITS", digits),
        ("NUM_PREC_RADIX", column.ty.is_numeric().then_some(10)),
        ("NULLABLE", Some(is_nullable.into())),
        ("ORDINAL_POSITION", Some(position)),
    ];
    let texts = [
        ("COLUMN_NAME", Some(column.name.as_str())),
        ("TYPE_NAME", Some(&type_name)),
        ("REMARKS", column.comment.as_deref()),
        ("IS_NULLABLE", Some(if is_nullable { "YES" } else { "NO" })),
        ("IS_AUTO_INCREMENT", Some("NO")),
    ];
    let mut row = names_of(table);
    row.extend(numbers.into_iter().filter_map(|(name, n)| Some((name, Value::Int(n?)))));
    row.extend(texts.into_iter().filter_map(|(name, text)| Some((name, Value::string(text?)))));
    row
}

/// Its number in `java.sql.Types`, its size, and its digits after the point.
fn jdbc_type(ty: &HiveType) -> (i64, Option<i64>, Option<i64>) {
    let unbounded = Some(i32::MAX.into());
    match *ty {
        HiveType::Void => (0, None, None),
        HiveType::Boolean => (16, None, Some(0)),
        HiveType::TinyInt => (-6, Some(3), Some(0)),
        HiveType::SmallInt => (5, Some(5), Some(0)),
        HiveType::Int => (4, Some(10), Some(0)),
        HiveType::BigInt => (-5, Some(19), Some(0)),
        HiveType::Float => (6, Some(7), Some(7)),
        HiveType::Double => (8, Some(15), Some(15)),
        HiveType::Decimal { precision, scale } => (3, Some(precision.into()), Some(scale.into())),
        HiveType::String => (12, unbounded, None),
        HiveType::Char(length) => (1, Some(length.into()), None),
        HiveType::Varchar(length) => (12, Some(length.into()), None),
        HiveType::Binary => (-2, unbounded, None),
        HiveType::Date => (91, Some(10), None),
        HiveType::Timestamp => (93, Some(29), Some(9)),
        HiveType::TimestampLocalTz => (1111, Some(31), None),
        HiveType::Array(_) => (2003, None, None),
        HiveType::Map(..) => (2000, None, None),
        HiveType::Struct(_) => (2002, None, None),
        _ => (1111, None, None),
    }
}

/// Whether a name fits one of JDBC's patterns, in which `%` is any text and `_` any character.
pub(crate) fn matcher(pattern: &str) -> impl Fn(&str) -> bool {
    let parts = pattern.split(r"\_").map(|part| regex::escape(part).replace('_', "."));
    let pattern = parts.collect::<Vec<_>>().join("_").replace('%', ".*");
    let pattern = regex::Regex::new(&format!("(?is)^{pattern}$"));
    move |name| pattern.as_ref().is_ok_and(|pattern| pattern.is_match(name))
}
