//! IMPORT: what skep or Hive has exported becomes a table, or further partitions of one.

use std::sync::Arc;

use skep_catalog::{Exported, Partition, Table, TableColumn, TableKind};
use skep_parser::ast::{Ident, Import, ObjectName, RelationKind};
use skep_planner::Tables;
use skep_tables::{Change, Claims, Commit, Placed, TableTarget, Turn};
use skep_types::{Error, Result, codes};

use super::export::ExportFolder;
use crate::commands::alter::partition_exists;
use crate::commands::names::{already_exists, expect_kind};
use crate::commands::transactional::{Wanted, without_transactions};
use crate::commands::{Command, columns};

/// One IMPORT, with all decided about where its rows go.
struct Arrival<'i> {
    import: &'i Import,
    folder: ExportFolder,
    table: Arc<Table>,
    is_new: bool,
    /// At their new locations.
    partitions: Vec<Partition>,
}

impl Arrival<'_> {
    /// Each partition, or with `None` the whole of an unpartitioned table.
    fn parts(&self) -> Vec<Option<&Partition>> {
        let whole = (!self.table.is_partitioned()).then_some(None);
        self.partitions.iter().map(Some).chain(whole).collect()
    }
}

/// Whether the table is to read the exported files where they are.
fn stays_in_place(import: &Import) -> bool {
    import.external && import.location.is_none()
}

