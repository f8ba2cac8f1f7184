//! The numbers of the fields of the Metastore's structs, as `hive_metastore.thrift` has them.
//!
//! Those of the storage descriptor are in `descriptor`, and those of constraints in `constraints`.

/// What any method returns. Its other fields are the exceptions that it declares.
pub mod reply {
    pub const RESULT: i16 = 0;
}

/// The field of a reply that says that the object which was asked for does not exist.
pub mod missing {
    pub const DATABASE: i16 = 1;
    pub const FUNCTION: i16 = 2;
    pub const TABLE: i16 = 2;
}

/// Thrift's own exception, and the message of any of the Metastore's.
pub mod exception {
    pub const MESSAGE: i16 = 1;
    pub const TYPE: i16 = 2;
}

/// `Database`.
pub mod database {
    pub const NAME: i16 = 1;
    pub const COMMENT: i16 = 2;
    pub const LOCATION: i16 = 3;
    pub const PARAMETERS: i16 = 4;
    pub const OWNER: i16 = 6;
    pub const OWNER_KIND: i16 = 7;
    pub const MANAGED_LOCATION: i16 = 10;
}

/// `GetDatabaseRequest`.
pub mod database_request {
    pub const NAME: i16 = 1;
    pub const CATALOG: i16 = 2;
}

/// `CreateTableRequest`.
pub mod create_request {
    pub const TABLE: i16 = 1;
    pub const CONSTRAINTS: std::ops::RangeInclusive<i16> = 3..=8;
    pub const CAPABILITIES: i16 = 9;
    pub const CLIENT: i16 = 10;
}

/// `Function`.
pub mod function {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const CLASS: i16 = 3;
    pub const OWNER: i16 = 4;
    pub const OWNER_KIND: i16 = 5;
    pub const CREATED: i16 = 6;
    pub const TYPE: i16 = 7;
    pub const RESOURCES: i16 = 8;
}

/// `ResourceUri`.
pub mod resource {
    pub const TYPE: i16 = 1;
    pub const URI: i16 = 2;
}

/// `Table`.
pub mod table {
    pub const NAME: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const OWNER: i16 = 3;
    pub const CREATED: i16 = 4;
    pub const DESCRIPTOR: i16 = 7;
    pub const KEYS: i16 = 8;
    pub const PARAMETERS: i16 = 9;
    pub const ORIGINAL_TEXT: i16 = 10;
    pub const EXPANDED_TEXT: i16 = 11;
    pub const TYPE: i16 = 12;
    pub const REWRITES: i16 = 15;
    pub const CREATION: i16 = 16;
    pub const CATALOG: i16 = 17;
    pub const OWNER_KIND: i16 = 18;
}

/// `CreationMetadata`.
pub mod creation {
    pub const CATALOG: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const SOURCES: i16 = 4;
    pub const WRITE_IDS: i16 = 5;
    pub const TIME: i16 = 6;
}

/// `TableMeta`.
pub mod table_meta {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
}

/// `Partition`.
pub mod partition {
    pub const VALUES: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const CREATED: i16 = 4;
    pub const DESCRIPTOR: i16 = 6;
    pub const PARAMETERS: i16 = 7;
}

/// `FieldSchema`.
pub mod field_schema {
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const COMMENT: i16 = 3;
}

/// `SerDeInfo`.
pub mod serde_info {
    pub const CLASS: i16 = 2;
    pub const PARAMETERS: i16 = 3;
}

/// `Order`.
pub mod order {
    pub const COLUMN: i16 = 1;
    pub const ASCENDING: i16 = 2;
}

/// `SkewedInfo`.
pub mod skew {
    pub const COLUMNS: i16 = 1;
    pub const VALUES: i16 = 2;
    pub const DIRECTORIES: i16 = 3;
}

/// `EnvironmentContext`.
pub mod environment {
    pub const PROPERTIES: i16 = 1;
}

/// `ClientCapabilities`.
pub mod capabilities {
    pub const VALUES: i16 = 1;
}

/// `GetTableRequest`.
pub mod table_request {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const CAPABILITIES: i16 = 3;
}

/// `GetTablesRequest`.
pub mod tables_request {
    pub const DATABASE: i16 = 1;
    pub const TABLES: i16 = 2;
    pub const CAPABILITIES: i16 = 3;
}

/// The structs that only wrap an answer: a table, or tables, constraints, statistics or locks.
pub mod response {
    pub const CONTENT: i16 = 1;
}

/// `AddPartitionsRequest`.
pub mod add_partitions {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const PARTITIONS: i16 = 3;
    pub const IF_NOT_EXISTS: i16 = 4;
    pub const NEED_RESULT: i16 = 5;
}

