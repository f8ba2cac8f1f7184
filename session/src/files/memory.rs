//! A table that the program holds in memory, as the one file `memory://name`.

use skep_catalog::{Table, TableColumn, TableKind, TableName};
use skep_dag::DataFile;
use skep_types::{Location, MemoryTables, QueryContext};

/// `None` unless `pattern` names one. Its file has no identity, so nothing of it is cached.
pub(super) fn find(pattern: &str, context: &QueryContext) -> Option<(Table, DataFile)> {
    let name = pattern.strip_prefix(MemoryTables::SCHEME)?.strip_prefix("://")?;
    let held = context.memory_tables.0.get(name)?;
    let columns = held.fields().iter().map(|field| TableColumn::new(&field.name, field.ty.clone()));
    let storage = skep_formats::memory_storage(name);
    let table = Table::new(TableName::new("", pattern), columns.collect(), storage);
    let path = Location::remote(MemoryTables::SCHEME, name, "");
    let bytes: u64 = (0..held.fields().len()).map(|column| held.bytes(column)).sum();
    // A file without bytes would be taken to have no rows.
    let file = DataFile { path, bytes: bytes.max(1), ..DataFile::default() };
    Some((Table { kind: TableKind::External, ..table }, file))
}
