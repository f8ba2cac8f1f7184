//! One method for each call.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use skep_session::{Question, catch_panics};
use skep_types::Properties;
use skep_wire::{Message, Record, record};

use super::caller::Caller;
use super::handle::Handle;
use super::operation::Operation;
use super::registry::Registry;
use super::reply::Reply;
use super::sessions::{FETCH_SIZE, Sessions};
use super::{processes, status};
use crate::journal::{Journal, Outcome};
use crate::options::ServerLimits;
use crate::protocol::fault::Fault;
use crate::protocol::fields::{self, call, execute, fetch, handle, info, open, version};
use crate::protocol::{questions, schema};

type Result<T> = std::result::Result<T, Fault>;

/// JDBC's `cancel` waits behind a poll, so polls start as short as Hive's.
const SHORTEST_POLL: Duration = Duration::from_millis(500);

/// The first words of the statements that may run before they name their columns.
const LISTING_WORDS: [&str; 3] = ["explain", "msck", "show"];

const CALLS_ABOUT_RESULTS: [&str; 4] =
    ["GetOperationStatus", "GetResultSetMetadata", "FetchResults", "CloseOperation"];

pub struct Service {
    pub sessions: Sessions,
    pub registry: Registry,
    pub journal: Arc<Journal>,
    pub limits: ServerLimits,
    /// No session or statement may begin.
    pub is_stopping: AtomicBool,
}

impl Service {
    pub fn answer(&self, message: &Message, caller: &Caller) -> Vec<u8> {
        let Message { header, body } = message;
        let failure = |fault: Fault| Reply::failure(&header.name, &fault).encode(header);
        let answered = catch_panics(|| {
            let reply = self.dispatch(&header.name, body.record(call::REQUEST), caller);
            Ok(reply.map_or_else(failure, |reply| reply.encode(header)))
        });
        answered.unwrap_or_else(|panic| failure(panic.into()))
    }

    /// Whether [`Self::answer`] would neither wait nor work for long.
    pub fn has_answer_ready(&self, Message { header, body }: &Message, caller: &Caller) -> bool {
        let handle = Handle::read(body.record(call::REQUEST).record(call::HANDLE));
        CALLS_ABOUT_RESULTS.contains(&&*header.name)
            && self.registry.operation(handle, caller).is_ok_and(|own| own.has_little_left())
    }

    fn dispatch(&self, method: &str, request: &Record, caller: &Caller) -> Result<Reply> {
        let handle = Handle::read(request.record(call::HANDLE));
        let session = || self.registry.session(handle, caller);
        let operation = || self.registry.operation(handle, caller);
        let fields = match method {
            "OpenSession" => self.open_session(request, caller)?,
            "CloseSession" => {
                drop(session()?);
                self.registry.close_session(handle);
                Record::default()
            }
            "SetClientInfo" => session().map(|_| Record::default())?,
            "GetInfo" => session().and_then(|_| server_info(request, caller))?,
            "ExecuteStatement" => self.execute(handle, request, caller)?,
            "GetOperationStatus" => {
                let operation = operation()?;
                let patience = (operation.elapsed() / 10).max(SHORTEST_POLL);
                operation.wait_until_ready(Some(caller), Some(patience.min(self.limits.long_poll)));
                status::of(&operation, request.flag(fields::operation::WANTS_PROGRESS))
            }
            "CancelOperation" => {
                let operation = operation()?;
                operation.stop(Outcome::Cancelled, "Query was cancelled");
                operation.wait_until_ended(self.limits.long_poll);
                Record::default()
            }
            "CloseOperation" => {
                self.registry.close_operation(operation()?.handle);
                Record::default()
            }
            "GetResultSetMetadata" => {
                let operation = operation()?;
                if operation.columns().is_none() {
                    operation.wait_until_ready(Some(caller), None);
                    operation.check()?;
                }
                record! { call::ANSWER => schema::describe(operation.columns().unwrap_or_default()) }
            }
            "FetchResults" => return self.fetch(&*operation()?, request, caller),
            "GetQueryId" => {
                return Ok(Reply::Result(
                    record! { fields::QUERY_ID => operation()?.handle.public() },
                ));
            }
            "GetDelegationToken" | "CancelDelegationToken" | "RenewDelegationToken" => {
                return Err(Fault::unsupported("delegation tokens"));
            }
            _ => match questions::asked(method, request) {
                Some((question, kind)) => self.list(handle, &question, kind, caller)?,
                None => return Ok(Reply::UnknownMethod),
            },
        };
        Ok(Reply::success(fields))
    }

    fn check_is_open(&self) -> Result<()> {
        match self.is_stopping.load(Ordering::Relaxed) {
            true => Err(Fault::rejected("The server is stopping")),
            false => Ok(()),
        }
    }

    fn open_session(&self, request: &Record, caller: &Caller) -> Result<Record> {
        self.check_is_open()?;
        let version = request.integer(open::CLIENT_VERSION).unwrap_or_default();
        if version < version::FIRST_COLUMNAR {
            return Err(Fault::unsupported("a protocol older than V6, whose results are rows"));
        }
        let requested = request.properties(open::CONFIGURATION);
        let session = self.sessions.open(&caller.user, &requested)?;
        let size = requested.get(&format!("set:hiveconf:{FETCH_SIZE}")).cloned();
        let size = size.unwrap_or_else(|| self.limits.fetched_rows.to_string());
        Ok(record! {
            open::SERVER_VERSION => version.min(version::OF_HIVE_3) as i32,
            open::SESSION => self.registry.add_session(session, caller)?.to_record(),
            open::CONFIGURATION => &Properties::from([(FETCH_SIZE.into(), size)]),
        })
    }

