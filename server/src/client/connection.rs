//! A session on a server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use skep_session::Question;
use skep_types::{Batch, Field, Properties};
use skep_wire::{Record, record};
use tokio::runtime::{Builder, Runtime};

use super::channel::{Channel, Endpoint, Wire};
use crate::protocol::fault::Fault;
use crate::protocol::fields::{
    call, execute, fetch, handle, info, open, operation, pattern, state, version,
};
use crate::protocol::{row_set, schema};

type Result<T> = std::result::Result<T, Fault>;

const FETCHED_ROWS: i64 = 10_000;

/// Between polls, in case the server does not hold them.
const PAUSE: Duration = Duration::from_millis(10);

/// Takes what a statement gives. An error stops it.
pub trait Watcher {
    fn log(&mut self, line: &str);

    /// Called once, before any rows. What has no type of its own on the wire is a STRING.
    fn columns(&mut self, columns: &[Field]) -> skep_types::Result<()>;

    fn rows(&mut self, batch: Batch) -> skep_types::Result<()>;
}

pub struct Connection {
    channel: Channel,
    runtime: Runtime,
    session: Record,
}

impl Connection {
    /// `configuration` has `use:database`, `set:hiveconf:KEY` and `set:hivevar:NAME`.
    pub fn open(endpoint: Endpoint, configuration: &Properties) -> Result<Self> {
        let mut request = record! {
            open::CLIENT_VERSION => version::OF_HIVE_3 as i32,
            open::USER => &endpoint.user,
            open::CONFIGURATION => configuration,
        };
        request.set_or_clear(
            open::PASSWORD,
            matches!(endpoint.wire, Wire::Bare).then(|| endpoint.password()),
        );
        let runtime = Builder::new_current_thread().enable_all().build().map_err(lost)?;
        let channel = runtime.block_on(Channel::open(endpoint)).map_err(lost)?;
        let mut connection = Self { channel, runtime, session: Record::default() };
        let mut opened = connection.call("OpenSession", request)?;
        if opened.integer(open::SERVER_VERSION) < Some(version::FIRST_COLUMNAR) {
            return Err(Fault::unsupported("a server older than Hive 0.13"));
        }
        connection.session = opened.take_record(open::SESSION);
        Ok(connection)
    }

    /// The server's name and version.
    pub fn product(&mut self) -> Result<(String, String)> {
        let mut ask = |kind: i64| {
            let request = self.request().with(info::TYPE, kind as i32);
            self.call("GetInfo", request).map(|reply| reply.record(call::ANSWER).text(info::TEXT))
        };
        Ok((ask(info::PRODUCT_NAME)?, ask(info::PRODUCT_VERSION)?))
    }

    /// Runs one statement, and cancels it once `cancelled` is set.
    pub fn execute(
        &mut self,
        statement: &str,
        cancelled: &AtomicBool,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let request =
            self.request().with(execute::STATEMENT, statement).with(execute::IS_ASYNCHRONOUS, true);
        self.operate("ExecuteStatement", request, |connection, about| {
            let has_result = connection.wait(about, cancelled, watcher);
            connection.fetch_log(about, watcher);
            if has_result? {
                connection.fetch_all(about, cancelled, watcher)?;
                connection.fetch_log(about, watcher);
            }
            Ok(())
        })
    }

    /// Only tables and columns are asked for.
    pub fn list(&mut self, question: &Question, watcher: &mut dyn Watcher) -> Result<()> {
        let (method, mut request) = match question {
            Question::Tables { table, .. } => {
                ("GetTables", self.request().with(pattern::NAME, table))
            }
            Question::Columns { table, .. } => {
                ("GetColumns", self.request().with(pattern::NAME, table))
            }
            _ => return Err(Fault::unsupported("that catalog call, to a server")),
        };
        if let Question::Tables { types, .. } = question {
            request
                .set_or_clear(pattern::TABLE_TYPES, Some(types).filter(|types| !types.is_empty()));
        }
        self.operate(method, request, |own, about| {
            own.fetch_all(about, &AtomicBool::default(), watcher)
        })
    }

    fn request(&self) -> Record {
        record! { call::HANDLE => self.session.clone() }
    }

    fn call(&mut self, method: &str, request: Record) -> Result<Record> {
        let reply = self.runtime.block_on(self.channel.call(method, request)).map_err(lost)?;
        Fault::check_status(reply.record(call::STATUS)).map(|()| reply)
    }

