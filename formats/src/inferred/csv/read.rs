//! Scans a file: splits each block, and decodes only the columns and rows that are wanted.

use std::sync::Arc;

use arrow::array::new_null_array;
use skep_store::StoredFile;
use skep_types::{Error, Field, Result};

use super::file;
use crate::inferred::scan::{self, Scan};
use crate::inferred::table::Table;
use crate::inferred::values::Misfit;
use crate::read::FileReader;

/// Fails unless the file has the table's columns.
pub fn check(file: &StoredFile, table: &Table) -> Result<()> {
    file::open(file, table)?.0.positions(&table.names, table.options.union).map(drop)
}

pub fn open(scan: Arc<Scan>, file: &StoredFile) -> Result<Box<dyn FileReader>> {
    let table = &scan.table;
    let (mut layout, mut body) = file::open(file, table)?;
    let mut positions = layout.positions(&table.names, table.options.union)?;
    positions.resize(scan.request.schema.len(), None);
    if !table.options.union {
        // A value in an unnamed column that the table lacks must not go unnoticed.
        layout.most = positions.iter().flatten().max().map_or(0, |last| last + 1);
    }
    let decode = move |block: crate::inferred::input::Block| {
        let split = layout.data(&block, &scan.table)?;
        scan.batch(split.rows.len(), &mut |column, selection| {
            let Field { name, ty } = &scan.request.schema[column];
            if ty.is_complex() {
                return Err(Error::unsupported(format_args!("{ty} in CSV")));
            }
            let Some(position) = positions[column] else {
                return Ok(new_null_array(&ty.carrier_type(), selection.count()));
            };
            let texts = match selection.is_all() {
                true => split.column(split.rows.iter().copied(), position, layout.source),
                false => split.column(
                    selection.indices().map(|row| split.rows[row]),
                    position,
                    layout.source,
                ),
            };
            let mut spelling = scan.spelling(column).clone();
            spelling.is_padded =
                scan.table.options.trim.unwrap_or(spelling.is_padded || layout.is_padded);
            let decoded = scan.table.decoder(name).decode(texts, ty, &spelling);
            decoded.map_err(|Misfit { at, problem }| {
                layout.input.fault(block.offset + at as u64, problem)
            })
        })
    };
    Ok(scan::reader(move || body.next(), decode))
}
