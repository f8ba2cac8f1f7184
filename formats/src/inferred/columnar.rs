//! Parquet, ORC and Avro files, which say what their columns are.

use skep_store::StoredFile;
use skep_types::{Error, Field, Result, Storage};

use super::kind::Kind;
use crate::file_options::FileOptions;
use crate::merged_columns::merged_columns;
use crate::{avro, orc, parquet};

pub fn infer(
    kind: Kind,
    files: &[StoredFile],
    options: &FileOptions,
) -> Result<(Vec<Field>, Storage)> {
    let plain =
        |name: &str| Storage::stored_as(name).ok_or_else(|| Error::internal("no such format"));
    let (name, prefix, mut storage, columns): (_, _, _, fn(&StoredFile) -> _) = match kind {
        Kind::Orc => ("ORC", "orc.", plain("orc")?, orc::file_columns),
        Kind::Avro => ("Avro", "avro.", plain("avro")?, avro::file_columns),
        _ => ("Parquet", "parquet.", parquet::exact_storage()?, parquet::file_columns),
    };
    options.check_apply(&["types", "union", prefix], name)?;
    storage.properties.extend(options.properties());
    let fields = merged_columns(files, columns, options, &mut storage)?;
    options.check_typed_columns(&Vec::from_iter(fields.iter().map(|field| field.name.clone())))?;
    Ok((fields, storage))
}
