//! CREATE and DROP, of everything but the body of a table.

use super::Parser;
use crate::ast::{CreateDatabase, CreateFunction, CreateMacro, CreateView, Ident, Materialization};
use crate::ast::{RelationKind, ResourceKind, StatementKind};
use crate::error::Result;

pub(super) const RELATIONS: &[(&str, RelationKind)] = &[
    ("TABLE", RelationKind::Table),
    ("VIEW", RelationKind::View),
    ("MATERIALIZED VIEW", RelationKind::MaterializedView),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum ViewKind {
    Plain,
    Temporary,
    Materialized,
}

impl Parser<'_> {
    pub(super) fn eat_database(&mut self) -> bool {
        self.eat("DATABASE") || self.eat_quietly("SCHEMA")
    }

    /// `[RESTRICT | CASCADE]`.
    pub(super) fn cascade(&mut self) -> bool {
        !self.eat("RESTRICT") && self.eat("CASCADE")
    }

    pub(super) fn create(&mut self) -> Result<StatementKind> {
        if self.eat_database() {
            return self.create_database();
        }
        let views = [
            ("VIEW", (false, ViewKind::Plain)),
            ("OR REPLACE VIEW", (true, ViewKind::Plain)),
            ("TEMPORARY VIEW", (false, ViewKind::Temporary)),
            ("OR REPLACE TEMPORARY VIEW", (true, ViewKind::Temporary)),
            ("TEMP VIEW", (false, ViewKind::Temporary)),
            ("OR REPLACE TEMP VIEW", (true, ViewKind::Temporary)),
            ("MATERIALIZED VIEW", (false, ViewKind::Materialized)),
        ];
        if let Some((or_replace, kind)) = self.choose(&views) {
            return self.create_view(or_replace, kind);
        }
        let temporary = self.eat("TEMPORARY");
        if self.eat("FUNCTION") {
            self.create_function(temporary)
        } else if temporary && self.eat("MACRO") {
            self.create_macro()
        } else {
            self.create_table(temporary)
        }
    }

    fn create_database(&mut self) -> Result<StatementKind> {
        Ok(StatementKind::CreateDatabase(Box::new(CreateDatabase {
            if_not_exists: self.eat("IF NOT EXISTS"),
            name: self.ident()?,
            comment: self.comment()?,
            location: self.location()?,
            managed_location: self.after("MANAGEDLOCATION", Self::string)?,
            properties: self.optional_properties("WITH DBPROPERTIES")?,
        })))
    }

    fn create_view(&mut self, or_replace: bool, kind: ViewKind) -> Result<StatementKind> {
        let is_materialized = kind == ViewKind::Materialized;
        let start = self.start();
        let if_not_exists = self.eat("IF NOT EXISTS");
        if or_replace && if_not_exists {
            return Err(
                self.error_from(start, "a view cannot have both OR REPLACE and IF NOT EXISTS")
            );
        }
        let name = self.object_name()?;
        let rewrite = is_materialized && !self.eat("DISABLE REWRITE");
        let columns = match !is_materialized && self.at("(") {
            true => self.parenthesized_list(|parser| Ok((parser.ident()?, parser.comment()?)))?,
            false => Vec::new(),
        };
        let comment = self.comment()?;
        let partitioned_on = self.columns_after("PARTITIONED ON")?;
        let materialized = is_materialized.then(|| self.materialization(rewrite)).transpose()?;
        let properties = self.optional_properties("TBLPROPERTIES")?;
        self.expect("AS")?;
        let query = self.sourced(Self::query)?;
        let view = CreateView {
            name,
            or_replace,
            temporary: kind == ViewKind::Temporary,
            if_not_exists,
            columns,
            comment,
            partitioned_on,
            properties,
            materialized,
            query,
        };
        Ok(StatementKind::CreateView(Box::new(view)))
    }

    fn materialization(&mut self, rewrite: bool) -> Result<Materialization> {
        let (distributed_on, sorted_on) = match self.after("CLUSTERED ON", Self::ident_list)? {
            Some(columns) => (columns.clone(), columns),
            None => (self.columns_after("DISTRIBUTED ON")?, self.columns_after("SORTED ON")?),
        };
        Ok(Materialization {
            rewrite,
            distributed_on,
            sorted_on,
            storage: self.storage()?,
            location: self.location()?,
        })
    }

    pub(super) fn columns_after(&mut self, phrase: &'static str) -> Result<Vec<Ident>> {
        Ok(self.after(phrase, Self::ident_list)?.unwrap_or_default())
    }

    fn create_function(&mut self, temporary: bool) -> Result<StatementKind> {
        let (name, class) = (self.object_name()?, self.string_after("AS")?);
        let kinds = [
            ("JAR", ResourceKind::Jar),
            ("FILE", ResourceKind::File),
            ("ARCHIVE", ResourceKind::Archive),
        ];
        let resource = |parser: &mut Self| Ok((parser.expect_one(&kinds)?, parser.string()?));
        let resources = self.after("USING", |parser| parser.list(resource))?.unwrap_or_default();
        Ok(StatementKind::CreateFunction(Box::new(CreateFunction {
            name,
            temporary,
            class,
            resources,
        })))
    }

    fn create_macro(&mut self) -> Result<StatementKind> {
        Ok(StatementKind::CreateMacro(Box::new(CreateMacro {
            name: self.ident()?,
            parameters: if self.eat_quietly("( )") {
                Vec::new()
            } else {
                self.parenthesized_list(Self::column_def)?
            },
            body: self.sourced(Self::expr)?,
        })))
    }

    pub(super) fn drop(&mut self) -> Result<StatementKind> {
        if let Some(kind) = self.choose(RELATIONS) {
            let (if_exists, name) = (self.eat("IF EXISTS"), self.object_name()?);
            let purge = kind == RelationKind::Table && self.eat("PURGE");
            return Ok(StatementKind::Drop { kind, name, if_exists, purge });
        }
        if self.eat_database() {
            let if_exists = self.eat("IF EXISTS");
            return Ok(StatementKind::DropDatabase {
                if_exists,
                name: self.ident()?,
                cascade: self.cascade(),
            });
        }
        if self.eat("TEMPORARY MACRO") {
            return Ok(StatementKind::DropMacro {
                if_exists: self.eat("IF EXISTS"),
                name: self.ident()?,
            });
        }
        let temporary = self.expect_one(&[("FUNCTION", false), ("TEMPORARY FUNCTION", true)])?;
        Ok(StatementKind::DropFunction {
            temporary,
            if_exists: self.eat("IF EXISTS"),
            name: self.object_name()?,
        })
    }
}
