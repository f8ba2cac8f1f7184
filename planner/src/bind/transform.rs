//! TRANSFORM, MAP and REDUCE: the columns and row formats of a script.

use skep_dag::{Expr, RowFormat, Transform};
use skep_parser::ast;
use skep_types::{Error, HiveType, Result, Storage};

use super::binder::Binder;
use super::settings::LAZY_SIMPLE_SERDE;
use super::state::{OutputColumn, Selection, check_differ};
use super::{bind_type, settings};
use crate::plan::Plan;

/// Like LazySimpleSerDe, but with complex values as JSON.
const DELIMITED_JSON_SERDE: &str = "org.apache.hadoop.hive.serde2.DelimitedJSONSerDe";

impl Binder<'_> {
    pub(super) fn transform(
        &mut self,
        plan: Plan,
        script: &ast::Transform,
        inputs: Vec<Expr>,
    ) -> Result<Selection> {
        check_differ(script.columns.iter().map(|(name, _)| name))?;
        let mut fields = Vec::new();
        for (name, ty) in &script.columns {
            fields.push((name.lower(), ty.as_ref().map_or(Ok(HiveType::String), bind_type)?));
        }
        let mut sent = self.script_storage(script.input_format.as_ref())?;
        let mut received = self.script_storage(script.output_format.as_ref())?;
        if script.input_format.is_none() && sent.serde == LAZY_SIMPLE_SERDE {
            sent.serde = DELIMITED_JSON_SERDE.into();
        }
        if fields.is_empty() {
            fields = ["key", "value"].map(|name| (name.into(), HiveType::String)).into();
            if script.output_format.is_none() {
                let takes_rest = "serialization.last.column.takes.rest";
                received.properties.insert(takes_rest.into(), "true".into());
            }
        }
        let output = |(name, ty): (String, _)| OutputColumn::new(&name, self.fresh(&name, &ty));
        let outputs: Vec<_> = fields.into_iter().map(output).collect();
        let class = |written: &Option<String>, setting| {
            Some(written.as_deref().unwrap_or(self.env.context.settings.text(setting)).to_owned())
        };
        let transform = Transform {
            command: script.script.clone(),
            files: self.env.tables.added_files(),
            inputs,
            input_format: RowFormat {
                storage: sent,
                records: class(&script.record_writer, &settings::SCRIPT_WRITER),
            },
            outputs: outputs.iter().map(|output| output.column.clone()).collect(),
            output_format: RowFormat {
                storage: received,
                records: class(&script.record_reader, &settings::SCRIPT_READER),
            },
        };
        let plan = Plan::Transform(Box::new(plan), Box::new(transform));
        Ok(Selection { plan, outputs, ordered: false })
    }

    /// Fields are split at tabs, unless ROW FORMAT DELIMITED brings a table's defaults.
    fn script_storage(&self, format: Option<&ast::RowFormat>) -> Result<Storage> {
        let mut storage =
            Storage::stored_as("textfile").ok_or_else(|| Error::internal("no text format"))?;
        let mut set = |key: &str, value: Option<&str>| {
            storage.properties.extend(value.map(|value| (key.to_owned(), value.to_owned())));
        };
        if !matches!(format, Some(ast::RowFormat::Delimited(_))) {
            set("serialization.format", Some("9"));
        }
        match format {
            None => storage.serde = self.env.context.settings.text(&settings::SCRIPT_SERDE).into(),
            Some(ast::RowFormat::Serde { class, properties }) => {
                storage.serde.clone_from(class);
                storage.properties.extend(properties.iter().cloned());
            }
            Some(ast::RowFormat::Delimited(delimiters)) => {
                if delimiters.lines.as_deref().is_some_and(|end| end != "\n" && end != "10") {
                    return Err(Error::semantic("LINES TERMINATED BY takes only '\\n'"));
                }
                set("field.delim", delimiters.fields.as_deref());
                set("escape.delim", delimiters.escape.as_deref());
                set("collection.delim", delimiters.collection_items.as_deref());
                set("mapkey.delim", delimiters.map_keys.as_deref());
                set("serialization.null.format", delimiters.null.as_deref());
            }
        }
        Ok(storage)
    }
}
