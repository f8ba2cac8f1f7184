//! Which format a table has. Nothing else asks.

use skep_catalog::Table;

use crate::directory::Directory;
use crate::{Site, TableFormat};

impl<'a> Site<'a> {
    pub fn format<'t>(self, table: &'t Table) -> Box<dyn TableFormat<'a> + 't>
    where
        'a: 't,
    {
        Box::new(Directory::new(self, table))
    }
}
