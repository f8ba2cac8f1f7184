//! The open sessions and operations, by their handles. Each is found only by its own user.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_session::Session;

use super::caller::Caller;
use super::handle::Handle;
use super::operation::Operation;
use crate::journal::Outcome;
use crate::login::User;
use crate::options::ServerLimits;
use crate::protocol::fault::Fault;

/// Many clients never close an operation. Past this, a session's oldest one that has ended is.
const OPERATIONS_PER_SESSION: usize = 100;

/// How long closing waits to hear how a statement ended, for the log.
const LAST_WORDS: Duration = Duration::from_secs(10);

pub type SharedSession = Arc<Mutex<Session>>;

pub struct Registry {
    limits: ServerLimits,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    sessions: HashMap<Handle, Seat>,
    /// Each with its session's handle.
    operations: HashMap<Handle, (Handle, Arc<Operation>)>,
}

struct Seat {
    session: SharedSession,
    user: User,
    connection: Option<u64>,
    used: Instant,
    /// The oldest first.
    operations: Vec<Arc<Operation>>,
}

impl Registry {
    pub fn new(limits: ServerLimits) -> Self {
        Self { limits, open: Mutex::default() }
    }

    pub fn add_session(&self, session: Session, caller: &Caller) -> Result<Handle, Fault> {
        let (session, user) = (Arc::new(Mutex::new(session)), caller.user.clone());
        let mut open = self.open.lock();
        let own = open.sessions.values().filter(|seat| seat.user.name == user.name).count();
        if open.sessions.len() >= self.limits.sessions || own >= self.limits.sessions_per_user {
            let all = open.sessions.len();
            return Err(Fault::rejected(format!(
                "Too many sessions: {all} are open, {own} of them this user's"
            )));
        }
        let (handle, connection, used) = (Handle::new_random(), caller.connection, Instant::now());
        open.sessions.insert(handle, Seat { session, user, connection, used, operations: vec![] });
        Ok(handle)
    }

    pub fn session(&self, handle: Handle, caller: &Caller) -> Result<SharedSession, Fault> {
        self.open.lock().seat(handle, caller).map(|seat| seat.session.clone())
    }

    /// If it is refused, it is also stopped.
    pub fn add_operation(
        &self,
        session: Handle,
        operation: &Arc<Operation>,
        caller: &Caller,
    ) -> Result<(), Fault> {
        let mut open = self.open.lock();
        let added = open.seat(session, caller).map(|seat| seat.operations.push(operation.clone()));
        match added {
            Ok(()) => _ = open.operations.insert(operation.handle, (session, operation.clone())),
            Err(_) => operation.stop(Outcome::Cancelled, "The session was closed"),
        }
        added
    }

    /// Before a session begins another operation.
    pub fn make_room(&self, session: Handle, caller: &Caller) -> Result<(), Fault> {
        let mut open = self.open.lock();
        let operations = &open.seat(session, caller)?.operations;
        if operations.len() >= OPERATIONS_PER_SESSION {
            let ended = operations.iter().filter(|operation| operation.end().is_some());
            let oldest = ended.min_by_key(|operation| *operation.asked_about.lock());
            let reason =
                || format!("A session may have {OPERATIONS_PER_SESSION} statements running");
            let oldest = oldest.ok_or_else(|| Fault::rejected(reason()))?.handle;
            open.remove_operation(oldest);
        }
        Ok(())
    }

    pub fn operation(&self, handle: Handle, caller: &Caller) -> Result<Arc<Operation>, Fault> {
        let mut open = self.open.lock();
        let found = open.operations.get(&handle).cloned();
        let found = found.filter(|(session, _)| open.seat(*session, caller).is_ok());
        let (_, operation) = found.ok_or_else(|| invalid("OperationHandle", handle))?;
        *operation.asked_about.lock() = Instant::now();
        Ok(operation)
    }

    pub fn close_operation(&self, handle: Handle) {
        let removed = self.open.lock().remove_operation(handle);
        finish(removed.as_slice(), "The statement was closed");
    }

