//! Which task each of a pool's threads takes next.
//!
//! The group that has had the least time goes first. A clock runs at the pace of an equal share,
//! and no group counts as more than [`CREDIT`] behind it. So a new statement goes ahead of a long
//! one for that much, and from then on they take turns.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use parking_lot::Mutex;
use skep_types::Result;
use skep_types::shortcuts::Shortcuts;

use super::placement::Placement;

const CREDIT: Duration = Duration::from_millis(20);

/// What a new task runs. It is given an error if there is no stack for it, and must then do little.
pub type Work = Arc<dyn Fn(Result<()>) + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupId(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct OfferId(u64);

/// A task that has begun: its thread, and its place among that thread's.
#[derive(Clone, Copy)]
pub struct TaskId {
    pub group: GroupId,
    pub worker: usize,
    pub slot: usize,
}

pub enum Turn {
    Start(Work),
    Resume { slot: usize },
}

/// How a task's turn ended.
pub enum Pause {
    GaveWay,
    Waits,
    Ended,
}

#[derive(Default)]
pub struct Shared {
    pub queue: Mutex<Queue>,
    /// How many groups there were at the last pick or offer. With one, nobody gives way.
    pub groups: AtomicUsize,
}

#[derive(Default)]
pub struct Queue {
    groups: BTreeMap<GroupId, Group>,
    workers: Vec<Worker>,
    /// The latest to have worked is last.
    idle: Vec<usize>,
    /// How many threads have been woken or started, and have yet to look for a task.
    coming: usize,
    /// The most that any group has asked for.
    most_threads: usize,
    clock: Duration,
    ids: u64,
    pub is_closed: bool,
    pub placement: Option<Placement>,
}

struct Group {
    threads: usize,
    shortcuts: Shortcuts,
    used: Duration,
    /// The tasks that have begun and not ended, and those of them that do not wait.
    alive: usize,
    active: usize,
    offers: VecDeque<Offer>,
}

/// Work that so many more tasks may join in.
struct Offer {
    id: OfferId,
    places: usize,
    work: Work,
}

struct Worker {
    bell: Arc<Bell>,
    /// Its tasks that could go on.
    ready: VecDeque<TaskId>,
}

/// Wakes an idle thread.
#[derive(Default)]
pub struct Bell {
    pub has_rung: AtomicBool,
    pub thread: OnceLock<Thread>,
}

impl Group {
    /// How many tasks could begin now.
    fn vacancies(&self) -> usize {
        let places: usize = self.offers.iter().map(|offer| offer.places).sum();
        places.min(self.threads.saturating_sub(self.active))
    }
}

impl Queue {
    pub fn threads(&self) -> usize {
        self.workers.len()
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn add_group(&mut self, threads: usize, shortcuts: Shortcuts) -> GroupId {
        self.ids += 1;
        self.most_threads = self.most_threads.max(threads);
        let (used, offers) = Default::default();
        let group = Group { threads, shortcuts, used, alive: 0, active: 0, offers };
        self.groups.insert(GroupId(self.ids), group);
        GroupId(self.ids)
    }

    pub fn offer(&mut self, group: GroupId, places: usize, work: Work) -> OfferId {
        self.ids += 1;
        let id = OfferId(self.ids);
        self.group(group).offers.push_back(Offer { id, places, work });
        id
    }

    /// Tells how many of the offer's places were not taken.
    pub fn withdraw(&mut self, group: GroupId, id: OfferId) -> usize {
        let offers = &mut self.group(group).offers;
        let place = offers.iter().position(|offer| offer.id == id);
        place.and_then(|place| offers.remove(place)).map_or(0, |offer| offer.places)
    }

    /// Without a task to give, it notes that the thread is idle.
    pub fn pick(&mut self, worker: usize) -> Option<(GroupId, Shortcuts, Turn)> {
        let floor = self.clock.saturating_sub(CREDIT);
        let ready = self.workers[worker].ready.iter().enumerate();
        let ready = ready.map(|(place, task)| (self.groups[&task.group].used.max(floor), place));
        let ready = ready.min();
        // A task cannot move later, so new ones are left to the threads that have none.
        let may_start = ready.is_none() || self.coming == 0 && self.idle.is_empty();
        let open = self.groups.iter().filter(|(_, group)| may_start && group.vacancies() > 0);
        let open = open.map(|(id, group)| (group.used.max(floor), *id)).min();
        let (id, turn) = match (ready, open) {
            (Some((own, place)), open) if open.is_none_or(|(other, _)| own <= other) => {
                let task = self.workers[worker].ready.remove(place)?;
                (task.group, Turn::Resume { slot: task.slot })
            }
            (_, Some((_, id))) => {
                let group = self.group(id);
                (group.alive, group.active) = (group.alive + 1, group.active + 1);
                let offer = group.offers.front_mut()?;
                offer.places -= 1;
                let work = offer.work.clone();
                group.offers.pop_front_if(|offer| offer.places == 0);
                (id, Turn::Start(work))
            }
            _ => {
                self.workers[worker].bell.has_rung.store(false, Ordering::Relaxed);
                self.idle.push(worker);
                return None;
            }
        };
        let group = self.group(id);
        group.used = group.used.max(floor);
        Some((id, group.shortcuts, turn))
    }

    pub fn end_turn(&mut self, task: TaskId, took: Duration, pause: Pause) {
        let busy = self.groups.values().filter(|group| group.active + group.offers.len() > 0);
        self.clock += took / busy.count().max(1) as u32;
        let group = self.group(task.group);
        group.used += took;
        match pause {
            Pause::GaveWay => self.workers[task.worker].ready.push_back(task),
            Pause::Waits => group.active -= 1,
            Pause::Ended => {
                (group.alive, group.active) = (group.alive - 1, group.active - 1);
                if group.alive == 0 {
                    self.groups.remove(&task.group);
                }
            }
        }
    }

    /// The task may not have been set aside yet, but it will be before its thread picks again.
    pub fn wake(&mut self, task: TaskId) {
        self.group(task.group).active += 1;
        self.workers[task.worker].ready.push_back(task);
        if let Some(place) = self.idle.iter().position(|idle| *idle == task.worker) {
            self.ring(place);
        }
    }

    /// Wakes up to `most` threads for the tasks that could begin. Where there is none to wake, it
    /// gives the number and the bell of one to start.
    pub fn call_for_help(&mut self, most: usize) -> Vec<(usize, Arc<Bell>)> {
        let vacancies: usize = self.groups.values().map(Group::vacancies).sum();
        let mut to_start = Vec::new();
        for _ in 0..vacancies.saturating_sub(self.coming).min(most) {
            match self.idle.len().checked_sub(1) {
                Some(last) => self.ring(last),
                None if self.workers.len() < self.most_threads => to_start.push(self.add_worker()),
                None => break,
            }
        }
        to_start
    }

    pub fn add_worker(&mut self) -> (usize, Arc<Bell>) {
        let bell = Arc::new(Bell::default());
        self.workers.push(Worker { bell: bell.clone(), ready: VecDeque::new() });
        self.coming += 1;
        (self.workers.len() - 1, bell)
    }

    /// Undoes the only call of [`Self::add_worker`].
    pub fn remove_workers(&mut self) {
        (self.workers, self.coming) = Default::default();
    }

    /// A thread that was called for is about to pick, or will never come.
    pub fn arrive(&mut self) {
        self.coming -= 1;
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        (0..self.idle.len()).rev().for_each(|place| self.ring(place));
    }

    fn ring(&mut self, place: usize) {
        let bell = &self.workers[self.idle.remove(place)].bell;
        self.coming += 1;
        bell.has_rung.store(true, Ordering::Release);
        bell.thread.get().into_iter().for_each(Thread::unpark);
    }

    fn group(&mut self, id: GroupId) -> &mut Group {
        self.groups.get_mut(&id).expect("a group lasts as long as its tasks")
    }
}
