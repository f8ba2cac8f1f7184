//! The changes that apply to a table and to a partition alike: format, location and buckets.

use skep_catalog::Table;
use skep_parser::ast::{AlterAction, FileFormat};
use skep_types::{Error, Result, Storage, codes};

use crate::commands::locations::is_relative;
use crate::commands::settings::SCHEMA_EVOLUTION;
use crate::commands::{Command, columns, storage};

impl Command<'_> {
    pub(super) fn alter_layout(&self, table: &mut Table, action: &AlterAction) -> Result<()> {
        let old_storage = table.storage.clone();
        match action {
            AlterAction::Touch => {}
            AlterAction::SetLocation(location) if is_relative(location) => {
                let message =
                    format!("SET LOCATION needs an absolute path or a URI, not '{location}'");
                return Err(Error::semantic(message).with_code(codes::BAD_LOCATION_VALUE));
            }
            AlterAction::SetLocation(location) => {
                table.location = self.location(location)?;
                table.statistics = None;
            }
            AlterAction::SetFileFormat(FileFormat::Classes { serde: None, .. }) => {
                return Err(Error::semantic("SET FILEFORMAT INPUTFORMAT also needs a SERDE"));
            }
            AlterAction::SetFileFormat(format) => {
                let properties = old_storage.properties.clone();
                table.storage = Storage { properties, ..self.file_format(format)? };
            }
            AlterAction::SetSerde { class, properties } => {
                table.storage.serde = class.clone();
                table.storage.properties.extend(properties.iter().cloned());
            }
            AlterAction::SetSerdeProperties(pairs) => {
                table.storage.properties.extend(pairs.clone())
            }
            AlterAction::UnsetSerdeProperties(keys) => {
                table.storage.properties.retain(|key, _| !keys.contains(key));
            }
            AlterAction::SetBuckets(buckets) => {
                let declared = |buckets| columns::bucketing(&table.columns, buckets);
                table.bucketing = buckets.as_ref().map(declared).transpose()?;
            }
            AlterAction::SetBucketCount(count) => {
                let message = format!("{} has no buckets; use CLUSTERED BY", table.name);
                let bucketing = table.bucketing.as_mut().ok_or_else(|| Error::semantic(message))?;
                bucketing.count = columns::bucket_count(*count)?;
            }
            AlterAction::NotSorted => table.bucketing.iter_mut().for_each(|b| b.sorted_by.clear()),
            AlterAction::SetSkewedLocations(_) => {
                return Err(Error::unsupported("SET SKEWED LOCATION"));
            }
            AlterAction::UpdateStatistics { column, properties } => {
                self.set_statistics(table, column.as_ref(), properties)?;
            }
            action => self.alter_columns(table, action)?,
        }
        if table.storage != old_storage {
            if storage::is_orc(&old_storage)
                && !storage::is_orc(&table.storage)
                && self.evolves(table)
            {
                let message = match table.transactional() {
                    Some(_) => format!("{} is transactional, so it stays ORC", table.name),
                    None => format!(
                        "{} is ORC, and stays so while {} is on",
                        table.name, SCHEMA_EVOLUTION.key
                    ),
                };
                return Err(Error::semantic(message).with_code(codes::CANNOT_CHANGE_FILEFORMAT));
            }
            self.apply_serde(table)?;
        }
        Ok(())
    }
}
