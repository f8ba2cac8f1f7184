//! A DAG in words and figures, before it is laid out as text or HTML.

use std::time::Duration;

use skep_dag::{Profile, StepProfile, VertexProfile};

pub(crate) struct Description<'a> {
    /// In the order of their numbers.
    pub(super) vertices: Vec<VertexDescription<'a>>,
    pub(super) profile: Option<&'a Profile>,
}

pub(super) struct VertexDescription<'a> {
    pub(super) name: &'a str,
    /// The vertices that it reads, each with the kind of the edge.
    pub(super) sources: Vec<(&'a str, &'static str)>,
    /// One more than that of any of its sources.
    pub(super) level: usize,
    pub(super) steps: Vec<Step<'a>>,
    pub(super) profile: Option<&'a VertexProfile>,
    pub(super) waited_for: Option<&'a str>,
}

pub(super) struct Step<'a> {
    pub(super) title: &'static str,
    pub(super) details: Vec<(&'static str, String)>,
    pub(super) estimated_rows: u64,
    pub(super) profile: Option<&'a StepProfile>,
}

impl Description<'_> {
    /// What the whole run took, a line each.
    pub(super) fn totals(&self) -> Vec<String> {
        let Some(run) = self.profile else { return Vec::new() };
        let [work, path] = [run.cost().work, run.cost().path].map(milliseconds);
        let peak = bytes(run.peak_memory as f64);
        vec![format!("Total work: {work}, critical path: {path}"), format!("Peak memory: {peak}")]
    }
}

impl VertexDescription<'_> {
    pub(super) fn heading(&self) -> String {
        match self.profile {
            Some(run) => {
                let threads = count(run.parallelism, "thread");
                let [time, work, path] =
                    [run.times.elapsed, run.times.cost.work, run.times.cost.path].map(milliseconds);
                let after =
                    self.waited_for.map(|name| format!(" after {name}")).unwrap_or_default();
                format!(
                    "{} (time: {time}, {threads}, work: {work}, path: {path}{after})",
                    self.name
                )
            }
            None => self.name.to_owned(),
        }
    }
}

impl Step<'_> {
    pub(super) fn figures(&self) -> Vec<String> {
        let mut figures = vec![format!("estimated rows: {}", self.estimated_rows)];
        if let Some(run) = self.profile {
            figures.push(format!("actual rows: {}", run.rows));
            figures.push(format!("time: {}", milliseconds(run.time)));
            let amounts = [("peak memory", run.peak_memory), ("spilled", run.spilled_bytes)];
            let amounts = amounts.into_iter().filter(|(_, amount)| *amount > 0);
            figures
                .extend(amounts.map(|(name, amount)| format!("{name}: {}", bytes(amount as f64))));
        }
        figures
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let notes = self.profile.into_iter().flat_map(|run| &run.notes);
        let details = self.details.iter().map(|(name, value)| format!("{name}: {value}"));
        details.chain(notes.map(|note| format!("at run time: {note}")))
    }
}

pub(crate) fn bytes(bytes: f64) -> String {
    match bytes {
        ..10_000.0 => format!("{bytes:.0} bytes"),
        ..1e6 => format!("{:.1} kB", bytes / 1e3),
        ..1e9 => format!("{:.1} MB", bytes / 1e6),
        _ => format!("{:.1} GB", bytes / 1e9),
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1} ms", time.as_secs_f64() * 1e3)
}

pub(super) fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
