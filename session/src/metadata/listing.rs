//! A small result that is made row by row.

use skep_types::{Batch, Field, HiveType, Value};

/// A whole result.
#[derive(Default)]
pub struct Listing {
    pub columns: Vec<Field>,
    pub rows: Batch,
}

/// A row's values, by their columns' names. What it lacks is NULL.
pub(super) type Row = Vec<(&'static str, Value)>;

impl Listing {
    /// `columns` are words such as `name` or `size:int`. One without a type is a STRING.
    pub fn new(columns: &str, rows: Vec<Row>) -> Self {
        let columns = fields(columns);
        let array = |column: &Field| {
            let cells = rows.iter().map(|row| row.iter().find(|(name, _)| *name == column.name));
            Value::all_to_array(cells.map(|cell| cell.map_or(&Value::Null, |c| &c.1)), &column.ty)
        };
        Self { rows: Batch::new(columns.iter().map(array).collect(), rows.len()), columns }
    }
}

pub(super) fn fields(columns: &str) -> Vec<Field> {
    columns.split(' ').map(field).collect()
}

fn field(word: &str) -> Field {
    let (name, ty) = word.split_once(':').unwrap_or((word, ""));
    let ty = match ty {
        "boolean" => HiveType::Boolean,
        "tinyint" => HiveType::TinyInt,
        "smallint" => HiveType::SmallInt,
        "int" => HiveType::Int,
        _ => HiveType::String,
    };
    Field::new(name, ty)
}

pub(super) fn texts<const N: usize>(cells: [(&'static str, &str); N]) -> Row {
    cells.map(|(name, text)| (name, Value::string(text))).into()
}

pub(super) fn numbers<const N: usize>(cells: [(&'static str, Option<i64>); N]) -> Row {
    cells.map(|(name, number)| (name, number.map_or(Value::Null, Value::Int))).into()
}
