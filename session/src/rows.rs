//! Where a statement's rows go.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, StringViewArray, StructArray};
use arrow::datatypes::DataType;
use skep_types::text::decoded;
use skep_types::{Batch, Field, HiveType, QueryContext, Result};

use crate::settings::PAD_DESCRIPTIONS;

/// What the Hive CLI prints for a cell that a line of DESCRIBE or SHOW lacks.
pub(crate) const NO_CELL: &str = " ";

/// Takes a result as it is made. A statement without a result calls neither method.
pub trait RowSink: Send {
    /// Called once, before any rows.
    fn start(&mut self, columns: &[Field], context: &QueryContext) -> Result<()>;

    /// The next rows. An error stops the statement.
    fn rows(&mut self, batch: Batch) -> Result<()>;
}

/// The Arrow type in which a client gets a column.
pub(crate) fn result_type(column: &Field) -> DataType {
    skep_catalog::unspelled(&column.ty).0.arrow_type()
}

/// Decodes the strings at any depth, since Hive's clients too get characters.
fn exported(array: &ArrayRef, ty: &DataType) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    Ok(match ty {
        DataType::Utf8View => Arc::new(decoded(array)),
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let items = exported(list.values(), item.data_type())?;
            Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), items, nulls)?)
        }
        DataType::Struct(fields) if !fields.is_empty() => {
            let members = array.as_struct().columns().iter().zip(fields);
            let members = members.map(|(member, field)| exported(member, field.data_type()));
            Arc::new(StructArray::try_new(fields.clone(), members.collect::<Result<_>>()?, nulls)?)
        }
        _ => array.clone(),
    })
}

/// Rows that the engine has made, as a client gets them.
pub(crate) fn for_client(batch: Batch, columns: &[Field]) -> Result<Batch> {
    let arrays = batch.columns.iter().zip(columns);
    let arrays = arrays.map(|(array, column)| exported(array, &result_type(column)));
    Ok(Batch::new(arrays.collect::<Result<_>>()?, batch.rows))
}

impl dyn RowSink + '_ {
    /// Sends a whole result of STRING columns. The cells that a short row lacks are empty.
    pub(crate) fn send_text<Row: AsRef<[String]>>(
        &mut self,
        names: &[&str],
        rows: &[Row],
        context: &QueryContext,
    ) -> Result<()> {
        let columns: Vec<_> =
            names.iter().map(|name| Field::new(*name, HiveType::String)).collect();
        self.start(&columns, context)?;
        let pads = context.settings.boolean(&PAD_DESCRIPTIONS);
        let array = |index: usize| -> ArrayRef {
            let cells = rows.iter().map(|row| row.as_ref().get(index).map_or("", String::as_str));
            Arc::new(
                cells
                    .map(|cell| (pads || cell != NO_CELL).then_some(cell))
                    .collect::<StringViewArray>(),
            )
        };
        self.rows(Batch::new((0..names.len()).map(array).collect(), rows.len()))
    }

    /// Sends a whole result of one STRING column.
    pub(crate) fn send_lines<Line: Into<String>>(
        &mut self,
        name: &str,
        lines: impl IntoIterator<Item = Line>,
        context: &QueryContext,
    ) -> Result<()> {
        let rows: Vec<_> = lines.into_iter().map(|line| [line.into()]).collect();
        self.send_text(&[name], &rows, context)
    }
}

/// For a statement that is known to give none.
pub(crate) struct NoRows;

impl RowSink for NoRows {
    fn start(&mut self, _: &[Field], _: &QueryContext) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, _: Batch) -> Result<()> {
        Ok(())
    }
}
