//! The settings that would change an answer or a file, and that skep lacks. A site file may hold
//! them, so setting one succeeds. The statements that it would affect are not supported.

use skep_catalog::{Table, TableKind};
use skep_dag::{Dag, EdgeKind, Input, Sink};
use skep_functions::BuiltIns;
use skep_parser::ast::{self, CreateTable, StatementKind, TableSource};
use skep_parser::{TokenClass, classify};
use skep_types::function::{
    BoundAggregate, BoundScalar, BoundTable, BoundWindow, Call, Definition, FunctionKind,
    Functions, WindowOptions,
};
use skep_types::settings::Settings;
use skep_types::{Error, Result, Storage};

use self::Affected::*;

/// A format is given by a part of its SerDe's or its input format's name.
#[derive(Clone, Copy, PartialEq)]
enum Affected {
    Plans,
    PrintedQueries,
    Descriptions,
    DoubleQuotes,
    NewExternalTablesWithoutLocation,
    NewTablesWithoutFormat,
    TablesLikeFiles,
    Calls(&'static [&'static str]),
    /// Calls that are given a pattern, or a time as text.
    CallsOnText(&'static [&'static str]),
    Reads(&'static str),
    Writes(&'static str),
    /// Also when it is a property of the table.
    Encryption(&'static str),
    TimestampWrites(&'static str),
    BucketedWrites,
}

const DATE_FORMATTERS: &[&str] =
    &["date_format", "from_unixtime", "to_unix_timestamp", "unix_timestamp"];
const CLOCKS: &[&str] = &["current_date", "current_timestamp", "unix_timestamp"];

/// Each key, the values that skep behaves as (a class by its last name), and what any other affects.
#[rustfmt::skip]
const LACKING: &[(&str, &[&str], Affected)] = &[
    ("hive.avro.timestamp.write.legacy.conversion.enabled", &["false"], TimestampWrites("Avro")),
    ("hive.datetime.formatter", &["simple"], CallsOnText(DATE_FORMATTERS)),
    ("hive.ddl.output.format", &["text"], Descriptions),
    ("hive.default.storage.handler.class", &[], NewTablesWithoutFormat),
    ("hive.exec.orc.write.format", &["0.12"], Writes("Orc")),
    ("hive.exec.rcfile.use.explicit.header", &["true"], Writes("RCFile")),
    ("hive.fetch.output.serde", &["DelimitedJSONSerDe"], PrintedQueries),
    ("hive.mapred.partitioner", &["DefaultHivePartitioner"], BucketedWrites),
    ("hive.masking.algo", &["sha256"], Calls(&["mask_hash"])),
    ("hive.metastore.warehouse.external.dir", &[], NewExternalTablesWithoutLocation),
    ("hive.parquet.infer.binary.as", &["binary"], TablesLikeFiles),
    ("hive.parquet.timestamp.write.legacy.conversion.enabled", &["false"], TimestampWrites("Parquet")),
    ("hive.parquet.write.int64.timestamp", &["false"], TimestampWrites("Parquet")),
    ("hive.support.quoted.identifiers", &["column", "none"], DoubleQuotes),
    ("hive.test.currenttimestamp", &[], Calls(CLOCKS)),
    ("hive.test.mode", &["false"], Plans),
    ("mapred.input.pathFilter.class", &[], Reads("")),
    ("mapred.linerecordreader.maxlength", &["2147483647"], Reads("TextInput")),
    ("mapreduce.input.linerecordreader.line.maxlength", &["2147483647"], Reads("TextInput")),
    ("mapreduce.input.pathFilter.class", &[], Reads("")),
    ("metastore.warehouse.external.dir", &[], NewExternalTablesWithoutLocation),
    ("orc.bloom.filter.columns", &[], Writes("Orc")),
    ("orc.encrypt", &[], Encryption("Orc")),
    ("orc.force.positional.evolution.level", &["1"], Reads("Orc")),
    ("orc.write.format", &["0.12"], Writes("Orc")),
    ("parquet.bloom.filter.enabled", &["false"], Writes("Parquet")),
    ("parquet.crypto.factory.class", &[], Encryption("Parquet")),
    ("parquet.encryption.column.keys", &[], Encryption("Parquet")),
    ("parquet.encryption.footer.key", &[], Encryption("Parquet")),
    ("parquet.encryption.uniform.key", &[], Encryption("Parquet")),
    ("parquet.writer.version", &["v1", "PARQUET_1_0"], Writes("Parquet")),
];

/// Fails if a setting that skep lacks `applies` to the statement.
fn refuse(settings: &Settings, applies: impl Fn(Affected) -> bool) -> Result<()> {
    for &(key, usual, affected) in LACKING {
        let Some(value) = settings.get(key).filter(|value| !value.is_empty()) else { continue };
        let class = value.rsplit('.').next().unwrap_or(value);
        let is_usual = |usual: &&str| [value, class].iter().any(|v| v.eq_ignore_ascii_case(usual));
        if !usual.iter().any(is_usual) && applies(affected) {
            return Err(Error::unsupported(format_args!(
                "{key}={value}, which affects {}; to go on without it: RESET -d {key}",
                affected.described()
            )));
        }
    }
    Ok(())
}

/// Whether any may change the values that a query gives. Only its own plan can then tell.
pub(crate) fn affects_rows(settings: &Settings) -> bool {
    refuse(settings, |affected| matches!(affected, Reads(_) | Calls(_) | CallsOnText(_))).is_err()
}

pub(crate) fn check_statement(
    text: &str,
    settings: &Settings,
    statement: &StatementKind,
) -> Result<()> {
    let is_double_quoted = |(class, span): (_, std::ops::Range<_>)| {
        class == TokenClass::String && text[span].starts_with('"')
    };
    refuse(settings, |affected| match affected {
        PrintedQueries => matches!(statement, StatementKind::Query(_)),
        Descriptions => matches!(statement, StatementKind::Show(_) | StatementKind::Describe(_)),
        DoubleQuotes => classify(text).any(is_double_quoted),
        _ => false,
    })
}

pub(crate) fn check_new_table(
    create: &CreateTable,
    table: &Table,
    settings: &Settings,
) -> Result<()> {
    let is_external = table.kind == TableKind::External;
    refuse(settings, |affected| match affected {
        NewExternalTablesWithoutLocation => is_external && create.location.is_none(),
        NewTablesWithoutFormat => create.storage == ast::Storage::default(),
        TablesLikeFiles => matches!(create.source, TableSource::LikeFile { .. }),
        _ => false,
    })
}

fn is(storage: &Storage, format: &str) -> bool {
    storage.serde.contains(format) || storage.input_format.contains(format)
}

pub(crate) fn check_plan(dag: &Dag, settings: &Settings) -> Result<()> {
    let reads = |format| {
        dag.vertices.iter().any(|vertex| match &vertex.input {
            Input::Scan(scan) => scan.partitions.iter().any(|part| is(&part.storage, format)),
            _ => false,
        })
    };
    refuse(settings, |affected| {
        affected == Plans || matches!(affected, Reads(format) if reads(format))
    })?;
    for edge in &dag.edges {
        let EdgeKind::Write(sink) = &edge.kind else { continue };
        let Sink { storage, schema, buckets, .. } = &**sink;
        refuse(settings, |affected| match affected {
            Writes(format) | Encryption(format) => is(storage, format),
            TimestampWrites(format) => {
                is(storage, format) && schema.iter().any(|c| c.ty.to_string().contains("timestamp"))
            }
            BucketedWrites => buckets.is_some(),
            _ => false,
        })?;
        let asks = |&&(key, _, affected): &&(&str, _, _)| {
            matches!(affected, Encryption(format) if is(storage, format))
                && storage.properties.get(key).is_some_and(|value| !value.is_empty())
        };
        if let Some((key, ..)) = LACKING.iter().find(asks) {
            let table = &sink.target;
            return Err(Error::unsupported(format_args!("encrypting {table}, which has {key}")));
        }
    }
    Ok(())
}

/// The rows of a table for the manual.
pub(crate) fn reference_rows() -> impl Iterator<Item = String> {
    LACKING.iter().map(|(key, usual, affected)| {
        let usual = Vec::from_iter(usual.iter().map(|value| format!("`{value}`"))).join(", ");
        format!("| `{key}` | {usual} | {} |\n", affected.described())
    })
}

impl Affected {
    fn described(self) -> String {
        let named = |format| match format {
            "" => "table",
            "RCFile" => "RC",
            "Orc" => "ORC",
            "TextInput" => "text",
            format => format,
        };
        match self {
            Plans => "queries and INSERTs".into(),
            PrintedQueries => "printed rows".into(),
            Descriptions => "SHOW and DESCRIBE".into(),
            DoubleQuotes => "text in double quotes".into(),
            NewExternalTablesWithoutLocation => "new external tables without a LOCATION".into(),
            NewTablesWithoutFormat => "new tables without STORED AS".into(),
            Calls(names) => names.join(", "),
            CallsOnText(names) => format!("patterns and text in {}", names.join(", ")),
            Reads(format) => format!("reading {} files", named(format)),
            Writes(format) => format!("writing {} files", named(format)),
            Encryption(format) => format!("the encryption of {} files", named(format)),
            TimestampWrites(format) => format!("writing timestamps to {} files", named(format)),
            BucketedWrites => "writing buckets".into(),
            TablesLikeFiles => "CREATE TABLE LIKE FILE".into(),
        }
    }
}

/// The built-in functions as the planner sees them, also in views, macros and constants.
pub(crate) struct CheckedFunctions;

impl Functions for CheckedFunctions {
    fn find(&self, name: &str) -> Option<Definition> {
        BuiltIns.find(name)
    }

    fn kind(&self, name: &str) -> Option<FunctionKind> {
        BuiltIns.kind(name)
    }

    fn names(&self) -> Vec<String> {
        BuiltIns.names()
    }

    fn for_class(&self, class: &str) -> Option<String> {
        BuiltIns.for_class(class)
    }

    fn scalar(&self, call: &Call) -> Result<BoundScalar> {
        refuse(&call.context.settings, |affected| match affected {
            Calls(names) => names.contains(&call.name),
            CallsOnText(names) => {
                names.contains(&call.name) && call.args.iter().any(|arg| arg.ty.is_text())
            }
            _ => false,
        })?;
        BuiltIns.scalar(call)
    }

    fn aggregate(&self, call: &Call) -> Result<BoundAggregate> {
        BuiltIns.aggregate(call)
    }

    fn window(&self, call: &Call, options: WindowOptions) -> Result<BoundWindow> {
        BuiltIns.window(call, options)
    }

    fn table(&self, call: &Call) -> Result<BoundTable> {
        BuiltIns.table(call)
    }
}
