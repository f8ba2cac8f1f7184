//! UNDROP and RESTORE.

use super::Parser;
use crate::ast::{ObjectName, Recover, Recovered, StatementKind};
use crate::error::Result;

impl Parser<'_> {
    pub(super) fn undrop(&mut self) -> Result<StatementKind> {
        if self.eat_database() {
            let name = self.ident()?;
            return self.recover(Recovered::Database(name));
        }
        self.expect_one(&[("TABLE", ()), ("VIEW", ())])?;
        let name = self.object_name()?;
        match self.at("PARTITION") {
            true => self.undrop_partition(name),
            false => self.recover(Recovered::Table(name)),
        }
    }

    pub(super) fn undrop_partition(&mut self, table: ObjectName) -> Result<StatementKind> {
        let spec = self.partition_spec()?;
        self.recover(Recovered::Partitions(table, spec))
    }

    pub(super) fn restore(&mut self) -> Result<StatementKind> {
        self.expect("TABLE")?;
        let what = Recovered::Rows(self.object_name()?, self.optional_partition_spec()?);
        self.recover(what)
    }

    fn recover(&mut self, what: Recovered) -> Result<StatementKind> {
        let from = self.after("FROM", Self::string)?;
        Ok(StatementKind::Recover(Box::new(Recover { what, from })))
    }
}