    pub fn close_session(&self, handle: Handle) {
        self.close_sessions(|own, _| own == handle);
    }

    pub fn close_connection(&self, connection: u64) {
        self.close_sessions(|_, seat| seat.connection == Some(connection));
    }

    pub fn close_all(&self) {
        self.close_sessions(|_, _| true);
    }

    /// Those that have not ended, the oldest first.
    pub fn running(&self) -> Vec<Arc<Operation>> {
        let open = self.open.lock();
        let all = open.operations.values().map(|(_, operation)| operation);
        let mut running: Vec<_> =
            all.filter(|operation| operation.end().is_none()).cloned().collect();
        running.sort_by_key(|operation| operation.began);
        running
    }

    pub fn session_count(&self) -> usize {
        self.open.lock().sessions.len()
    }

    /// Whether nothing is running, and no call is under way or was made just now.
    pub fn is_quiet(&self, just_now: Duration) -> bool {
        let open = self.open.lock();
        open.operations.values().all(|(_, operation)| {
            let since_end =
                operation.end().map(|end| jiff::Timestamp::now().duration_since(end.time));
            since_end.is_some_and(|since| since.unsigned_abs() > just_now)
                && operation.asked_about.lock().elapsed() > just_now
        })
    }

    /// Closes what has been idle for too long.
    pub fn sweep(&self) {
        self.running().iter().for_each(|operation| operation.catch_up());
        // The registry itself has two references to an operation, and any other is a call's.
        let is_idle = |operation: &Arc<Operation>| {
            Arc::strong_count(operation) == 2
                && operation.asked_about.lock().elapsed() > self.limits.idle_operation
        };
        let open = self.open.lock();
        let idle = open.operations.iter().filter(|(_, (_, operation))| is_idle(operation));
        let idle: Vec<_> = idle.map(|(handle, _)| *handle).collect();
        drop(open);
        idle.into_iter().for_each(|handle| self.close_operation(handle));
        self.close_sessions(|_, seat| {
            seat.used.elapsed() > self.limits.idle_session
                && seat.operations.iter().all(|operation| operation.end().is_some())
        });
    }

    /// A session ends outside the lock, since it waits for its statement and removes its files.
    fn close_sessions(&self, is_chosen: impl Fn(Handle, &Seat) -> bool) {
        let mut open = self.open.lock();
        let chosen = open.sessions.extract_if(|handle, seat| is_chosen(*handle, seat));
        let seats: Vec<_> = chosen.map(|(_, seat)| seat).collect();
        let operations: Vec<_> = seats.iter().flat_map(|seat| seat.operations.clone()).collect();
        operations.iter().for_each(|operation| _ = open.operations.remove(&operation.handle));
        drop(open);
        finish(&operations, "The session was closed");
    }
}

impl Open {
    fn seat(&mut self, handle: Handle, caller: &Caller) -> Result<&mut Seat, Fault> {
        let seat = self.sessions.get_mut(&handle).filter(|seat| seat.user == caller.user);
        let seat = seat.ok_or_else(|| invalid("SessionHandle", handle))?;
        seat.used = Instant::now();
        Ok(seat)
    }

    fn remove_operation(&mut self, handle: Handle) -> Option<Arc<Operation>> {
        let (session, operation) = self.operations.remove(&handle)?;
        self.sessions.get_mut(&session)?.operations.retain(|other| other.handle != handle);
        Some(operation)
    }
}

fn finish(operations: &[Arc<Operation>], reason: &str) {
    for operation in operations {
        operation.catch_up();
        operation.stop(Outcome::Cancelled, reason);
    }
    operations.iter().for_each(|operation| operation.wait_until_ended(LAST_WORDS));
}

/// Clients look for Hive's words.
fn invalid(kind: &str, handle: Handle) -> Fault {
    Fault::new(format!("Invalid {kind}: {}", handle.public()), "HY000")
}
