//! Measures a task's work, and its critical path: the time that it would take on any number of cores.
//!
//! Steps that follow each other add up in both. Of steps that could run side by side, the work adds
//! up and the longest path counts. Eight morsels of 1 ms and then a merge of 2 ms are 10 ms of work,
//! with a path of 3 ms. The clock is the thread's CPU time, so a busy machine changes neither.

use std::cell::Cell;
use std::time::Duration;

use skep_dag::Cost;

thread_local! {
    /// What the running task has cost up to a reading of the clock, and that reading.
    static METER: Cell<(Cost, Duration)> = Cell::default();
}

/// What the running task has cost since this was last called.
pub fn take() -> Cost {
    let now = cpu_time();
    let (cost, then) = METER.replace((Cost::default(), now));
    cost.then(Cost::serial(now - then))
}

/// Adds to what the running task has cost.
pub fn charge(more: Cost) {
    let (cost, then) = METER.get();
    METER.set((cost.then(more), then));
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only writes to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
