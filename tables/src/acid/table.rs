//! One transactional table, in one statement.

use std::ops::Deref;

use skep_catalog::{Horizon, Table, Transactional};
use skep_types::Result;
use skep_types::settings::Setting;

use super::stack::Stack;
use crate::Site;
use crate::directory::{Directory, of_table};

pub(crate) struct Acid<'a, 't> {
    pub(super) site: Site<'a>,
    pub(super) table: &'t Table,
    pub(super) kind: Transactional,
}

impl<'a, 't> Acid<'a, 't> {
    pub fn new(site: Site<'a>, table: &'t Table, kind: Transactional) -> Self {
        Self { site, table, kind }
    }

    pub(super) fn directories(&self) -> Directory<'a, 't> {
        Directory::new(self.site, self.table)
    }

    /// What a statement with this horizon reads at each location. A check finds nothing.
    pub(super) fn stacks(&self, locations: &[&str], horizon: &Horizon) -> Result<Vec<Stack>> {
        let directories = locations.iter().map(|location| self.directory(location));
        let directories = directories.collect::<Result<Option<Vec<_>>>>()?;
        let Some(directories) = directories else {
            return Ok(locations.iter().map(|_| Stack::default()).collect());
        };
        Stack::list(self.store, &directories, horizon).map_err(|error| of_table(error, self.table))
    }

    /// One of the compactor's settings, which the table may have a value of its own for.
    pub(super) fn threshold(&self, setting: &Setting) -> f64 {
        let own = self.table.properties.get(&format!("compactorthreshold.{}", setting.key));
        let texts = own.map(String::as_str).into_iter();
        let mut texts = texts.chain([self.context.settings.text(setting), setting.default]);
        texts.find_map(|text| text.trim().trim_end_matches('f').parse().ok()).unwrap_or_default()
    }
}

impl<'a> Deref for Acid<'a, '_> {
    type Target = Site<'a>;

    fn deref(&self) -> &Site<'a> {
        &self.site
    }
}
