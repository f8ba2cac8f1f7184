//! EXPORT and IMPORT.

use super::Parser;
use crate::ast::{Export, Import, StatementKind};
use crate::error::Result;

impl Parser<'_> {
    pub(super) fn export(&mut self) -> Result<StatementKind> {
        self.expect("TABLE")?;
        let (table, partition) = (self.object_name()?, self.optional_partition_spec()?);
        let path = self.string_after("TO")?;
        if self.at("FOR REPLICATION") || self.at("FOR METADATA") {
            return Ok(self.unsupported("EXPORT ... FOR REPLICATION".into()));
        }
        Ok(StatementKind::Export(Box::new(Export { table, partition, path })))
    }

    pub(super) fn import(&mut self) -> Result<StatementKind> {
        let external = self.eat("EXTERNAL TABLE");
        let (mut table, mut partition) = (None, None);
        if external || self.eat("TABLE") {
            (table, partition) = (Some(self.object_name()?), self.optional_partition_spec()?);
        }
        let path = self.string_after("FROM")?;
        let location = self.after("LOCATION", Self::string)?;
        Ok(StatementKind::Import(Box::new(Import { external, table, partition, path, location })))
    }
}
