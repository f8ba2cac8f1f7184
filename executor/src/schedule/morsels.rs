//! Follows the morsels of one stage: for the progress shown, and for the stage's critical path.
//!
//! Morsels can run side by side, and so can units. But those of one unit are handed out one after
//! another, which for a compressed file is when they are inflated.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use skep_dag::Cost;

use crate::pipeline::Watcher;
use crate::pool::cost;

/// For each unit, the time that handing out its morsels took.
#[derive(Default)]
pub struct Handouts(Mutex<HashMap<usize, Duration>>);

impl Handouts {
    /// Adds the longest to the running task's path. The threads have counted the work.
    pub fn charge(self) {
        let path = self.0.into_inner().into_values().max().unwrap_or_default();
        cost::charge(Cost { work: Duration::ZERO, path });
    }
}

/// One thread's morsels.
pub struct Morsels<'a> {
    handouts: &'a Handouts,
    on_unit_done: &'a (dyn Fn() + Sync),
    before: Cost,
    cost: Cost,
}

impl<'a> Morsels<'a> {
    pub fn new(handouts: &'a Handouts, on_unit_done: &'a (dyn Fn() + Sync)) -> Self {
        Self { handouts, on_unit_done, before: Cost::default(), cost: Cost::default() }
    }
}

impl Watcher for Morsels<'_> {
    fn set_up(&mut self) {
        self.before = cost::take();
    }

    fn begin_morsel(&mut self, unit: usize) {
        let handout = cost::take();
        self.cost.work += handout.work;
        *self.handouts.0.lock().entry(unit).or_default() += handout.path;
    }

    fn end_morsel(&mut self, is_last: bool) {
        self.cost = self.cost.beside(cost::take());
        if is_last {
            (self.on_unit_done)();
        }
    }
}

impl Drop for Morsels<'_> {
    fn drop(&mut self) {
        cost::charge(self.before.then(self.cost));
    }
}