impl Command<'_> {
    pub(in crate::commands) fn import(&self, import: &Import) -> Result<()> {
        self.in_turn(&mut |turn| self.import_in(turn, import))
    }

    fn import_in(&self, turn: &mut Turn, import: &Import) -> Result<()> {
        let folder = ExportFolder(self.stored_location(&import.path, false)?);
        let Some(exported) = self.read_export(&folder)? else { return Ok(()) };
        let arrival = self.arrival(import, folder, exported)?;
        self.check_vacant(&arrival)?;
        let (table, parts) = (&arrival.table, arrival.parts());
        let target = |&partition: &Option<&Partition>| {
            let values = partition.map(|partition| partition.values.clone()).unwrap_or_default();
            let target = TableTarget::new(table.clone(), partition, values, false);
            let placed = import.location.as_ref().map_or(Placed::AsUsual, |_| Placed::ByUser);
            TableTarget { new: arrival.is_new, placed, ..target }
        };
        turn.take(&Claims::of([&target(&None)].into_iter(), false))?;
        let targets = Vec::from_iter(parts.iter().filter(|_| !stays_in_place(import)).map(target));
        let (mut workspace, mut load) = (self.site.workspace(), skep_tables::Load::default());
        for (target, partition) in targets.iter().zip(parts) {
            let files = self.site.copies_from(&arrival.folder.rows(table, partition))?;
            self.site.bring(&mut load, (target, &files), &mut workspace, &|_| Ok(()))?;
        }

        let mut commit = turn.begin()?;
        self.add_entries(&mut commit, &arrival)?;
        if let Some(first) = targets.first() {
            let table = self.written_table(&commit, first)?;
            self.change(&mut commit, &table, Change::Load(load))?;
        }
        commit.finish_with(workspace)
    }

    /// `None` in a check, if the export is yet to be made.
    fn read_export(&self, folder: &ExportFolder) -> Result<Option<Exported>> {
        let found = self.job.resolve(&folder.metadata()).and_then(|path| {
            let bytes = self.job.store.read(&path).map_err(|e| e.with_code(codes::INVALID_PATH))?;
            Ok((path, bytes))
        });
        if found.is_err() && self.job.checking {
            self.job.check_path(&folder.0)?;
            self.context.warnings.add(format!("{} holds no export yet to check", folder.0));
            return Ok(None);
        }
        let (path, bytes) = found?;
        Exported::decode(&bytes).map(Some).map_err(|error| error.of("import", &path))
    }

    fn arrival<'i>(
        &self,
        import: &'i Import,
        folder: ExportFolder,
        Exported { table: exported, mut partitions }: Exported,
    ) -> Result<Arrival<'i>> {
        let own = Ident { text: exported.name.table.clone(), quoted: true, span: 0..0 };
        let own = ObjectName { database: None, name: own, span: 0..0 };
        let name = import.table.as_ref().unwrap_or(&own);
        expect_kind(&exported, RelationKind::Table, &own)?;
        if let Some(spec) = &import.partition {
            let wanted = Vec::from_iter(self.full_values(&exported, spec)?.into_iter().map(Some));
            partitions.retain(|partition| self.has_values(&exported, &partition.values, &wanted));
            if partitions.is_empty() {
                let error = Error::semantic(format!("Partition not found in {}", folder.0));
                return Err(error.with_code(codes::INVALID_PARTITION).at(spec.span.clone()));
            }
        }
        let location =
            import.location.as_ref().map(|written| self.location(written)).transpose()?;
        let existing = self.tables().table(&self.table_name(name))?;
        let table = match existing.clone() {
            Some(table) => {
                expect_kind(&table, RelationKind::Table, name)?;
                self.check_changeable(&table).and_then(|()| self.check_manager(&table))?;
                check_compatible(import, &table, &exported, location.as_deref())?;
                table
            }
            None => {
                let mut table = self.imported_table(import, name, exported)?;
                if stays_in_place(import) && !table.is_partitioned() {
                    table.location = self.location(&folder.rows(&table, None))?;
                }
                table.location = location.clone().unwrap_or(table.location);
                Arc::new(table)
            }
        };
        for partition in &mut partitions {
            let usual = self.site.new_partition(&table, partition.values.clone())?;
            partition.location = match &location {
                Some(root) => format!("{root}/{}", table.partition_name(&usual.values)),
                None if import.external => self.location(&folder.rows(&table, Some(&usual)))?,
                None => usual.location,
            };
            partition.created = usual.created;
            partition.properties.extend(usual.properties);
        }
        Ok(Arrival { import, folder, table, is_new: existing.is_none(), partitions })
    }

    /// In its usual place. As in Hive, what was external stays so.
    fn imported_table(
        &self,
        import: &Import,
        name: &ObjectName,
        mut table: Table,
    ) -> Result<Table> {
        if import.external {
            table = Table { kind: TableKind::External, ..without_transactions(&table) };
            table.properties.insert("EXTERNAL".into(), "TRUE".into());
        }
        if stays_in_place(import) {
            // Dropping the table must not take the export with it.
            table.properties.remove("external.table.purge");
        }
        let (full, database) = self.new_name(name)?;
        (table.name, table.owner_kind) = (full, None);
        self.stamp_new(&mut table);
        self.apply_serde(&mut table)?;
        columns::check_table(&table)?;
        table.bucketing.iter().try_for_each(|own| columns::bucket_count(own.count).map(drop))?;
        self.settle_transactions(&mut table, Wanted::AsSettingsSay)?;
        table.location = self.site.default_location(&database, &table)?;
        Ok(table)
    }

    /// IMPORT never replaces rows, nor mixes its own with others.
    fn check_vacant(&self, arrival: &Arrival) -> Result<()> {
        let table = &arrival.table;
        for partition in arrival.parts() {
            if let Some(partition) = partition.filter(|_| !arrival.is_new)
                && let Some(taken) = self.site.equal_partitions(table, &partition.values)?.first()
            {
                return Err(partition_exists(table, &taken.values));
            }
            let location = partition.map_or(&table.location, |partition| &partition.location);
            let has_files = match partition {
                _ if stays_in_place(arrival.import) => false,
                None if !arrival.is_new => self.contents(table, location)?.files() > 0,
                _ => self.site.is_occupied(location)?,
            };
            if has_files {
                let message = format!("cannot import into {}: {location} has files", table.name);
                return Err(Error::semantic(message).with_code(codes::TABLE_DATA_EXISTS));
            }
        }
        Ok(())
    }

    /// Those of the table, and of the partitions that no files are loaded into.
    fn add_entries(&self, commit: &mut Commit, arrival: &Arrival) -> Result<()> {
        let Arrival { import, table, .. } = arrival;
        self.check_vacant(arrival)?;
        if arrival.is_new {
            if let Some(taken) = commit.table(&table.name)? {
                return Err(already_exists(&taken));
            }
            self.check_changeable(table)?;
            let is_placed = import.location.is_some() || import.external && !table.is_partitioned();
            let placed = if is_placed { Placed::ByUser } else { Placed::AsUsual };
            self.change(commit, table, Change::Create(placed))?;
        } else if commit.table(&table.name)?.is_none_or(|now| now.created != table.created) {
            return Err(Error::conflict(format!("{} was dropped meanwhile", table.name)));
        }
        if stays_in_place(import) {
            let added = arrival.partitions.iter().map(|own| (own.clone(), Placed::ByUser));
            self.change(commit, table, Change::AddPartitions(added.collect()))?;
        }
        Ok(())
    }
}

/// Fails unless the table would read the exported files as their own table did.
fn check_compatible(
    import: &Import,
    table: &Table,
    exported: &Table,
    location: Option<&str>,
) -> Result<()> {
    let keys = |table: &Table| Vec::from_iter(table.partition_keys.iter().map(TableColumn::field));
    let buckets = |table: &Table| table.bucketing.clone().map(|b| (b, table.bucketing_version()));
    let is_external = table.kind == TableKind::External;
    let differences = [
        (table.schema() != exported.schema(), "has other columns than the export"),
        (keys(table) != keys(exported), "has other partition keys than the export"),
        (table.storage != exported.storage, "has another format than the export"),
        (buckets(table) != buckets(exported), "has other buckets than the export"),
        (
            import.external && !(is_external && table.is_partitioned()),
            "exists, and IMPORT EXTERNAL can only add partitions to an external table",
        ),
        (
            !table.is_partitioned() && location.is_some_and(|given| given != table.location),
            "has another LOCATION",
        ),
    ];
    differences.iter().find(|(differs, _)| *differs).map_or(Ok(()), |(_, what)| {
        let message = format!("cannot import into {}, which {what}", table.name);
        Err(Error::semantic(message).with_code(codes::INCOMPATIBLE_SCHEMA))
    })
}
