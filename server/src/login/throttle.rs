//! Slows guessing. After a failure, the attempts of one address on one account take turns, with a
//! pause between them that doubles. A right password waits its turn too, or the wait would tell.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);
/// An attempt whose turn is further off than this is refused unheard.
const LONGEST_WAIT: Duration = Duration::from_secs(16);
const REMEMBERED: Duration = Duration::from_secs(600);

/// An address, and the account's name. All names that have none share the empty one.
pub type Source = (IpAddr, String);

#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Source, Suspicion>>);

struct Suspicion {
    pause: Duration,
    next_turn: Instant,
}

impl Throttle {
    pub fn take_turn(&self, source: &Source) -> Option<Instant> {
        let (mut all, now) = (self.0.lock(), Instant::now());
        let Some(suspicion) = all.get_mut(source) else { return Some(now) };
        let turn = Some(suspicion.next_turn.max(now)).filter(|turn| *turn < now + LONGEST_WAIT)?;
        suspicion.next_turn = turn + suspicion.pause;
        Some(turn)
    }

    pub fn fail(&self, source: Source) {
        let (mut all, now) = (self.0.lock(), Instant::now());
        all.retain(|_, suspicion| suspicion.next_turn + REMEMBERED > now);
        let first = Suspicion { pause: FIRST_PAUSE / 2, next_turn: now };
        let suspicion = all.entry(source).or_insert(first);
        suspicion.pause = LONGEST_PAUSE.min(suspicion.pause * 2);
        suspicion.next_turn = suspicion.next_turn.max(now + suspicion.pause);
    }

    pub fn forgive(&self, source: &Source) {
        self.0.lock().remove(source);
    }
}
