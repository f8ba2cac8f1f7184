//! What SHOW TRANSACTIONS, SHOW LOCKS and SHOW COMPACTIONS list. Times are milliseconds since 1970.

use serde::{Deserialize, Serialize};

pub struct TxnReport {
    pub id: i64,
    pub is_aborted: bool,
    pub started: i64,
    pub last_heartbeat: i64,
    pub user: String,
    pub host: String,
}

#[derive(Default)]
pub struct LockReport {
    /// The request's number, a dot, and the lock's within that.
    pub id: String,
    pub database: String,
    pub table: Option<String>,
    pub partition: Option<String>,
    /// `None` while it waits.
    pub acquired: Option<i64>,
    pub blocked_by: Option<String>,
    /// Such as `SHARED_READ`.
    pub kind: &'static str,
    pub txn: Option<i64>,
    pub last_heartbeat: i64,
    pub user: String,
    pub host: String,
    pub agent: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CompactionReport {
    pub id: i64,
    pub database: String,
    pub table: String,
    pub partition: Option<String>,
    /// `MAJOR` or `MINOR`.
    pub kind: String,
    /// Such as `succeeded`.
    pub state: String,
    pub worker: Option<String>,
    pub started: Option<i64>,
    pub ended: Option<i64>,
    pub job: Option<String>,
}

pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
