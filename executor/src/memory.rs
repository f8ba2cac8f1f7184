//! A statement's part of the memory budget.
//!
//! Rows that wait on an edge, and join tables, are *resident*: they ask first, and go to disk when
//! refused. What a thread needs to work on is never refused; its owner keeps it within
//! [`Memory::working_share`]. So no operator can starve another.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use skep_types::cache::Caches;

/// So much may be resident without being borrowed, so that a large statement makes no small one spill.
const MOST_OWN_BYTES: usize = 4 << 20;

pub struct Memory {
    limit: usize,
    threads: usize,
    /// For all threads to work on.
    grant: AtomicUsize,
    resident: Mutex<Resident>,
    /// Where resident memory is borrowed, if the statement shares a budget.
    lender: Option<Arc<Caches>>,
    pub held: Gauge,
}

struct Resident {
    bytes: usize,
    own: usize,
    borrowed: usize,
}

impl Memory {
    pub fn alone(limit: usize, threads: usize) -> Self {
        let resident = Mutex::new(Resident { bytes: 0, own: limit / 2, borrowed: 0 });
        let (grant, held) = ((limit / 4).into(), Gauge::default());
        Self { limit, threads, grant, resident, lender: None, held }
    }

    pub fn sharing(limit: usize, threads: usize, grant: usize, lender: Arc<Caches>) -> Self {
        let own = (grant / 4).min(MOST_OWN_BYTES);
        let resident = Mutex::new(Resident { bytes: 0, own, borrowed: 0 });
        let (grant, held) = (grant.into(), Gauge::default());
        Self { limit, threads, grant, resident, lender: Some(lender), held }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn grant(&self) -> usize {
        self.grant.load(Relaxed)
    }

    pub fn cut_grant(&self, to: usize) {
        self.grant.fetch_min(to, Relaxed);
    }

    /// What one operator may work on in one thread. A thread's input and output each take one,
    /// and the rest of the budget is left for the batches between them.
    pub fn working_share(&self) -> usize {
        self.grant() / 2 / self.threads
    }

    /// What the threads work on now.
    pub fn working_bytes(&self) -> usize {
        self.held.now.load(Relaxed).saturating_sub(self.resident.lock().bytes)
    }

    /// About the most that a batch of several rows may take.
    pub fn batch_bytes(&self) -> usize {
        (self.working_share() / 2).clamp(64 << 10, 8 << 20)
    }

    /// The most that may be resident.
    pub fn resident_limit(&self) -> usize {
        self.limit / 2
    }

    pub fn try_add_resident(&self, bytes: usize) -> bool {
        let mut resident = self.resident.lock();
        let total = resident.bytes.saturating_add(bytes);
        if total > self.resident_limit() {
            return false;
        }
        let lacking = total.saturating_sub(resident.own + resident.borrowed);
        if let (1.., Some(lender)) = (lacking, &self.lender) {
            let loans = [lacking.max(self.loan_bytes()), lacking];
            let Some(loan) = loans.into_iter().find(|loan| lender.lend(*loan)) else {
                return false;
            };
            resident.borrowed += loan;
        }
        resident.bytes = total;
        true
    }

    pub fn remove_resident(&self, bytes: usize) {
        let mut resident = self.resident.lock();
        resident.bytes -= bytes;
        let needed = resident.bytes.saturating_sub(resident.own);
        let spare = resident.borrowed - needed;
        if let Some(lender) = self.lender.as_ref().filter(|_| spare > 0)
            && (needed == 0 || spare > 2 * self.loan_bytes())
        {
            lender.take_back(spare);
            resident.borrowed = needed;
        }
    }

    /// It borrows in steps, since all statements share the lender's lock.
    fn loan_bytes(&self) -> usize {
        (self.limit / 512).min(4 << 20)
    }
}

/// Bytes held now, and the most ever held.
#[derive(Default)]
pub struct Gauge {
    now: AtomicUsize,
    peak: AtomicUsize,
}

impl Gauge {
    pub fn change(&self, from: usize, to: usize) {
        let difference = to.wrapping_sub(from);
        let now = self.now.fetch_add(difference, Relaxed).wrapping_add(difference);
        self.peak.fetch_max(now, Relaxed);
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed) as u64
    }
}
