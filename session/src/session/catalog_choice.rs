//! Which catalog a session uses: that of a warehouse folder, or a Metastore.

use std::path::{Path, PathBuf};

use skep_catalog::{METASTORE_URIS, MetastoreOptions, names};
use skep_types::{Location, Result, Warnings};

use crate::Session;
use crate::mounts::Mounts;
use crate::settings::{METASTORE_FOLDER, WAREHOUSE};

impl Session {
    /// Called between statements. As in Hive, a session may turn to another Metastore.
    pub(super) fn follow_settings(&mut self, warnings: &Warnings) -> Result<()> {
        if self.ephemeral.is_some() && !self.settings().text(&METASTORE_URIS).is_empty() {
            warnings.add(format!("{} has no effect in an ephemeral session", METASTORE_URIS.key));
            self.configuration.set(METASTORE_URIS.key, "", warnings)?;
        }
        if self.metastore == Ok(None) {
            self.pin_warehouse(warnings)?;
        }
        let metastore = MetastoreOptions::of(self.settings());
        if metastore != self.metastore {
            self.state.close();
            self.metastore = metastore;
        }
        Ok(())
    }

    /// Holds the warehouse where it is, once the catalog is open.
    fn pin_warehouse(&mut self, warnings: &Warnings) -> Result<()> {
        let named = self.settings().text(&WAREHOUSE);
        match &self.warehouse {
            None if self.state.is_open() => {
                self.warehouse =
                    Some((named.into(), self.job(String::new(), warnings.clone())?.warehouse));
            }
            Some((pinned, _)) if pinned != named => {
                warnings.add(format!("the warehouse stays at {pinned} until the session ends"));
                self.configuration.set(WAREHOUSE.key, pinned, warnings)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// With a Metastore it holds no tables, only this machine's locks, workspaces and trash.
    pub(super) fn warehouse_folder(&self, mounts: &Mounts) -> Result<Location> {
        let unmounted = |folder: PathBuf| Mounts::default().resolve(&folder.to_string_lossy());
        let addresses = MetastoreOptions::addresses(self.settings().text(&METASTORE_URIS))?;
        if let Some(address) = addresses.iter().min() {
            let parent = match self.settings().text(&METASTORE_FOLDER) {
                "" => default_warehouse().with_file_name("metastores"),
                named => named.into(),
            };
            return unmounted(parent.join(names::escape(&address.replace(':', "_"))));
        }
        match (&self.warehouse, self.settings().text(&WAREHOUSE)) {
            (Some((_, folder)), _) => Ok(folder.clone()),
            (None, named) if named.is_empty() || default_warehouse() == Path::new(named) => {
                unmounted(default_warehouse())
            }
            (None, named) => mounts.resolve(named),
        }
    }
}

pub(super) fn default_warehouse() -> PathBuf {
    dirs::data_dir().unwrap_or_default().join("skep/warehouse")
}
