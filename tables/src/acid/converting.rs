//! Making a plain table transactional. Its files stay, as the rows of write 0.

use std::collections::HashSet;

use skep_catalog::{Horizon, Table, Transactional};
use skep_types::{DataFile, Error, Result};

use super::table::Acid;
use crate::Commit;
use crate::pruning::named_bucket;

/// Hive numbers a converted table's writes from here on.
const SEED: i64 = 10_000_000;

impl Acid<'_, '_> {
    pub(super) fn convert(&self, commit: &mut Commit, former: &Table) -> Result<()> {
        let mut table = self.table.clone();
        if self.kind == Transactional::Full {
            self.number_files(commit)?;
            if former.transactional().is_none() && !self.catalog.commits_apart(&table) {
                table.last_write = Some(SEED);
            }
        }
        commit.put_table(&table);
        Ok(())
    }

    /// Rows' keys go by their files' names, which Hive requires to be of one form.
    fn number_files(&self, commit: &mut Commit) -> Result<()> {
        let table = self.table;
        let partitions =
            if table.is_partitioned() { commit.all_partitions(table)? } else { Vec::new() };
        if let Some(other) = partitions.iter().find(|p| !p.storage.has_serde("OrcSerde")) {
            let (partition, name) = (table.partition_name(&other.values), &table.name);
            return Err(Error::semantic(format!(
                "the partition {partition} of {name} is not stored as ORC, so the table can only \
                 become insert-only"
            )));
        }
        let places = partitions.iter().map(|p| (&p.values[..], &*p.location));
        let places = places.chain((!table.is_partitioned()).then_some((&[][..], &*table.location)));
        let (values, locations): (Vec<_>, Vec<_>) = places.unzip();
        for (stack, values) in self.stacks(&locations, &Horizon::ALL)?.into_iter().zip(values) {
            let mut taken = HashSet::<_>::from_iter(stack.originals.iter().map(|f| f.path.clone()));
            let mut copies = 1..;
            for file in stack.originals.into_iter().filter(|file| !has_hives_name(file)) {
                let bucket = match (&table.bucketing, named_bucket(&file)) {
                    (None, _) => 0,
                    (Some(buckets), Some(bucket)) if bucket < buckets.count => bucket,
                    _ => {
                        let (path, name) = (&file.path, &table.name);
                        return Err(Error::semantic(format!(
                            "{path} is not named for a bucket of {name}; overwrite the table with \
                             its own rows first"
                        )));
                    }
                };
                let named = |copy: u64| stack.directory.join(format!("{bucket:06}_0_copy_{copy}"));
                let free = copies.by_ref().map(named).find(|path| taken.insert(path.clone()));
                commit.release(table, values);
                commit.files.rename(file.path, free.unwrap_or_default());
            }
        }
        Ok(())
    }
}

/// `000001_0` or `000001_0_copy_2`, with a number that a key has room for.
fn has_hives_name(file: &DataFile) -> bool {
    let is_number = |text: &str| text.parse::<u32>().is_ok() && !text.starts_with('+');
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let is_of_form = match Vec::from_iter(name.split('_'))[..] {
        [_, attempt] => is_number(attempt),
        [_, attempt, "copy", copy] => is_number(attempt) && is_number(copy),
        _ => false,
    };
    is_of_form
        && !name.starts_with(['b', '+'])
        && named_bucket(file).is_some_and(|bucket| bucket < skep_dag::events::MOST_BUCKETS)
}
