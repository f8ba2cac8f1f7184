//! Lets other threads join in a task's work, which may borrow from that task's stack.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use skep_dag::Cost;
use skep_types::Result;

use super::queue::Work;
use super::task::{self, Address, Signal, give_way};
use super::{cost, worker};

/// Calls `work` here, and on each of up to `threads - 1` other threads that comes free before any
/// call has returned. So a call must go on until nothing is left to do.
pub fn share(threads: usize, work: &(dyn Fn() + Sync)) {
    let Some(Address { shared, id }) = task::address().filter(|_| threads > 1) else {
        return work();
    };
    let is_done = AtomicBool::new(false);
    let join_in = |started: Result<()>| {
        if started.is_ok() && !is_done.load(Relaxed) {
            work();
            is_done.store(true, Relaxed);
        }
    };
    let (joint, before) = (Arc::new(Joint::default()), cost::take());
    // SAFETY: nothing here panics before the offer is withdrawn, and all who took it are waited for.
    let lent = unsafe { joint.lend(&join_in) };
    let mut queue = shared.queue.lock();
    let offer = queue.offer(id.group, threads - 1, lent.clone());
    worker::rouse(&shared, queue);
    lent(Ok(()));
    let untaken = shared.queue.lock().withdraw(id.group, offer);
    cost::charge(before.then(joint.wait_for(threads - untaken)));
}

/// Calls `work` for each number below `count`, on the threads that are free.
pub fn for_each(count: usize, work: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    share(count, &|| {
        let (before, mut calls) = (cost::take(), Cost::default());
        loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= count {
                return cost::charge(before.then(calls));
            }
            work(index);
            calls = calls.beside(cost::take());
            give_way();
        }
    });
}

/// Where the calls of some lent work report that they have ended.
#[derive(Default)]
pub struct Joint {
    ended: Mutex<Ended>,
    signal: Signal,
}

#[derive(Default)]
struct Ended {
    calls: usize,
    /// How many calls there are in all, once somebody waits for them.
    awaited: Option<usize>,
    cost: Cost,
    panic: Option<Box<dyn Any + Send>>,
}

struct Borrowed(*const (dyn Fn(Result<()>) + Sync));

// SAFETY: it stands for a shared reference to what is `Sync`.
unsafe impl Send for Borrowed {}
unsafe impl Sync for Borrowed {}

impl Borrowed {
    unsafe fn call(&self, started: Result<()>) {
        unsafe { (*self.0)(started) }
    }
}

impl Joint {
    /// The result does not panic.
    ///
    /// # Safety
    /// `work` must live until [`Self::wait_for`] has seen every call of the result end.
    pub unsafe fn lend<'a>(self: &Arc<Self>, work: &'a (dyn Fn(Result<()>) + Sync + 'a)) -> Work {
        type Lasting = &'static (dyn Fn(Result<()>) + Sync);
        // SAFETY: only the lifetime changes, for which the caller answers.
        let work = unsafe { std::mem::transmute::<&'a (dyn Fn(Result<()>) + Sync), Lasting>(work) };
        let (joint, work) = (self.clone(), Borrowed(work));
        Arc::new(move |started| {
            cost::take();
            // SAFETY: this call has not been counted yet, so the lender still waits.
            let outcome = catch_unwind(AssertUnwindSafe(|| unsafe { work.call(started) }));
            let (cost, mut ended) = (cost::take(), joint.ended.lock());
            ended.calls += 1;
            ended.cost = ended.cost.beside(cost);
            ended.panic = ended.panic.take().or(outcome.err());
            if ended.awaited == Some(ended.calls) {
                drop(ended);
                joint.signal.notify_all();
            }
        })
    }

    /// Passes on the first panic among the calls.
    pub fn wait_for(&self, calls: usize) -> Cost {
        let mut ended = self.ended.lock();
        ended.awaited = Some(calls);
        while ended.calls < calls {
            self.signal.wait(&mut ended);
        }
        ended.panic.take().map_or(ended.cost, |panic| resume_unwind(panic))
    }
}
