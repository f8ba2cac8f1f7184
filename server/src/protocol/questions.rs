//! The catalog calls, as the [`Question`]s that a session answers.

use skep_session::Question;
use skep_wire::Record;

use super::fields::pattern::{COLUMN, FOREIGN_SCHEMA, FOREIGN_TABLE, NAME, SCHEMA, TABLE_TYPES};

/// What a method asks, if it is a catalog call, and the `TOperationType` of its handle.
pub fn asked(method: &str, request: &Record) -> Option<(Question, i32)> {
    let pattern = |id| request.optional_text(id).unwrap_or_else(|| "%".into());
    let (schema, name) = (request.text(SCHEMA), pattern(NAME));
    let named = |schema, table| [schema, table].map(|id| request.text(id));
    Some(match method {
        "GetTypeInfo" => (Question::Types, 1),
        "GetCatalogs" => (Question::Catalogs, 2),
        "GetSchemas" => (Question::Schemas { schema }, 3),
        "GetTables" => {
            (Question::Tables { schema, table: name, types: request.texts(TABLE_TYPES) }, 4)
        }
        "GetTableTypes" => (Question::TableTypes, 5),
        "GetColumns" => (Question::Columns { schema, table: name, column: pattern(COLUMN) }, 6),
        "GetFunctions" => (Question::Functions { name }, 7),
        // Hive gives the keys the type of the functions.
        "GetPrimaryKeys" => (Question::PrimaryKey { table: named(SCHEMA, NAME) }, 7),
        "GetCrossReference" => {
            let (parent, child) = (named(SCHEMA, NAME), named(FOREIGN_SCHEMA, FOREIGN_TABLE));
            (Question::ForeignKeys { parent, child }, 7)
        }
        _ => return None,
    })
}
