//! The names that the columns of a Parquet, ORC or Avro table once had, which old files still have.

use skep_catalog::Table;
use skep_tables::FORMER_NAMES;
use skep_types::{Error, Result};

use crate::commands::Command;

impl Command<'_> {
    /// `renamed` is the old and the new name of the column that was changed.
    pub(super) fn record_former_names(
        &self,
        table: &mut Table,
        renamed: Option<&(String, String)>,
    ) -> Result<()> {
        if let Some((old, new)) = renamed.filter(|(old, new)| old != new) {
            let earlier = table.properties.remove(&format!("{FORMER_NAMES}{old}"));
            if table.storage.describes_itself() && self.has_files(table)? {
                if old.contains(',') {
                    return Err(Error::unsupported(
                        "renaming a stored column whose name has a comma",
                    ));
                }
                let earlier = earlier.iter().flat_map(|names| names.split(','));
                let names: Vec<_> = earlier.filter(|name| name != new).collect();
                let names = [&[old.as_str()], &names[..]].concat().join(",");
                table.properties.insert(format!("{FORMER_NAMES}{new}"), names);
                check_no_swap(table, new)?;
            }
        }
        let columns = &table.columns;
        table.properties.retain(|key, _| {
            key.strip_prefix(FORMER_NAMES).is_none_or(|name| columns.iter().any(|c| c.name == name))
        });
        Ok(())
    }

    fn has_files(&self, table: &Table) -> Result<bool> {
        if table.is_partitioned() {
            return Ok(!self.catalog.partition_values(table, &[])?.is_empty());
        }
        Ok(self.contents(table, &table.location)?.files() > 0)
    }
}

/// Once columns have taken each other's names, an old file looks just like a new one.
fn check_no_swap(table: &Table, column: &str) -> Result<()> {
    let former = |name: &str| {
        let names = table.properties.get(&format!("{FORMER_NAMES}{name}"));
        names.into_iter().flat_map(|names| names.split(','))
    };
    let mut reached: Vec<_> = former(column).collect();
    let mut next = 0;
    while let Some(&name) = reached.get(next) {
        if name == column {
            return Err(Error::semantic(format!(
                "the files of {} hold another column's values under the name {column}; rewrite \
                 them first, with INSERT OVERWRITE or into a new table",
                table.name
            )));
        }
        let further: Vec<_> = former(name).filter(|name| !reached.contains(name)).collect();
        reached.extend(further);
        next += 1;
    }
    Ok(())
}
