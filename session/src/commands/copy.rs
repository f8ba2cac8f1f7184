//! `COPY (query) TO 'file'`: a query's rows as exactly one file, which appears whole or not at all.

use skep_formats::{distinct_names, export_storage, write_in_order};
use skep_parser::ast;
use skep_planner::PhysicalPlan;
use skep_planner::bind::bind_query;
use skep_store::OutputFile;
use skep_types::cast::cast;
use skep_types::{Access, Batch, Error, Field, HiveType, Location, Result};

use super::{Command, StatementTables};

impl Command<'_> {
    pub(super) fn copy(&self, copy: &ast::CopyTo) -> Result<()> {
        self.context.check_substituted(&copy.path, "a path")?;
        if ["-", "/dev/stdout"].contains(&copy.path.as_str()) {
            let message = "COPY writes a file. To print the rows, run the query with --outputformat=csv2 or jsonfile";
            return Err(Error::semantic(message));
        } else if copy.path.ends_with('/') {
            return Err(Error::semantic(format!(
                "COPY writes one file, and {} names a folder",
                copy.path
            )));
        }
        let path = match self.job.mounts.resolve(&copy.path) {
            Err(_) if self.job.checking => {
                self.job.check_path(&copy.path)?;
                Location::from(std::path::Path::new(&copy.path))
            }
            resolved => resolved?,
        };
        self.context.policy.check_path(&path, Access::Write)?;
        let storage = export_storage(&path, &copy.options)?;
        let format = skep_formats::format(&storage, self.context)?;
        let tables = self.tables();
        let (plan, given) = self.plan_copy(copy, &tables)?;
        if self.job.checking {
            return self.job.run(&plan.dag, &mut |_| Ok(())).map(drop);
        }
        let names = distinct_names(given.iter().map(|field| field.name.as_str()));
        let fields = names
            .into_iter()
            .zip(&given)
            .map(|(name, field)| Field::new(name, storable(&field.ty)));
        let (fields, context) = (Vec::from_iter(fields), self.context);
        let stored = |batch: Batch| {
            let columns = batch.columns.into_iter().zip(given.iter().zip(&fields));
            let columns = columns.map(|(array, (from, to))| match from.ty == to.ty {
                true => Ok(array),
                false => cast(&array, &from.ty, &to.ty, context),
            });
            Ok::<_, Error>(Batch::new(columns.collect::<Result<_>>()?, batch.rows))
        };
        self.site.replace_file(&path, |folder| {
            let staged = folder.join("copy");
            let file = OutputFile::create(&self.job.store, &staged)?.uncached();
            let writer = format.create(file, &fields)?;
            let file = write_in_order(writer, &storage, &fields, context, &mut |write| {
                self.job.run(&plan.dag, &mut |batch| write(stored(batch)?)).map(drop)
            });
            drop(tables);
            file?.close().map(|()| staged)
        })
    }

    /// The rows come as a query's result does, in order. The fields have bare names.
    pub(super) fn plan_copy(
        &self,
        copy: &ast::CopyTo,
        tables: &StatementTables,
    ) -> Result<(PhysicalPlan, Vec<Field>)> {
        let bound = bind_query(&copy.query, self.job.environment(tables))?;
        Ok((self.job.plan(bound.query, vec![None], tables)?, bound.fields))
    }
}

/// No file has the type of a bare NULL.
fn storable(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Void => HiveType::String,
        HiveType::Array(element) => HiveType::array(storable(element)),
        HiveType::Map(key, value) => HiveType::map(storable(key), storable(value)),
        HiveType::Struct(fields) => HiveType::Struct(
            fields.iter().map(|field| Field::new(&field.name, storable(&field.ty))).collect(),
        ),
        ty => ty.clone(),
    }
}
