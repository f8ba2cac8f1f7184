//! LOAD DATA: files are moved or copied as they are, unless their rows must be sorted into
//! partitions or buckets.

use std::collections::{BTreeMap, HashSet};

use skep_catalog::{Named, Table, Workspace, listing};
use skep_dag::DataFile;
use skep_parser::ast::{Load, RelationKind};
use skep_planner::bind::settings::MAPRED_MODE;
use skep_store::{canonical, concurrently};
use skep_types::{Error, Location, Result, codes};

use super::publish::{Delivery, Incoming};
use super::{Staged, TableTarget, Target, Write};
use crate::commands::directories::before_wildcards;
use crate::commands::folder_partitions::group_by_folders;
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
            return Err(Error::semantic(message).with_code(codes::LOAD_INTO_STORED_AS_DIR));
        }
        let values = self.leading_values(&table, load)?;
        let (named, files) = self.source_files(load)?;
        let open_keys = &table.partition_keys[values.len()..];
        let is_moved = !load.local && open_keys.is_empty();
        let groups = group_by_folders(&files, open_keys, &named)?;
        let mut parts = Vec::new();
        for (rest, files) in groups.unwrap_or_else(|| [(Vec::new(), files)].into()) {
            let values = [&values[..], &rest].concat();
            let existing = self.written_partition(&table, &values)?;
            let model = existing.as_ref().filter(|_| !load.overwrite);
            let mut target = TableTarget::new(table.clone(), model, values, load.overwrite);
            target.layout.columns = table.columns.clone();
            target.location = existing.map_or(target.location, |existing| existing.location);
            parts.push((target, files));
        }
        let is_ready = |(target, files): &(TableTarget, Vec<DataFile>)| {
            target.dynamic_keys().is_empty() && self.are_buckets(target, files)
        };
        if load.input_format.is_none() && parts.iter().all(is_ready) {
            drop(tables);
            self.load_files(&table, &parts, is_moved.then_some(named))
        } else {
            self.load_rows(load, parts, tables)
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

    /// The files, and the innermost path that holds them all.
    fn source_files(&self, load: &Load) -> Result<(Location, Vec<DataFile>)> {
        if self.job.checking {
            self.job.check_path(&load.path)?;
            return Ok(Default::default());
        }
        let store = &self.job.store;
        let named = self.job.resolve_written(&load.path, load.local)?;
        if load.local && named.is_remote() {
            let message =
                format!("LOAD DATA LOCAL reads this machine's files, and {named} is not one");
            return Err(Error::semantic(message).with_code(codes::ILLEGAL_PATH));
        }
        let files = self.job.listed(&named, |pattern| self.matching_files(pattern, load.local))?;
        if files.is_empty() {
            let hint = match listing::is_hidden(&named) && store.exists(&named)? {
                true => "; Hive reads no file whose name starts with '_' or '.'",
                false => "",
            };
            let message = format!("No files matching path {named}{hint}");
            return Err(Error::semantic(message).with_code(codes::INVALID_PATH));
        }
        Ok((before_wildcards(&named), files))
    }

    /// Without LOCAL they are to be moved away.
    fn matching_files(&self, pattern: &Location, is_local: bool) -> Result<Vec<DataFile>> {
        let (store, mut files) = (&self.job.store, Vec::new());
        for entry in store.glob(pattern)? {
            let status = entry.status()?;
            if status.is_directory {
                if !is_local {
                    self.check_movable(&entry.path)?;
                    self.check_not_precious(&entry.path)?;
                }
                files.extend(listing::data_files(store, &entry.path)?);
            } else if !listing::is_hidden(&entry.path) {
                files.push(status.file(entry.path));
            }
        }
        files.iter().filter(|_| !is_local).try_for_each(|file| self.check_movable(&file.path))?;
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

    /// With `moved_from` the files leave that path, and otherwise they are copied.
    fn load_files(
        &self,
        table: &Table,
        parts: &[(TableTarget, Vec<DataFile>)],
        moved_from: Option<Location>,
    ) -> Result<()> {
        let mut workspace = self.catalog.workspace(self.context);
        let (mut deliveries, mut left) = (BTreeMap::new(), Vec::new());
        for (target, files) in parts {
            let files =
                self.bring(target, files, moved_from.is_some(), (&mut workspace, &mut left))?;
            let delivery = Delivery { target, overwrite: target.overwrite, files };
            deliveries.insert(target.static_values.clone(), delivery);
        }
        let mut commit = self.begin(std::slice::from_ref(&table.name))?;
        moved_from.into_iter().for_each(|named| commit.files.name(named, Named::Source));
        // A temporary table's copy ends with the session.
        left.into_iter().for_each(|original| commit.files.discard(original, !table.temporary));
        self.deliver(&mut commit, deliveries)?;
        commit.finish_with(workspace)
    }

    /// Checks the files, and stages a copy of each that is not to be renamed. `left` gets the
    /// originals that must then go.
    fn bring(
        &self,
        target: &TableTarget,
        files: &[DataFile],
        moves: bool,
        (workspace, left): (&mut Workspace, &mut Vec<Location>),
    ) -> Result<Vec<Incoming>> {
        let format = skep_formats::format(&target.effective_storage(), self.context);
        let directory = self.directory(&target.location)?.unwrap_or_default();
        if !self.job.checking {
            self.check_no_file(&directory)?;
        }
        let (store, format) = (&self.job.store, format.ok().filter(|_| self.flag(&CHECK_FORMAT)));
        let (mut incoming, mut copies) = (Vec::new(), Vec::new());
        for file in files {
            let (mut path, name) = (file.path.clone(), file.path.file_name().unwrap_or_default());
            let folder = canonical(&path.parent().unwrap_or_default());
            let inside = folder.strip_prefix(&canonical(&directory));
            let stays = match &self.job.overlay {
                Some(overlay) if moves && inside.is_none() => overlay.is_foreign(store, &path)?,
                _ => !moves,
            };
            // A link would lead nowhere once moved, so it gives way to a copy of its file.
            let is_link = path.local().is_some_and(|path| path.is_symlink());
            let staged = stays || is_link || !store.is_one(&path, &directory);
            if staged {
                left.extend((!stays).then(|| path.clone()));
                path = workspace.staging(&directory)?.join(name);
            } else if let Some(inside) = inside {
                path = directory.join(inside).join(name);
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
        Ok(incoming)
    }

    /// The files hold the table's columns, and then the partition keys that have no value.
    fn load_rows(
        &self,
        load: &Load,
        parts: Vec<(TableTarget, Vec<DataFile>)>,
        held: StatementTables,
    ) -> Result<()> {
        let mut staged =
            Staged { workspace: self.catalog.workspace(self.context), written: Vec::new() };
        for (target, files) in parts {
            let mut source = generated::source(&target.table, None);
            source.columns = [&target.layout.columns, target.dynamic_keys()].concat();
            if let Some((input_format, serde)) = &load.input_format {
                (source.storage.input_format, source.storage.serde) =
                    (input_format.clone(), serde.clone());
            }
            let (order, tables) = (Vec::from_iter(0..source.columns.len()), self.tables());
            let query = self.select_from(&tables, source, files, &["*".into()])?.query;
            let query = target.fit(query, &order)?;
            let write = Write { query, targets: vec![Target::Table(target)] };
            self.stage_more(&mut staged, write, &tables, &mut |_| Ok(()))?;
        }
        drop(held);
        let mut commit = self.begin(&[self.table_name(&load.table)])?;
        self.publish(&mut commit, &mut staged)?;
        commit.finish_with(staged.workspace)
    }
}
