//! The numbers of the fields of the Metastore's structs for transactions.

/// `OpenTxnRequest`.
pub mod open_request {
    pub const COUNT: i16 = 1;
    pub const USER: i16 = 2;
    pub const HOST: i16 = 3;
    pub const AGENT: i16 = 4;
}

/// `CommitTxnRequest` and `AbortTxnRequest`.
pub mod end_request {
    pub const TXN: i16 = 1;
    pub const TRUSTS_LOCKS: i16 = 6;
}

/// `HeartbeatRequest`.
pub mod heartbeat {
    pub const TXN: i16 = 2;
}

/// `GetOpenTxnsResponse`. `GetOpenTxnsInfoResponse` lists structs in place of ids.
pub mod open_txns {
    pub const HIGHEST: i16 = 1;
    pub const TXNS: i16 = 2;
    pub const ABORTED_BITS: i16 = 4;
}

/// `TxnInfo`.
pub mod txn_info {
    pub const ID: i16 = 1;
    pub const STATE: i16 = 2;
    pub const USER: i16 = 3;
    pub const HOST: i16 = 4;
    pub const STARTED: i16 = 8;
    pub const LAST_HEARTBEAT: i16 = 9;
}

/// `GetValidWriteIdsRequest`.
pub mod write_ids_request {
    pub const TABLES: i16 = 1;
    pub const TXNS: i16 = 2;
}

/// `TableValidWriteIds`.
pub mod write_ids {
    pub const HIGHEST: i16 = 2;
    pub const INVALID: i16 = 3;
    pub const ABORTED_BITS: i16 = 5;
}

/// `AllocateTableWriteIdsRequest`, and the `TxnToWriteId` that answers it.
pub mod allocation {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const TXNS: i16 = 3;
    pub const WRITE_ID: i16 = 2;
}

/// `AddDynamicPartitions`.
pub mod dynamic_partitions {
    pub const TXN: i16 = 1;
    pub const WRITE_ID: i16 = 2;
    pub const DATABASE: i16 = 3;
    pub const TABLE: i16 = 4;
    pub const NAMES: i16 = 5;
    pub const OPERATION: i16 = 6;
}

/// `ShowCompactResponseElement`.
pub mod compaction {
    pub const DATABASE: i16 = 1;
    pub const TABLE: i16 = 2;
    pub const PARTITION: i16 = 3;
    pub const TYPE: i16 = 4;
    pub const STATE: i16 = 5;
    pub const WORKER: i16 = 6;
    pub const STARTED: i16 = 7;
    pub const ENDED: i16 = 11;
    pub const JOB: i16 = 12;
    pub const ID: i16 = 13;
}

/// `LockType`.
pub mod lock_type {
    pub const SHARED_READ: i32 = 1;
    pub const SHARED_WRITE: i32 = 2;
    pub const EXCLUSIVE: i32 = 3;
    pub const EXCLUSIVE_WRITE: i32 = 4;
}

/// `DataOperationType`.
pub mod operation {
    pub const SELECT: i32 = 1;
    pub const INSERT: i32 = 2;
    pub const UPDATE: i32 = 3;
    pub const NO_TRANSACTION: i32 = 6;
}
