//! The numbers of TCLIService's fields and constants, as `TCLIService.thrift` has them.

/// A call has one argument, which starts with a handle, and one result, which starts with a status.
pub mod call {
    pub const REQUEST: i16 = 1;
    pub const RESULT: i16 = 0;
    pub const HANDLE: i16 = 1;
    pub const STATUS: i16 = 1;
    /// Of a result that has only one field besides: an operation's handle, a schema or a value.
    pub const ANSWER: i16 = 2;
}

/// Thrift's own exception.
pub mod exception {
    pub const MESSAGE: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const UNKNOWN_METHOD: i32 = 1;
}

/// `TProtocolVersion`, in which V1 is 0.
pub mod version {
    pub const FIRST_COLUMNAR: i64 = 5;
    pub const OF_HIVE_3: i64 = 9;
}

/// `TStatus`.
pub mod status {
    pub const CODE: i16 = 1;
    pub const SQL_STATE: i16 = 3;
    pub const ERROR_CODE: i16 = 4;
    pub const MESSAGE: i16 = 5;
    pub const SUCCESS: i32 = 0;
    pub const ERROR: i32 = 3;
}

/// `TSessionHandle` and `TOperationHandle`, and the `THandleIdentifier` in them.
pub mod handle {
    pub const IDENTIFIER: i16 = 1;
    pub const OPERATION_TYPE: i16 = 2;
    pub const HAS_RESULT: i16 = 3;
    pub const GUID: i16 = 1;
    pub const SECRET: i16 = 2;
    pub const EXECUTE_STATEMENT: i32 = 0;
}

/// `TOpenSessionReq`, and `TOpenSessionResp`.
pub mod open {
    pub const CLIENT_VERSION: i16 = 1;
    pub const USER: i16 = 2;
    pub const PASSWORD: i16 = 3;
    pub const CONFIGURATION: i16 = 4;
    pub const SERVER_VERSION: i16 = 2;
    pub const SESSION: i16 = 3;
}

/// `TGetInfoReq`, `TGetInfoType` and `TGetInfoValue`.
pub mod info {
    pub const TYPE: i16 = 2;
    pub const SERVER_NAME: i64 = 13;
    pub const PRODUCT_NAME: i64 = 17;
    pub const PRODUCT_VERSION: i64 = 18;
    pub const LONGEST_COLUMN_NAME: i64 = 30;
    pub const LONGEST_SCHEMA_NAME: i64 = 32;
    pub const LONGEST_TABLE_NAME: i64 = 35;
    pub const USER_NAME: i64 = 47;
    pub const KEYWORDS: i64 = 10006;
    pub const TEXT: i16 = 1;
    pub const LENGTH: i16 = 6;
}

/// `TExecuteStatementReq`.
pub mod execute {
    pub const STATEMENT: i16 = 2;
    pub const OVERLAY: i16 = 3;
    pub const IS_ASYNCHRONOUS: i16 = 4;
    pub const TIMEOUT: i16 = 5;
}

/// `TGetOperationStatusReq`, and `TGetOperationStatusResp`.
pub mod operation {
    pub const WANTS_PROGRESS: i16 = 2;
    pub const STATE: i16 = 2;
    pub const SQL_STATE: i16 = 3;
    pub const ERROR_CODE: i16 = 4;
    pub const MESSAGE: i16 = 5;
    pub const STARTED: i16 = 7;
    pub const COMPLETED: i16 = 8;
    pub const HAS_RESULT: i16 = 9;
    pub const PROGRESS: i16 = 10;
    /// Hive 4's.
    pub const MODIFIED_ROWS: i16 = 11;
}

/// `TOperationState`.
pub mod state {
    pub const INITIALIZED: i32 = 0;
    pub const RUNNING: i32 = 1;
    pub const FINISHED: i32 = 2;
    pub const CANCELED: i32 = 3;
    pub const ERROR: i32 = 5;
    pub const PENDING: i32 = 7;
    pub const TIMED_OUT: i32 = 8;
}

/// `TProgressUpdateResp`, and `TJobExecutionStatus`.
pub mod progress {
    pub const HEADERS: i16 = 1;
    pub const ROWS: i16 = 2;
    pub const FRACTION: i16 = 3;
    pub const STATUS: i16 = 4;
    pub const FOOTER: i16 = 5;
    pub const STARTED: i16 = 6;
    pub const IN_PROGRESS: i32 = 0;
    pub const COMPLETE: i32 = 1;
    pub const NOT_AVAILABLE: i32 = 2;
}

/// `TGetQueryIdResp`, which has no status.
pub const QUERY_ID: i16 = 1;

/// `TFetchResultsReq`, and `TFetchResultsResp`.
pub mod fetch {
    pub const ORIENTATION: i16 = 2;
    pub const MOST_ROWS: i16 = 3;
    pub const TYPE: i16 = 4;
    pub const HAS_MORE: i16 = 2;
    pub const ROW_SET: i16 = 3;
    pub const NEXT: i64 = 0;
    pub const FIRST: i64 = 4;
    pub const OUTPUT: i16 = 0;
    pub const LOG: i16 = 1;
}

/// `TRowSet`, and the struct of each kind of column.
pub mod row_set {
    pub const OFFSET: i16 = 1;
    pub const ROWS: i16 = 2;
    pub const COLUMNS: i16 = 3;
    pub const VALUES: i16 = 1;
    pub const NULLS: i16 = 2;
}

/// The union `TColumn`.
pub mod column {
    pub const BOOLEAN: i16 = 1;
    pub const BYTE: i16 = 2;
    pub const I16: i16 = 3;
    pub const I32: i16 = 4;
    pub const I64: i16 = 5;
    pub const DOUBLE: i16 = 6;
    pub const STRING: i16 = 7;
    pub const BINARY: i16 = 8;
}

/// `TTableSchema`, and the structs in it from the outside in.
pub mod schema {
    pub const COLUMNS: i16 = 1;
    pub const NAME: i16 = 1;
    pub const TYPE: i16 = 2;
    pub const POSITION: i16 = 3;
    pub const ENTRIES: i16 = 1;
    pub const PRIMITIVE: i16 = 1;
    pub const TYPE_ID: i16 = 1;
    pub const QUALIFIERS: i16 = 2;
    pub const BY_NAME: i16 = 1;
    pub const NUMBER: i16 = 1;
}

/// The requests of the catalog calls.
pub mod pattern {
    pub const SCHEMA: i16 = 3;
    /// Of a table or a function.
    pub const NAME: i16 = 4;
    pub const TABLE_TYPES: i16 = 5;
    pub const COLUMN: i16 = 5;
    pub const FOREIGN_SCHEMA: i16 = 6;
    pub const FOREIGN_TABLE: i16 = 7;
}