    /// `work` gets the start of any request about the operation, which is closed after it.
    fn operate(
        &mut self,
        method: &str,
        request: Record,
        work: impl FnOnce(&mut Self, &Record) -> Result<()>,
    ) -> Result<()> {
        let about =
            record! { call::HANDLE => self.call(method, request)?.take_record(call::ANSWER) };
        let done = work(self, &about);
        _ = self.call("CloseOperation", about);
        done
    }

    /// Returns whether there is a result. After a cancel it goes on waiting, as a write may yet succeed.
    fn wait(
        &mut self,
        about: &Record,
        cancelled: &AtomicBool,
        watcher: &mut dyn Watcher,
    ) -> Result<bool> {
        loop {
            if cancelled.load(Ordering::Relaxed) {
                _ = self.call("CancelOperation", about.clone());
            }
            let status = self.call("GetOperationStatus", about.clone())?;
            let message = status.optional_text(operation::MESSAGE);
            match status.integer(operation::STATE).map_or(state::ERROR, |state| state as i32) {
                state::INITIALIZED | state::PENDING | state::RUNNING => {
                    self.fetch_log(about, watcher)
                }
                state::FINISHED => {
                    return Ok(status.flag(operation::HAS_RESULT)
                        || about.record(call::HANDLE).flag(handle::HAS_RESULT));
                }
                state::CANCELED => {
                    return Err(Fault::cancelled(message.unwrap_or("Query was cancelled".into())));
                }
                state::TIMED_OUT => return Err(Fault::new("Query timed out", "HYT00")),
                _ => {
                    let code = status.integer(operation::ERROR_CODE).unwrap_or_default() as i32;
                    let message = message.unwrap_or("The server has lost the statement".into());
                    return Err(Fault {
                        message,
                        sql_state: status.text(operation::SQL_STATE),
                        code,
                    });
                }
            }
            std::thread::sleep(PAUSE);
        }
    }

    fn fetch_all(
        &mut self,
        about: &Record,
        cancelled: &AtomicBool,
        watcher: &mut dyn Watcher,
    ) -> Result<()> {
        let names =
            schema::names(self.call("GetResultSetMetadata", about.clone())?.record(call::ANSWER));
        let (types, mut batch) = self.fetch(about, fetch::OUTPUT)?;
        if types.len() != names.len() {
            return Err(Fault::unsupported("a result whose rows do not have its columns"));
        }
        let columns = names.into_iter().zip(&types).map(|(name, ty)| Field::new(name, ty.clone()));
        watcher.columns(&columns.collect::<Vec<_>>())?;
        while batch.rows > 0 {
            watcher.rows(batch)?;
            if cancelled.load(Ordering::Relaxed) {
                return Err(Fault::cancelled("Query was cancelled"));
            }
            let (own_types, next) = self.fetch(about, fetch::OUTPUT)?;
            if next.rows > 0 && own_types != types {
                return Err(Fault::unsupported("a result whose columns change"));
            }
            batch = next;
        }
        Ok(())
    }

    /// A server may keep no log.
    fn fetch_log(&mut self, about: &Record, watcher: &mut dyn Watcher) {
        let lines =
            self.fetch(about, fetch::LOG).map(|(_, batch)| batch.columns).unwrap_or_default();
        let lines =
            lines.iter().filter_map(|lines| arrow::array::AsArray::as_string_view_opt(lines));
        lines.flatten().flatten().for_each(|line| watcher.log(line));
    }

    fn fetch(&mut self, about: &Record, kind: i16) -> Result<(Vec<skep_types::HiveType>, Batch)> {
        let request = about.clone().with(fetch::ORIENTATION, fetch::NEXT as i32);
        let request = request.with(fetch::MOST_ROWS, FETCHED_ROWS).with(fetch::TYPE, kind);
        let rows = row_set::read(self.call("FetchResults", request)?.record(fetch::ROW_SET));
        rows.ok_or_else(|| Fault::new("The server's rows are garbled", "08S01"))
    }
}

/// Over HTTP, the server would keep the session.
impl Drop for Connection {
    fn drop(&mut self) {
        if self.session != Record::default() {
            _ = self.call("CloseSession", self.request());
        }
    }
}

fn lost(cause: std::io::Error) -> Fault {
    Fault::new(cause.to_string(), "08S01")
}
