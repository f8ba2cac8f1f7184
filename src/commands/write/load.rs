//! LOAD DATA: files are moved or copied as they are, unless their rows must be sorted into
//! partitions or buckets.

use std::collections::{BTreeMap, HashSet};

use skep_catalog::{Table, listing};
use skep_dag::DataFile;
use skep_parser::ast::{Load, RelationKind};
use skep_planner::bind::settings::MAPRED_MODE;
use skep_store::{canonical, concurrently};
use skep_types::{Error, Result};

use super::publish::{Delivery, Incoming};
use super::{TableTarget, Target, Write};
use crate::commands::names::expect_kind;
use crate::commands::settings::{CHECK_FORMAT, STRICT_BUCKETING};
use crate::commands::{Command, StatementTables, generated};

/// Each copy has several requests in flight, and the memory that they take.
const COPIES_AT_ONCE: usize = 8;

impl Command<'_> {
    pub(in crate::commands) fn load(&self, load: &Load) -> Result<()> {
        let tables = self.tables();
        let table = self.read_table(&tables, &load.table)?;
        expect_kind(&table, RelationKind::Table, &load.table)?;
        if table.skew.as_ref().is_some_and(|skew| skew.as_directories) {
            let message = format!("{} is STORED AS DIRECTORIES; fill it with INSERT", table.name);
            return Err(Error::semantic(message).with_code(10198));
        }
        let values = self.leading_values(&table, load)?;
        let complete = values.len() == table.partition_keys.len();
        let existing = self.written_partition(&table, &values)?;
        let model = existing.as_ref().filter(|_| !load.overwrite);
        let mut target = TableTarget::new(table.clone(), model, values, load.overwrite);
        target.layout.columns = table.columns.clone();
        target.location = existing.map_or(target.location, |existing| existing.location);

        let files = self.source_files(load)?;
        if complete && load.input_format.is_none() && self.are_buckets(&target, &files) {
            drop(tables);
            self.load_files(load, &target, files)
        } else {
            self.load_rows(load, target, files, tables)
        }
    }

    fn leading_values(&self, table: &Table, load: &Load) -> Result<Vec<String>> {
        let Some(spec) = &load.partition else { return Ok(Vec::new()) };
        let values = self.spec_values(table, spec)?;
        let leading: Vec<_> = values.iter().map_while(Clone::clone).collect();
        if spec.columns.len() < values.len() || values[leading.len()..].iter().any(Option::is_some)
        {
            self.full_values(table, spec)?;
        }
        Ok(leading)
    }

    fn source_files(&self, load: &Load) -> Result<Vec<DataFile>> {
        if self.job.checking {
            return Ok(Vec::new());
        }
        let (store, mut files) = (&self.job.store, Vec::new());
        let named = self.job.resolve_written(&load.path, load.local)?;
        if load.local && named.is_remote() {
            let message =
                format!("LOAD DATA LOCAL reads this machine's files, and {named} is not one");
            return Err(Error::semantic(message).with_code(10028));
        }
        for entry in store.glob(&named)? {
            let status = entry.status()?;
            if status.is_directory {
                // Without LOCAL its files are moved away.
                if !load.local {
                    self.check_not_precious(&entry.path)?;
                }
                files.extend(listing::data_files(store, &entry.path)?);
            } else if !listing::is_hidden(&entry.path) {
                files.push(status.file(entry.path));
            }
        }
        if files.is_empty() {
            let hint = match listing::is_hidden(&named) && store.exists(&named)? {
                true => "; Hive reads no file whose name starts with '_' or '.'",
                false => "",
            };
            let message = format!("No files matching path {named}{hint}");
            return Err(Error::semantic(message).with_code(10027));
        }
        Ok(files)
    }

    /// Whether the files may be taken as they are named for the target's buckets, if it has any.
    fn are_buckets(&self, target: &TableTarget, files: &[DataFile]) -> bool {
        let Some(bucketing) = &target.layout.bucketing else { return true };
        let strict = match self.context.settings.text(&MAPRED_MODE) {
            "" => self.flag(&STRICT_BUCKETING),
            mode => mode.eq_ignore_ascii_case("strict"),
        };
        let bucket = |file: &DataFile| {
            let (number, attempt) = file.path.file_name()?.to_str()?.split_once('_')?;
            let numbered = attempt.starts_with(|c: char| c.is_ascii_digit());
            number.parse::<u32>().ok().filter(|bucket| numbered && *bucket < bucketing.count)
        };
        !strict && files.iter().filter_map(bucket).collect::<HashSet<_>>().len() == files.len()
    }

    fn load_files(&self, load: &Load, target: &TableTarget, files: Vec<DataFile>) -> Result<()> {
        let format = skep_formats::format(&target.effective_storage(), self.context);
        let directory = self.directory(&target.location)?.unwrap_or_default();
        let mut workspace = self.catalog.workspace(self.context);
        let (store, format) = (&self.job.store, format.ok().filter(|_| self.flag(&CHECK_FORMAT)));
        let (mut incoming, mut copies) = (Vec::new(), Vec::new());
        for file in &files {
            let (mut path, name) = (file.path.clone(), file.path.file_name().unwrap_or_default());
            // A link would lead nowhere once moved, so it gives way to a copy of its file.
            let is_link = path.local().is_some_and(|path| path.is_symlink());
            let staged = load.local || is_link || !store.is_one(&path, &directory);
            if staged {
                path = workspace.staging(&directory)?.join(name);
            } else if let Some(inside) = canonical(&path).strip_prefix(&canonical(&directory)) {
                path = directory.join(inside);
            }
            copies.push((file, staged.then(|| path.clone())));
            incoming.push(Incoming { path, name: name.into(), staged, counts: None });
        }
        let is_remote = directory.is_remote() || files.iter().any(|file| file.path.is_remote());
        for some in copies.chunks(if is_remote { COPIES_AT_ONCE } else { 1 }) {
            self.context.check_cancelled()?;
            concurrently(some, |(file, copy)| {
                format.as_ref().map_or(Ok(()), |format| format.check(file))?;
                copy.as_ref().map_or(Ok(()), |copy| store.copy(file, copy))
            })?;
        }
        let mut commit = self.begin(std::slice::from_ref(&target.table.name))?;
        for (moved, _) in copies.iter().filter(|(_, copy)| copy.is_some() && !load.local) {
            commit.files.discard(moved.path.clone(), true);
        }
        let delivery = Delivery { target, overwrite: load.overwrite, files: incoming };
        self.deliver(&mut commit, BTreeMap::from([(target.static_values.clone(), delivery)]))?;
        commit.finish_with(workspace)
    }

    /// The files hold the table's columns, and then the partition keys that have no value.
    fn load_rows(
        &self,
        load: &Load,
        target: TableTarget,
        files: Vec<DataFile>,
        tables: StatementTables,
    ) -> Result<()> {
        let mut source = generated::source(&target.table, None);
        source.columns = [&target.layout.columns, target.dynamic_keys()].concat();
        if let Some((input_format, serde)) = &load.input_format {
            (source.storage.input_format, source.storage.serde) =
                (input_format.clone(), serde.clone());
        }
        let order: Vec<_> = (0..source.columns.len()).collect();
        let name = source.name.clone();
        let query =
            target.fit(self.select_from(&tables, source, files, &["*".into()])?.query, &order)?;
        let write = Write { query, targets: vec![Target::Table(target)] };
        let mut staged = self.stage(write, tables, &mut |_| Ok(()))?;
        let mut commit = self.begin(&[name])?;
        self.publish(&mut commit, &mut staged)?;
        commit.finish_with(staged.workspace)
    }
}
