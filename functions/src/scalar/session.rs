//! Functions of the session and its surroundings.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use skep_types::function::{BoundScalar, Call};
use skep_types::{Error, HiveType, Result, Value};

use super::uuid;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, FAILS, VARIES, scalar};
use crate::kernel::{constant, null_aware, volatile, write_each};
use crate::row_function;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["current_database", "current_schema"],
        "current_database()",
        "The database in use.",
        ("current_database()", "default"),
        |call| fixed_text(call, Value::string(&call.context.database)),
    ),
    scalar(
        &["current_catalog"],
        "current_catalog()",
        "The catalog in use.",
        ("current_catalog()", "hive"),
        |call| fixed_text(call, Value::string("hive")),
    ),
    scalar(
        &["current_user"],
        "current_user()",
        "The user's name.",
        ("current_user()", VARIES),
        |call| fixed_text(call, Value::string(&call.context.user)),
    ),
    scalar(
        &["logged_in_user", "current_authorizer"],
        "logged_in_user()",
        "NULL, as in Hive's command line, where nobody logs in.",
        ("logged_in_user()", "NULL"),
        |call| fixed_text(call, Value::Null),
    ),
    scalar(
        &["version", "buildversion"],
        "version()",
        "The version of Hive whose answers skep gives, and then skep's own.",
        ("split(version(), ' ')[0]", "3.1.3"),
        |call| fixed_text(call, Value::string(concat!("3.1.3 skep-", env!("CARGO_PKG_VERSION")))),
    ),
    scalar(
        &["typeof"],
        "typeof(a)",
        "The name of a's type.",
        ("typeof(1.5)", "decimal(2,1)"),
        |call| {
            call.count(1..=1)?;
            constant(call.types(), Value::string(call.ty(0).to_string()), HiveType::String)
        },
    ),
    scalar(&["uuid"], "uuid()", "A random UUID.", ("length(uuid())", "36"), |call| {
        call.count(0..=0)?;
        null_aware(vec![], HiveType::String, |_, rows| {
            write_each(&[], rows, |_, out| out.extend_from_slice(&uuid::random()))
        })
        .map(volatile)
    }),
    scalar(
        &["in_file"],
        "in_file(text, path)",
        "Whether the text is a line of a local file.",
        ("in_file('a', 'no-such-file')", FAILS),
        in_file,
    ),
    scalar(
        &[
            "current_groups",
            "assert_true_oom",
            "cardinality_violation",
            "deserialize",
            "in_bloom_filter",
            "restrict_information_schema",
            "split_map_privs",
            "sq_count_check",
            "surrogate_key",
            "validate_acid_sort_order",
        ],
        "current_groups()",
        "Not supported: it belongs to Hive's internals.",
        ("current_groups()", FAILS),
        |call| Err(Error::unsupported(format!("{}, which is internal to Hive", call.name))),
    ),
];

fn fixed_text(call: &Call, value: Value) -> Result<BoundScalar> {
    call.count(0..=0)?;
    constant(vec![], value, HiveType::String)
}

fn in_file(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    let path = call.context.host.absolute(&PathBuf::from(call.constant_text(1)?))?;
    call.context.policy.check_path(&path.as_path().into(), skep_types::Access::Read)?;
    let lines = Arc::new(LazyLock::new(move || -> Result<HashSet<String>> {
        let text = std::fs::read_to_string(&path).map_err(|e| Error::file("read", &path, e))?;
        Ok(text.trim_start_matches('\u{feff}').lines().map(String::from).collect())
    }));
    let bound = row_function!(call, |text: &str, _path: &str| -> Result<bool> {
        Ok((**lines).as_ref().map_err(Error::clone)?.contains(text))
    });
    // The file may change, so no result may be kept for a later statement.
    bound.map(|bound: BoundScalar| BoundScalar { volatile: true, ..bound })
}
