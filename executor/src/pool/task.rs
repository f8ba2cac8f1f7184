//! The running task, and the two ways in which it lets go of its thread.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use corosensei::Yielder;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::cost;
use super::queue::{Pause, Shared, TaskId};

/// How long a task goes on before it lets the queue choose again.
const TURN: Duration = Duration::from_micros(500);

#[derive(Clone)]
pub struct Address {
    pub shared: Arc<Shared>,
    pub id: TaskId,
}

struct Task {
    address: Address,
    yielder: NonNull<Yielder<(), Pause>>,
    turn_began: Cell<Instant>,
}

thread_local! {
    /// Set only while the task, on whose stack it points, is running.
    static RUNNING: Cell<Option<NonNull<Task>>> = const { Cell::new(None) };
}

/// The body of a task. `work` must not panic.
pub fn run(address: Address, yielder: &Yielder<(), Pause>, work: impl FnOnce()) {
    let task = Task { address, yielder: yielder.into(), turn_began: Instant::now().into() };
    RUNNING.set(Some(NonNull::from(&task)));
    work();
    RUNNING.set(None);
}

#[inline]
fn with_running<R>(act: impl FnOnce(&Task) -> R) -> Option<R> {
    // SAFETY: the task is in a frame of `run`, beneath this one on the same stack.
    RUNNING.get().map(|task| act(unsafe { task.as_ref() }))
}

/// `None` outside a pool.
pub fn address() -> Option<Address> {
    with_running(|task| task.address.clone())
}

/// Lets another statement have the thread, if it is that one's turn.
#[inline]
pub fn give_way() {
    with_running(|task| {
        if task.address.shared.groups.load(Relaxed) > 1 && task.turn_began.get().elapsed() > TURN {
            task.suspend(Pause::GaveWay);
        }
    });
}

impl Task {
    fn suspend(&self, pause: Pause) {
        let (running, so_far) = (RUNNING.take(), cost::take());
        // SAFETY: the yielder was lent to `run`, which has not returned.
        unsafe { self.yielder.as_ref() }.suspend(pause);
        cost::take();
        cost::charge(so_far);
        RUNNING.set(running);
        self.turn_began.set(Instant::now());
    }
}

/// A condition variable on which a task waits without its thread. Other threads just block.
#[derive(Default)]
pub struct Signal {
    tasks: Mutex<Vec<Address>>,
    threads: Condvar,
}

impl Signal {
    pub fn wait<T>(&self, guard: &mut MutexGuard<T>) {
        let waited = with_running(|task| {
            self.tasks.lock().push(task.address.clone());
            MutexGuard::unlocked(guard, || task.suspend(Pause::Waits));
        });
        waited.unwrap_or_else(|| self.threads.wait(guard));
    }

    pub fn notify_all(&self) {
        let tasks = std::mem::take(&mut *self.tasks.lock());
        tasks.into_iter().for_each(|Address { shared, id }| shared.queue.lock().wake(id));
        self.threads.notify_all();
    }
}