/// `DropPartitionsRequest`.
pub mod drop_partitions {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const PARTITIONS: i16 = 3;
    pub const DELETE_DATA: i16 = 4;
    pub const IF_EXISTS: i16 = 5;
    pub const NEED_RESULT: i16 = 8;
}

/// `RequestPartsSpec`.
pub mod partitions_spec {
    pub const NAMES: i16 = 1;
}

/// `TableStatsRequest` and `PartitionsStatsRequest`.
pub mod statistics_request {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const COLUMNS: i16 = 3;
    pub const PARTITIONS: i16 = 4;
}

/// `SetPartitionsStatsRequest`.
pub mod set_statistics {
    pub const LISTS: i16 = 1;
    pub const MERGE: i16 = 2;
}

/// `ColumnStatistics`.
pub mod statistics_list {
    pub const SUBJECT: i16 = 1;
    pub const COLUMNS: i16 = 2;
}

/// `ColumnStatisticsDesc`.
pub mod statistics_subject {
    pub const IS_TABLE: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const PARTITION: i16 = 4;
    pub const ANALYZED: i16 = 5;
}

/// `ColumnStatisticsObj`.
pub mod column_statistics {
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const DATA: i16 = 3;
}

/// The members of `ColumnStatisticsData`, whose first two fields go by the column's type.
pub mod column_data {
    pub const LOW: i16 = 1;
    pub const HIGH: i16 = 2;
    pub const NULLS: i16 = 3;
    pub const DISTINCT: i16 = 4;
}

/// `BooleanColumnStatsData`.
pub mod boolean_data {
    pub const TRUES: i16 = 1;
    pub const FALSES: i16 = 2;
}

/// `StringColumnStatsData` and `BinaryColumnStatsData`.
pub mod sized_data {
    pub const MAX_LENGTH: i16 = 1;
    pub const AVERAGE_LENGTH: i16 = 2;
}

/// `Date`.
pub mod date {
    pub const DAYS: i16 = 1;
}

/// `Decimal`.
pub mod decimal {
    pub const UNSCALED: i16 = 1;
    pub const SCALE: i16 = 3;
}

/// `PrimaryKeysRequest`.
pub mod primary_keys_request {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
}

/// `ForeignKeysRequest`.
pub mod foreign_keys_request {
    pub const PARENT_DATABASE: i16 = 1;
    pub const PARENT_TABLE: i16 = 2;
    pub const DATABASE: i16 = 3;
    pub const TABLE: i16 = 4;
}

/// The request for any other kind of constraint.
pub mod constraints_request {
    pub const CATALOG: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
}

/// The request to add any kind of constraint.
pub mod add_constraint {
    pub const ROWS: i16 = 1;
}

/// `DropConstraintRequest`.
pub mod drop_constraint {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const NAME: i16 = 3;
}

/// What `SQLForeignKey` has beyond the other constraints.
pub mod foreign_key {
    pub const PARENT_DATABASE: i16 = 1;
    pub const PARENT_TABLE: i16 = 2;
    pub const PARENT_COLUMN: i16 = 3;
}

/// `LockRequest`.
pub mod lock_request {
    pub const COMPONENTS: i16 = 1;
    pub const TXN: i16 = 2;
    pub const USER: i16 = 3;
    pub const HOST: i16 = 4;
    pub const AGENT: i16 = 5;
}

/// `LockComponent`.
pub mod lock_component {
    pub const TYPE: i16 = 1;
    pub const LEVEL: i16 = 2;
    pub const DATABASE: i16 = 3;
    pub const TABLE: i16 = 4;
    pub const OPERATION: i16 = 6;
    pub const IS_TRANSACTIONAL: i16 = 7;
    pub const IS_DYNAMIC: i16 = 8;
}

/// `LockResponse`. The requests to check, renew and release a lock have its `ID`.
pub mod lock {
    pub const ID: i16 = 1;
    pub const STATE: i16 = 2;
}

/// `ShowLocksRequest`.
pub mod show_locks {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
}

/// `ShowLocksResponseElement`.
pub mod shown_lock {
    pub const ID: i16 = 1;
    pub const DATABASE: i16 = 2;
    pub const TABLE: i16 = 3;
    pub const PARTITION: i16 = 4;
    pub const STATE: i16 = 5;
    pub const TYPE: i16 = 6;
    pub const TXN: i16 = 7;
    pub const LAST_HEARTBEAT: i16 = 8;
    pub const ACQUIRED: i16 = 9;
    pub const USER: i16 = 10;
    pub const HOST: i16 = 11;
    pub const AGENT: i16 = 13;
    pub const BLOCKED_BY: i16 = 14;
    pub const BLOCKED_BY_PART: i16 = 15;
    pub const PART: i16 = 16;
}
