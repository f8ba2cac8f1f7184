//! The settings that steer optimization and lowering.

use skep_types::settings::{Kind, Setting};

pub const AUTO_CONVERT_JOIN: Setting = Setting::new(
    "hive.auto.convert.join",
    Kind::Boolean,
    "true",
    "Whether a join with a small side becomes a MapJoin without a hint.",
);

pub const SMALL_TABLE_SIZE: Setting = Setting::new(
    "hive.mapjoin.smalltable.filesize",
    Kind::Bytes,
    "25000000",
    "The most bytes that the small side of a MapJoin may have, after filters and projection.",
);

pub const NO_CONDITIONAL_TASK: Setting = Setting::new(
    "hive.auto.convert.join.noconditionaltask",
    Kind::Boolean,
    "true",
    "Whether MapJoins are chosen while planning. If false, each is chosen from the real size.",
);

pub const NO_CONDITIONAL_TASK_SIZE: Setting = Setting::new(
    "hive.auto.convert.join.noconditionaltask.size",
    Kind::Bytes,
    "0",
    "The most memory that the hash tables of one vertex may take together. \
     0 is a quarter of `skep.memory.limit`.",
);

pub const BUCKET_JOIN: Setting = Setting::new(
    "hive.convert.join.bucket.mapjoin.tez",
    Kind::Boolean,
    "true",
    "Whether a shuffle join of tables that are bucketed alike on its keys runs bucket by bucket.",
);

pub const IGNORE_MAPJOIN_HINT: Setting = Setting::new(
    "hive.ignore.mapjoin.hint",
    Kind::Boolean,
    "false",
    "Whether `/*+ MAPJOIN(alias) */` is ignored.",
);

pub const DYNAMIC_PARTITION_PRUNING: Setting = Setting::new(
    "hive.tez.dynamic.partition.pruning",
    Kind::Boolean,
    "true",
    "Whether the keys of a join's hashed side prune the other side's partitions.",
);

pub const PROBE_DECODE: Setting = Setting::new(
    "hive.optimize.scan.probedecode",
    Kind::Boolean,
    "true",
    "Whether a scan tests join keys against the join's hashed side before it decodes other columns.",
);

pub const NO_PARTITION_FILTER: Setting = Setting::new(
    "hive.strict.checks.no.partition.filter",
    Kind::Boolean,
    "false",
    "Whether reading a partitioned table without a filter on a partition key is an error.",
);

pub const VIEW_REWRITING: Setting = Setting::new(
    "hive.materializedview.rewriting",
    Kind::Boolean,
    "true",
    "Whether a query may read a fresh materialized view in place of its tables.",
);

pub const SETTINGS: &[Setting] = &[
    skep_types::shortcuts::RULES,
    skep_types::shortcuts::SWITCHED_OFF,
    AUTO_CONVERT_JOIN,
    SMALL_TABLE_SIZE,
    NO_CONDITIONAL_TASK,
    NO_CONDITIONAL_TASK_SIZE,
    BUCKET_JOIN,
    IGNORE_MAPJOIN_HINT,
    DYNAMIC_PARTITION_PRUNING,
    PROBE_DECODE,
    NO_PARTITION_FILTER,
    VIEW_REWRITING,
];
