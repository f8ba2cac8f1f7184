//! What the operator sees: a line for each statement, and counts for Prometheus.

use std::fmt::{Display, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use jiff::Timestamp;

pub type Log = Box<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    Cancelled,
    TimedOut,
}

impl Outcome {
    const ALL: [Self; 4] = [Self::Succeeded, Self::Failed, Self::Cancelled, Self::TimedOut];

    pub fn name(self) -> &'static str {
        ["succeeded", "failed", "cancelled", "timed_out"][self as usize]
    }
}

pub struct Journal {
    log: Log,
    statements: [AtomicU64; Outcome::ALL.len()],
    microseconds: AtomicU64,
    failed_logins: AtomicU64,
}

impl Journal {
    pub fn new(log: Log) -> Self {
        let (statements, microseconds, failed_logins) = Default::default();
        Self { log, statements, microseconds, failed_logins }
    }

    /// Whatever a client wrote must be quoted in `event`, so that it cannot forge a line.
    pub fn note(&self, event: impl Display) {
        (self.log)(&format!("{:.3} {event}", Timestamp::now()));
    }

    pub fn statement(&self, outcome: Outcome, elapsed: Duration, details: impl Display) {
        self.statements[outcome as usize].fetch_add(1, Relaxed);
        self.microseconds.fetch_add(elapsed.as_micros() as u64, Relaxed);
        let (outcome, seconds) = (outcome.name(), elapsed.as_secs_f64());
        self.note(format_args!("{outcome} seconds={seconds:.3} {details}"));
    }

    pub fn failed_login(&self, details: impl Display) {
        self.failed_logins.fetch_add(1, Relaxed);
        self.note(format_args!("login failed {details}"));
    }

    /// In Prometheus's text format, with the `gauges`.
    pub fn metrics(&self, gauges: &[(&str, u64)]) -> String {
        let mut text = String::from("# TYPE skep_statements_total counter\n");
        for outcome in Outcome::ALL {
            let count = self.statements[outcome as usize].load(Relaxed);
            _ = writeln!(text, "skep_statements_total{{outcome=\"{}\"}} {count}", outcome.name());
        }
        let mut add = |name: &str, kind: &str, value: &dyn Display| {
            _ = writeln!(text, "# TYPE skep_{name} {kind}\nskep_{name} {value}");
        };
        add("statement_seconds_total", "counter", &(self.microseconds.load(Relaxed) as f64 / 1e6));
        add("failed_logins_total", "counter", &self.failed_logins.load(Relaxed));
        gauges.iter().for_each(|(name, value)| add(name, "gauge", value));
        text
    }
}
