//! The Metastore's lists of transactions, locks and compactions, as a statement shows them.

use skep_wire::Record;

use super::fields::shown_lock;
use super::locking::ACQUIRED;
use super::txn_fields::{compaction, txn_info};
use crate::txn::reports::{CompactionReport, LockReport, TxnReport};

pub(super) fn read_txn(stored: &Record) -> TxnReport {
    const ABORTED: i64 = 2;
    let number = |field| stored.integer(field).unwrap_or_default();
    TxnReport {
        id: number(txn_info::ID),
        is_aborted: number(txn_info::STATE) == ABORTED,
        started: number(txn_info::STARTED),
        last_heartbeat: number(txn_info::LAST_HEARTBEAT),
        user: stored.text(txn_info::USER),
        host: stored.text(txn_info::HOST),
    }
}

pub(super) fn read_lock(stored: &Record) -> LockReport {
    let number = |field| stored.integer(field).unwrap_or_default();
    let id = |request, part| format!("{}.{}", number(request), number(part));
    LockReport {
        id: id(shown_lock::ID, shown_lock::PART),
        database: stored.text(shown_lock::DATABASE),
        table: stored.optional_text(shown_lock::TABLE),
        partition: stored.optional_text(shown_lock::PARTITION),
        acquired: (number(shown_lock::STATE) == ACQUIRED).then(|| number(shown_lock::ACQUIRED)),
        blocked_by: (number(shown_lock::BLOCKED_BY) > 0)
            .then(|| id(shown_lock::BLOCKED_BY, shown_lock::BLOCKED_BY_PART)),
        kind: member(
            &["SHARED_READ", "SHARED_WRITE", "EXCLUSIVE", "EXCL_WRITE"],
            number(shown_lock::TYPE),
        ),
        txn: stored.integer(shown_lock::TXN).filter(|txn| *txn > 0),
        last_heartbeat: number(shown_lock::LAST_HEARTBEAT),
        user: stored.text(shown_lock::USER),
        host: stored.text(shown_lock::HOST),
        agent: stored.text(shown_lock::AGENT),
    }
}

pub(super) fn read_compaction(stored: &Record) -> CompactionReport {
    let kind = stored.integer(compaction::TYPE).unwrap_or_default();
    CompactionReport {
        id: stored.integer(compaction::ID).unwrap_or_default(),
        database: stored.text(compaction::DATABASE),
        table: stored.text(compaction::TABLE),
        partition: stored.optional_text(compaction::PARTITION),
        kind: member(&["MINOR", "MAJOR", "REBALANCE", "ABORT_TXN_CLEANUP"], kind).into(),
        state: stored.text(compaction::STATE),
        worker: stored.optional_text(compaction::WORKER),
        started: stored.integer(compaction::STARTED),
        ended: stored.integer(compaction::ENDED),
        job: stored.optional_text(compaction::JOB),
    }
}

/// Of one of Thrift's enums, which count from 1.
fn member(members: &[&'static str], number: i64) -> &'static str {
    (1..).zip(members).find(|(own, _)| *own == number).map_or("UNKNOWN", |(_, name)| name)
}
