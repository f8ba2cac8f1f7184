//! The account of one input, operator or edge: what it holds, what it has done and decided.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_dag::StepProfile;
use skep_types::Result;

use crate::memory::Gauge;
use crate::runtime::Runtime;
use crate::storage::SpillFile;

/// A spill file is followed by another at this size, or at a sixteenth of all that has been spilled.
/// So rows that have been read again give their room back, and few files are open.
const SPILL_FILE_BYTES: u64 = 128 << 20;

pub struct Step {
    pub runtime: Arc<Runtime>,
    rows: AtomicU64,
    nanoseconds: AtomicU64,
    held: Gauge,
    pub spilled_bytes: AtomicU64,
    notes: Mutex<Vec<String>>,
    /// The latest. Each lives as long as some rows in it do.
    spill_file: Mutex<Weak<SpillFile>>,
}

impl Step {
    pub fn new(runtime: &Arc<Runtime>) -> Arc<Self> {
        Arc::new(Self {
            runtime: runtime.clone(),
            rows: 0.into(),
            nanoseconds: 0.into(),
            held: Gauge::default(),
            spilled_bytes: 0.into(),
            notes: Mutex::default(),
            spill_file: Mutex::default(),
        })
    }

    pub fn working_share(&self) -> usize {
        self.runtime.memory.working_share()
    }

    pub fn batch_bytes(&self) -> usize {
        self.runtime.memory.batch_bytes()
    }

    /// Working memory, which is never refused.
    pub fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        let mut reservation = Reservation { step: self.clone(), bytes: 0, resident: false };
        reservation.resize(bytes);
        reservation
    }

    pub fn try_reserve_resident(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        self.runtime.memory.try_add_resident(bytes).then(|| {
            let mut reservation = self.reserve(bytes);
            reservation.resident = true;
            reservation
        })
    }

    pub fn spill_file(&self) -> Result<Arc<SpillFile>> {
        let mut slot = self.spill_file.lock();
        let most = (self.spilled_bytes.load(Relaxed) / 16).max(SPILL_FILE_BYTES);
        if let Some(file) = slot.upgrade().filter(|file| file.length() < most) {
            return Ok(file);
        }
        let file = Arc::new(SpillFile::create(&self.runtime.context)?);
        *slot = Arc::downgrade(&file);
        Ok(file)
    }

    pub fn record(&self, rows: u64, time: Duration) {
        self.rows.fetch_add(rows, Relaxed);
        self.nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub fn timed<R>(&self, work: impl FnOnce() -> R) -> R {
        let start = Instant::now();
        let result = work();
        self.record(0, start.elapsed());
        result
    }

    pub fn note(&self, note: impl Into<String>) {
        let (note, mut notes) = (note.into(), self.notes.lock());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn profile(&self) -> StepProfile {
        StepProfile {
            rows: self.rows.load(Relaxed),
            time: Duration::from_nanos(self.nanoseconds.load(Relaxed)),
            peak_memory: self.held.peak(),
            spilled_bytes: self.spilled_bytes.load(Relaxed),
            notes: self.notes.lock().clone(),
        }
    }
}

/// Bytes that count against the budget until this is dropped.
pub struct Reservation {
    step: Arc<Step>,
    bytes: usize,
    resident: bool,
}

impl Reservation {
    /// For working memory only.
    pub fn resize(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.step.held.change(self.bytes, bytes);
            self.step.runtime.memory.held.change(self.bytes, bytes);
            self.bytes = bytes;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.resident {
            self.step.runtime.memory.remove_resident(self.bytes);
        }
        self.resize(0);
    }
}