    /// As in Hive, a statement that does not compile fails this call, even if it is asynchronous.
    fn execute(&self, session: Handle, request: &Record, caller: &Caller) -> Result<Record> {
        self.check_is_open()?;
        self.registry.make_room(session, caller)?;
        let text = str::from_utf8(request.bytes(execute::STATEMENT));
        let text = text
            .map_err(|cause| Fault::new(format!("The statement is not UTF-8: {cause}"), "42000"))?;
        let statements = skep_parser::split_script(text);
        let code = if let [only] = &statements[..] { only.text } else { "" };
        check_describes_no_query(code)?;
        let operation = Arc::new(match processes::run(code, &self.registry, caller) {
            Some(listing) => Operation::of_listing(listing?, caller, &self.journal),
            None => {
                let overlay = request.properties(execute::OVERLAY);
                let cursor =
                    self.registry.session(session, caller)?.lock().execute_with(text, &overlay);
                let seconds = request.integer(execute::TIMEOUT).filter(|seconds| *seconds > 0);
                let limit = seconds.map(|seconds| Duration::from_secs(seconds as u64));
                Operation::of_statement(cursor, code, limit, caller, &self.journal)
            }
        });
        self.registry.add_operation(session, &operation, caller)?;
        match request.flag(execute::IS_ASYNCHRONOUS) {
            true => operation.wait_until_compiled(caller),
            false => operation.wait_until_ready(Some(caller), None),
        }
        operation.check().inspect_err(|_| self.registry.close_operation(operation.handle))?;
        let first_word = code.split_whitespace().next().unwrap_or_default();
        let will_list = operation.end().is_none()
            && LISTING_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first_word));
        Ok(handed_over(
            &operation,
            handle::EXECUTE_STATEMENT,
            operation.columns().is_some() || will_list,
        ))
    }

    fn list(
        &self,
        session: Handle,
        question: &Question,
        kind: i32,
        caller: &Caller,
    ) -> Result<Record> {
        self.registry.make_room(session, caller)?;
        let listing = self.registry.session(session, caller)?.lock().list(question)?;
        let operation = Arc::new(Operation::of_listing(Some(listing), caller, &self.journal));
        self.registry.add_operation(session, &operation, caller)?;
        Ok(handed_over(&operation, kind, true))
    }

    fn fetch(&self, operation: &Operation, request: &Record, caller: &Caller) -> Result<Reply> {
        let from_start = match request.integer(fetch::ORIENTATION).unwrap_or(fetch::NEXT) {
            fetch::NEXT => false,
            fetch::FIRST => true,
            _ => {
                return Err(Fault::unsupported("a fetch of other rows than the next or the first"));
            }
        };
        let asked = request.integer(fetch::MOST_ROWS).filter(|rows| *rows > 0);
        let most = asked.map_or(usize::MAX, |rows| rows as usize).min(self.limits.fetched_rows);
        Ok(Reply::Rows(match request.integer(fetch::TYPE) == Some(fetch::LOG.into()) {
            true => operation.log.fetch(most, from_start),
            false => operation.fetch(most, from_start, caller)?,
        }))
    }
}

/// pandas takes its argument for a table's name unless `DESCRIBE` of it fails, as in Hive it does.
fn check_describes_no_query(statement: &str) -> Result<()> {
    let described = statement.strip_prefix("DESCRIBE ").map(skep_parser::split_script);
    let start = described.iter().flatten().next().map_or("", |described| described.text);
    let word = start.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let is_query =
        ["select", "with", "from", "values"].iter().any(|own| own.eq_ignore_ascii_case(word));
    match is_query || start.starts_with('(') {
        true => {
            Err(Fault::new("Through the server, the columns of a query are shown by DESC", "42000"))
        }
        false => Ok(()),
    }
}

fn handed_over(operation: &Operation, kind: i32, has_result: bool) -> Record {
    let handle = operation.handle.to_record().with(handle::OPERATION_TYPE, kind);
    record! { call::ANSWER => handle.with(handle::HAS_RESULT, has_result) }
}

/// Clients choose their dialect by the product, so it is the one whose answers skep gives.
fn server_info(request: &Record, caller: &Caller) -> Result<Record> {
    let text = |text: &str| record! { info::TEXT => text };
    let value = match request.integer(info::TYPE).unwrap_or_default() {
        info::SERVER_NAME => text("Hive"),
        info::PRODUCT_NAME => text("Apache Hive"),
        info::PRODUCT_VERSION => text("3.1.3"),
        info::USER_NAME => text(&caller.user.name),
        info::KEYWORDS => text(""),
        info::LONGEST_COLUMN_NAME | info::LONGEST_SCHEMA_NAME | info::LONGEST_TABLE_NAME => {
            record! { info::LENGTH => 128_i64 }
        }
        other => return Err(Fault::unsupported(format_args!("GetInfo of the type {other}"))),
    };
    Ok(record! { call::ANSWER => value })
}
