//! One memory budget for all of an engine's statements, and their admission to it.
//!
//! Half of the budget is for rows that wait on edges. Statements borrow that as they go, the caches
//! fill what they leave, and a statement that finds none spills. Three eighths are for what threads
//! work on, which cannot be refused, and so is granted before a statement begins. One that is alone
//! gets a quarter of the budget. The next gets a quarter of what is left, and so on down to a least
//! grant. When even that is not there, statements wait in the order of their arrival.
//!
//! Nobody waits for long behind a client that has stopped fetching. First its statement's grant is
//! cut to what it holds. If that is not enough, the rest of its rows go to disk, and it ends.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use skep_types::cache::Caches;
use skep_types::{QueryContext, Result};

use crate::memory::Memory;
use crate::outcome::Outlet;

/// How long a wait lasts between two looks at the cancel flag, and at the stalled statements.
const LOOK: Duration = Duration::from_millis(10);
/// How long the first in line waits before a stalled one is made to spill. Its client may only be slow.
const PATIENCE: Duration = Duration::from_millis(250);
/// About what a thread's readers and batches in flight hold, which nothing counts.
const UNCOUNTED_BYTES: usize = 1 << 20;

pub struct Budget {
    /// Without one, the budget is the largest limit of the statements that run.
    fixed: Option<usize>,
    pub caches: Arc<Caches>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    holders: Vec<Holder>,
    /// Tickets, the earliest first.
    waiting: VecDeque<u64>,
    tickets: u64,
}

struct Holder {
    ticket: u64,
    memory: Arc<Memory>,
    outlet: Option<Arc<dyn Outlet>>,
}

/// A statement's part of the budget, until it is dropped.
pub struct Admission {
    budget: Arc<Budget>,
    ticket: u64,
    pub memory: Arc<Memory>,
}

/// What an engine is doing, and what that takes of its budget.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Load {
    /// The statements that have been admitted and have not ended.
    pub running: usize,
    /// Those of them that wait for their clients to fetch.
    pub stalled: usize,
    /// The statements that wait to be admitted.
    pub waiting: usize,
    /// What running statements have been granted or have borrowed.
    pub statement_bytes: usize,
    pub cached_bytes: usize,
    /// The pool's threads, and those that plan or commit a statement now.
    pub threads: usize,
}

impl Budget {
    pub fn new(fixed: Option<usize>, usual: usize) -> Self {
        let caches = Arc::new(Caches::default());
        caches.resize(fixed.unwrap_or(usual) / 2);
        Self { fixed, caches, state: Mutex::default(), changed: Condvar::new() }
    }

    /// Waits for the statement's turn. `limit` is the most that it may use if it is alone.
    pub fn admit(
        self: &Arc<Self>,
        (limit, threads): (usize, usize),
        context: &QueryContext,
        outlet: Option<Arc<dyn Outlet>>,
    ) -> Result<Admission> {
        let limit = limit.min(self.fixed.unwrap_or(limit));
        let mut state = self.state.lock();
        state.tickets += 1;
        let (ticket, mut since) = (state.tickets, Instant::now());
        state.waiting.push_back(ticket);
        let granted = loop {
            if let Err(cancelled) = context.check_cancelled() {
                break Err(cancelled);
            }
            if state.waiting[0] == ticket {
                let limits = state.holders.iter().map(|holder| holder.memory.limit());
                let total = self.fixed.unwrap_or_else(|| limits.fold(limit, usize::max));
                let grant = state.grant(total, limit).or_else(|| {
                    state.shrink_stalled(total);
                    state.grant(total, limit)
                });
                if let Some(grant) = grant {
                    self.caches.resize(total / 2);
                    break Ok(grant);
                } else if since.elapsed() > PATIENCE && state.drain_one() {
                    since = Instant::now();
                }
            } else {
                since = Instant::now();
            }
            self.changed.wait_for(&mut state, LOOK);
        };
        state.waiting.retain(|other| *other != ticket);
        self.changed.notify_all();
        let memory = Arc::new(Memory::sharing(limit, threads, granted?, self.caches.clone()));
        state.holders.push(Holder { ticket, memory: memory.clone(), outlet });
        Ok(Admission { budget: self.clone(), ticket, memory })
    }

    pub fn load(&self) -> Load {
        let state = self.state.lock();
        Load {
            running: state.holders.len(),
            stalled: state.stalled().count(),
            waiting: state.waiting.len(),
            statement_bytes: state.granted() + self.caches.lent(),
            cached_bytes: self.caches.bytes(),
            threads: 0,
        }
    }
}

/// With less, a statement would spend its time on spilling, and had better wait.
fn least_grant(total: usize) -> usize {
    (total / 256).max((total / 16).min(4 << 20))
}

impl State {
    fn granted(&self) -> usize {
        self.holders.iter().map(|holder| holder.memory.grant()).sum()
    }

    fn grant(&self, total: usize, limit: usize) -> Option<usize> {
        let (wanted, free) = (limit / 4, (total / 8 * 3).saturating_sub(self.granted()));
        let least = least_grant(total).min(wanted);
        match self.holders.is_empty() {
            true => Some(wanted),
            false => (free >= least).then(|| (free / 4).clamp(least, wanted)),
        }
    }

    /// Each with the bytes that wait for its client.
    fn stalled(&self) -> impl Iterator<Item = (&Holder, usize)> {
        let holders = self.holders.iter();
        holders.filter_map(|holder| Some((holder, holder.outlet.as_ref()?.stalled_bytes()?)))
    }

    fn shrink_stalled(&self, total: usize) {
        for (Holder { memory, .. }, unfetched) in self.stalled() {
            let uncounted = memory.threads() * UNCOUNTED_BYTES.min(memory.batch_bytes());
            let held = memory.working_bytes() + unfetched + uncounted;
            memory.cut_grant(held.max(least_grant(total) / 4));
        }
    }

    fn drain_one(&self) -> bool {
        let largest = self.stalled().max_by_key(|(holder, _)| holder.memory.grant());
        largest
            .and_then(|(holder, _)| holder.outlet.as_ref())
            .map(|outlet| outlet.drain())
            .is_some()
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        self.budget.state.lock().holders.retain(|holder| holder.ticket != self.ticket);
        self.budget.changed.notify_all();
    }
}
