//! The settings that change what a statement means, or whether it is allowed.

use skep_types::settings::{Kind, Setting};

pub(super) const LAZY_SIMPLE_SERDE: &str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";

pub const MAPRED_MODE: Setting = Setting::new(
    "hive.mapred.mode",
    Kind::Text,
    "",
    "`strict` turns every `hive.strict.checks` key on, and `nonstrict` turns them all off.",
);

pub const CARTESIAN_PRODUCT: Setting = Setting::new(
    "hive.strict.checks.cartesian.product",
    Kind::Boolean,
    "false",
    "Whether a join without an equality between its sides is an error.",
);

pub const ORDER_BY_NO_LIMIT: Setting = Setting::new(
    "hive.strict.checks.orderby.no.limit",
    Kind::Boolean,
    "false",
    "Whether ORDER BY without LIMIT is an error.",
);

pub const TYPE_SAFETY: Setting = Setting::new(
    "hive.strict.checks.type.safety",
    Kind::Boolean,
    "true",
    "Whether comparing a bigint with a string, which loses digits, is an error.",
);

pub const GROUP_BY_POSITION: Setting = Setting::new(
    "hive.groupby.position.alias",
    Kind::Boolean,
    "false",
    "Whether a number in GROUP BY is a position in the select list, and not a constant.",
);

pub const ORDER_BY_POSITION: Setting = Setting::new(
    "hive.orderby.position.alias",
    Kind::Boolean,
    "true",
    "Whether a number in ORDER BY is a position in the select list, and not a constant.",
);

pub const BOTH_BY_POSITION: Setting = Setting::new(
    "hive.groupby.orderby.position.alias",
    Kind::Boolean,
    "false",
    "Turns on both `hive.groupby.position.alias` and `hive.orderby.position.alias`.",
);

pub const NULLS_LAST: Setting = Setting::new(
    "hive.default.nulls.last",
    Kind::Boolean,
    "false",
    "Whether NULL sorts as the largest value, as in Hive 4, and not as the smallest.",
);

pub const REMOVE_SUBQUERY_ORDER: Setting = Setting::new(
    "hive.remove.orderby.in.subquery",
    Kind::Boolean,
    "true",
    "Whether ORDER BY without LIMIT is dropped from subqueries and views.",
);

pub const QUOTED_IDENTIFIERS: Setting = Setting::new(
    "hive.support.quoted.identifiers",
    Kind::Text,
    "column",
    "With `none`, a name in backticks in a select list is a regular expression for columns.",
);

pub const UNIQUE_COLUMN_NAMES: Setting = Setting::new(
    "hive.resultset.use.unique.column.names",
    Kind::Boolean,
    "true",
    "Whether a header has the table's alias before a column's name.",
);

pub const ALIAS_PREFIX: Setting = Setting::new(
    "hive.autogen.columnalias.prefix.label",
    Kind::Text,
    "_c",
    "What stands before the position in the name of a column that has no alias.",
);

pub const ALIAS_FROM_FUNCTION: Setting = Setting::new(
    "hive.autogen.columnalias.prefix.includefuncname",
    Kind::Boolean,
    "false",
    "Whether a function call without an alias is named after the function and its arguments.",
);

pub const DYNAMIC_PARTITION: Setting = Setting::new(
    "hive.exec.dynamic.partition",
    Kind::Boolean,
    "true",
    "Whether an INSERT may take partition values from its rows.",
);

pub const DYNAMIC_PARTITION_MODE: Setting = Setting::new(
    "hive.exec.dynamic.partition.mode",
    Kind::Text,
    "strict",
    "With `strict`, the PARTITION clause of an INSERT must give at least one key a value.",
);

pub const CHECK_PARTITION_TYPES: Setting = Setting::new(
    "hive.typecheck.on.insert",
    Kind::Boolean,
    "true",
    "Whether a value in a PARTITION clause is converted to its key's type, so that `01` is `1`.",
);

pub const SCRIPT_SERDE: Setting = Setting::new(
    "hive.script.serde",
    Kind::Text,
    LAZY_SIMPLE_SERDE,
    "The SerDe of the rows that a TRANSFORM without ROW FORMAT sends and receives.",
);

pub const SCRIPT_READER: Setting = Setting::new(
    "hive.script.recordreader",
    Kind::Text,
    "org.apache.hadoop.hive.ql.exec.TextRecordReader",
    "What cuts the output of a TRANSFORM without RECORDREADER into rows.",
);

pub const SCRIPT_WRITER: Setting = Setting::new(
    "hive.script.recordwriter",
    Kind::Text,
    "org.apache.hadoop.hive.ql.exec.TextRecordWriter",
    "What sends rows to a TRANSFORM without RECORDWRITER. No other is supported.",
);

pub const CARDINALITY_CHECK: Setting = Setting::new(
    "hive.merge.cardinality.check",
    Kind::Boolean,
    "true",
    "Whether MERGE fails if two source rows match one row. If not, each makes a new version of it.",
);

pub const ENFORCE_CONSTRAINTS: Setting = Setting::new(
    "hive.constraint.notnull.enforce",
    Kind::Boolean,
    "true",
    "Whether INSERT, UPDATE and MERGE enforce NOT NULL and CHECK constraints.",
);

pub const STRICT_TIMESTAMPS: Setting = Setting::new(
    "hive.strict.timestamp.conversion",
    Kind::Boolean,
    "false",
    "Whether a cast between a number and a date or a timestamp is an error, as in Hive 4.",
);

pub const SAMPLE_SEED: Setting = Setting::new(
    "hive.sample.seednumber",
    Kind::Integer,
    "0",
    "Another number has TABLESAMPLE with a percentage or a size pick other rows.",
);

pub const COST_BASED: Setting = Setting::new(
    "hive.cbo.enable",
    Kind::Boolean,
    "true",
    "Whether `avg` of a decimal with a fraction has the type of `sum / count`, as Hive's \
     cost-based optimizer gives it, instead of four more places. It changes no plan.",
);

pub const FETCH_CONVERSION: Setting = Setting::new(
    "hive.fetch.task.conversion",
    Kind::Text,
    "more",
    "With `none`, the names of struct members are always printed in lower case, as in Hive.",
);

pub const SETTINGS: &[Setting] = &[
    COST_BASED,
    FETCH_CONVERSION,
    MAPRED_MODE,
    CARTESIAN_PRODUCT,
    ORDER_BY_NO_LIMIT,
    TYPE_SAFETY,
    GROUP_BY_POSITION,
    ORDER_BY_POSITION,
    BOTH_BY_POSITION,
    NULLS_LAST,
    REMOVE_SUBQUERY_ORDER,
    QUOTED_IDENTIFIERS,
    UNIQUE_COLUMN_NAMES,
    ALIAS_PREFIX,
    ALIAS_FROM_FUNCTION,
    DYNAMIC_PARTITION,
    DYNAMIC_PARTITION_MODE,
    CHECK_PARTITION_TYPES,
    SCRIPT_SERDE,
    SAMPLE_SEED,
    SCRIPT_READER,
    SCRIPT_WRITER,
    ENFORCE_CONSTRAINTS,
    CARDINALITY_CHECK,
    STRICT_TIMESTAMPS,
];
