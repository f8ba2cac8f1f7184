//! One of a pool's threads: it takes turns at tasks, and sleeps when there are none.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use parking_lot::MutexGuard;
use skep_types::{Error, Result};

use super::placement::Placement;
use super::queue::{Bell, GroupId, Pause, Queue, Shared, TaskId, Turn};
use super::task::{self, Address};

/// Expressions are evaluated by recursion, as deep as the parser lets them be. Only the pages that
/// a task touches cost memory.
pub const STACK_BYTES: usize = 128 << 20;
const SPARE_STACKS: usize = 3;

/// Each thread that finds work wakes up to so many more, so none spends long on waking.
const FAN_OUT: usize = 3;

/// The gap between two stages is mostly shorter than this, and than falling asleep and waking.
const LINGER: Duration = Duration::from_micros(100);

/// With one thread a pool can do all its work, so only that one's failure to start is an error.
pub fn start_first(shared: &Arc<Shared>, queue: &mut Queue) -> Result<()> {
    if queue.threads() == 0 {
        let thread = start(shared, queue.add_worker()).inspect_err(|_| queue.remove_workers())?;
        queue.placement.insert(Placement::new()).place(&thread);
    }
    Ok(())
}

/// Gets threads for the tasks that could begin.
pub fn rouse(shared: &Arc<Shared>, mut queue: MutexGuard<Queue>) {
    shared.groups.store(queue.group_count(), Relaxed);
    let to_start = queue.call_for_help(FAN_OUT);
    drop(queue);
    for worker in to_start {
        let started = start(shared, worker);
        let mut queue = shared.queue.lock();
        match (started, &mut queue.placement) {
            (Ok(thread), Some(placement)) => placement.place(&thread),
            (Ok(_), None) => {}
            (Err(_), _) => queue.arrive(),
        }
    }
}

fn start(shared: &Arc<Shared>, (number, bell): (usize, Arc<Bell>)) -> Result<JoinHandle<()>> {
    let shared = shared.clone();
    let serve =
        move || Worker { shared, number, tasks: Vec::new(), stacks: Vec::new() }.serve(&bell);
    let started = thread::Builder::new().spawn(serve);
    started.map_err(|cause| Error::execution(format!("cannot start a thread: {cause}")))
}

struct Worker {
    shared: Arc<Shared>,
    number: usize,
    /// Those that are set aside, by their slots.
    tasks: Vec<Option<Coroutine<(), Pause, ()>>>,
    stacks: Vec<DefaultStack>,
}

impl Worker {
    fn serve(mut self, bell: &Bell) {
        bell.thread.get_or_init(thread::current);
        let shared = self.shared.clone();
        let mut queue = shared.queue.lock();
        queue.arrive();
        loop {
            if let Some((group, shortcuts, turn)) = queue.pick(self.number) {
                rouse(&shared, queue);
                let (_shortcuts, began) = (shortcuts.enter(), Instant::now());
                let (id, pause) = self.take_turn(group, turn);
                queue = shared.queue.lock();
                queue.end_turn(id, began.elapsed(), pause);
            } else if queue.is_closed && self.tasks.iter().all(Option::is_none) {
                return;
            } else {
                let has_own_core = queue.threads() <= skep_dag::settings::cores();
                drop(queue);
                sleep(bell, if has_own_core { LINGER } else { Duration::ZERO });
                queue = shared.queue.lock();
                queue.arrive();
            }
        }
    }

    fn take_turn(&mut self, group: GroupId, turn: Turn) -> (TaskId, Pause) {
        let slot = match turn {
            Turn::Resume { slot } => slot,
            Turn::Start(_) => self.tasks.iter().position(Option::is_none).unwrap_or_else(|| {
                self.tasks.push(None);
                self.tasks.len() - 1
            }),
        };
        let id = TaskId { group, worker: self.number, slot };
        let mut task = match turn {
            Turn::Resume { .. } => self.tasks[slot].take().expect("a task that is ready is aside"),
            Turn::Start(work) => match self.stack() {
                Ok(stack) => {
                    let address = Address { shared: self.shared.clone(), id };
                    Coroutine::with_stack(stack, move |yielder, ()| {
                        task::run(address, yielder, || work(Ok(())));
                    })
                }
                Err(error) => {
                    work(Err(error));
                    return (id, Pause::Ended);
                }
            },
        };
        if let CoroutineResult::Yield(pause) = task.resume(()) {
            self.tasks[slot] = Some(task);
            return (id, pause);
        }
        self.stacks.extend((self.stacks.len() < SPARE_STACKS).then(|| task.into_stack()));
        (id, Pause::Ended)
    }

    fn stack(&mut self) -> Result<DefaultStack> {
        // `ulimit -v` may leave too few addresses for a whole one.
        let smaller = |made: std::io::Result<_>, part| {
            made.or_else(|_| DefaultStack::new(STACK_BYTES / part))
        };
        let new = || [4, 16, 64].into_iter().fold(DefaultStack::new(STACK_BYTES), smaller);
        let stack = self.stacks.pop().map_or_else(new, Ok);
        stack
            .map_err(|cause| Error::execution(format!("out of memory for a task's stack: {cause}")))
    }
}

fn sleep(bell: &Bell, linger: Duration) {
    let began = Instant::now();
    while !bell.has_rung.load(Acquire) {
        if began.elapsed() < linger { thread::yield_now() } else { thread::park() }
    }
}
