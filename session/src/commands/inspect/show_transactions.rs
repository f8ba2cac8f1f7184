//! SHOW TRANSACTIONS, SHOW LOCKS and SHOW COMPACTIONS. As in Hive, the first row holds headings.

use skep_catalog::{CompactionReport, LockReport, TxnReport};
use skep_parser::ast::{Ident, ObjectName, PartitionSpec};
use skep_types::Result;

use crate::RowSink;
use crate::commands::Command;

/// Each column's name, and its heading.
type Columns<const N: usize> = [(&'static str, &'static str); N];

const TRANSACTIONS: Columns<6> = [
    ("txnid", "Transaction ID"),
    ("state", "Transaction State"),
    ("startedtime", "Started Time"),
    ("lastheartbeattime", "Last Heartbeat Time"),
    ("user", "User"),
    ("host", "Hostname"),
];

const LOCKS: Columns<13> = [
    ("lockid", "Lock ID"),
    ("database", "Database"),
    ("table", "Table"),
    ("partition", "Partition"),
    ("lock_state", "State"),
    ("blocked_by", "Blocked By"),
    ("lock_type", "Type"),
    ("transaction_id", "Transaction ID"),
    ("last_heartbeat", "Last Heartbeat"),
    ("acquired_at", "Acquired At"),
    ("user", "User"),
    ("hostname", "Hostname"),
    ("agent_info", "Agent Info"),
];

const COMPACTIONS: Columns<10> = [
    ("compactionid", "CompactionId"),
    ("dbname", "Database"),
    ("tabname", "Table"),
    ("partname", "Partition"),
    ("type", "Type"),
    ("state", "State"),
    ("workerid", "Worker"),
    ("starttime", "Start Time"),
    ("duration", "Duration(ms)"),
    ("hadoopjobid", "HadoopJobId"),
];

fn or(value: Option<impl ToString>, lack: &str) -> String {
    value.map_or(lack.into(), |value| value.to_string())
}

impl Command<'_> {
    pub(super) fn show_transactions(&self, rows: &mut dyn RowSink) -> Result<()> {
        let row = |txn: TxnReport| {
            let state = if txn.is_aborted { "ABORTED" } else { "OPEN" };
            let [id, started, beat] =
                [txn.id, txn.started, txn.last_heartbeat].map(|n| n.to_string());
            [id, state.into(), started, beat, txn.user, txn.host]
        };
        self.send(TRANSACTIONS, self.catalog.transactions(self.context)?.into_iter().map(row), rows)
    }

    /// A lock on a whole table is one on each of its partitions too.
    pub(super) fn show_locks(
        &self,
        database: Option<&Ident>,
        table: Option<&ObjectName>,
        spec: Option<&PartitionSpec>,
        rows: &mut dyn RowSink,
    ) -> Result<()> {
        // Reading the table in the usual way would wait for the very lock that is asked about.
        let found =
            |name| self.catalog.table(&self.table_name(name))?.ok_or_else(|| self.not_found(name));
        let table = table.map(found).transpose()?;
        let database = database.map(|name| self.existing_database(name)).transpose()?;
        let database =
            database.map(|own| own.name).or(table.as_ref().map(|t| t.name.database.clone()));
        let named = |(table, spec)| {
            self.full_values(table, spec).map(|values| table.partition_name(&values))
        };
        let partition = table.as_ref().zip(spec).map(named).transpose()?;
        let is_wanted = |lock: &LockReport| {
            database.as_ref().is_none_or(|name| *name == lock.database)
                && table.as_ref().is_none_or(|own| Some(&own.name.table) == lock.table.as_ref())
                && partition.as_ref().zip(lock.partition.as_ref()).is_none_or(|(a, b)| a == b)
        };
        let row = |lock: LockReport| {
            [
                lock.id,
                lock.database,
                or(lock.table, "NULL"),
                or(lock.partition, "NULL"),
                if lock.acquired.is_some() { "ACQUIRED" } else { "WAITING" }.into(),
                or(lock.blocked_by, "            "),
                lock.kind.into(),
                or(lock.txn, "NULL"),
                lock.last_heartbeat.to_string(),
                or(lock.acquired, "NULL"),
                lock.user,
                lock.host,
                lock.agent,
            ]
        };
        let locks = self.catalog.table_locks(self.context)?;
        self.send(LOCKS, locks.into_iter().filter(is_wanted).map(row), rows)
    }

    pub(super) fn show_compactions(&self, rows: &mut dyn RowSink) -> Result<()> {
        const LACK: &str = " --- ";
        let row = |done: CompactionReport| {
            [
                done.id.to_string(),
                done.database,
                done.table,
                or(done.partition, LACK),
                done.kind,
                done.state,
                or(done.worker, LACK),
                or(done.started, LACK),
                or(done.ended.zip(done.started).map(|(end, start)| end - start), LACK),
                or(done.job, LACK),
            ]
        };
        self.send(COMPACTIONS, self.catalog.compactions(self.context)?.into_iter().map(row), rows)
    }

    fn send<const N: usize>(
        &self,
        columns: Columns<N>,
        listed: impl Iterator<Item = [String; N]>,
        rows: &mut dyn RowSink,
    ) -> Result<()> {
        let all =
            Vec::from_iter([columns.map(|(_, heading)| heading.into())].into_iter().chain(listed));
        rows.send_text(&columns.map(|(name, _)| name), &all, self.context)
    }
}
