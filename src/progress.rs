//! The live table of vertices, laid out as Tez's is, for statements that take over a moment.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write as _};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use skep_dag::{Progress, VertexProgress, VertexState};

use crate::Started;
use crate::screen::{has_colour, terminal_size};
use crate::settings::SHOW_PROGRESS;

const FIRST_FRAME: Duration = Duration::from_millis(400);
const FRAME: Duration = Duration::from_millis(100);
const WIDTH: usize = 68;
const BAR: usize = 24;

/// Draws on standard error until it is dropped, and then wipes what it drew.
pub struct LiveTable(Option<(Sender<()>, JoinHandle<()>)>);

impl LiveTable {
    /// If a person is watching.
    pub fn of(statement: &Started) -> Option<Self> {
        let is_watched = io::stdout().is_terminal() && io::stderr().is_terminal();
        let is_wanted = is_watched && statement.settings.boolean(&SHOW_PROGRESS);
        is_wanted.then(|| Self::start(statement.progress.clone())).flatten()
    }

    fn start(progress: Arc<Progress>) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let began = Instant::now();
        let draw = move || {
            let (mut wait, mut drawn) = (FIRST_FRAME, 0);
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let vertices = progress.0.lock().map(|all| all.clone()).unwrap_or_default();
                let lines = if vertices.is_empty() {
                    Vec::new()
                } else {
                    frame(&vertices, began.elapsed())
                };
                redraw(drawn, &lines);
                (wait, drawn) = (FRAME, lines.len());
            }
            redraw(drawn, &[]);
        };
        Some(Self(Some((stop, thread::Builder::new().spawn(draw).ok()?))))
    }
}

impl Drop for LiveTable {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn redraw(old_lines: usize, lines: &[String]) {
    let mut text = if old_lines > 0 { format!("\r\x1b[{old_lines}A\x1b[J") } else { String::new() };
    let (columns, _) = terminal_size();
    for (index, line) in lines.iter().enumerate() {
        // A line that wrapped would put the count of lines out.
        let line = &line[..line.floor_char_boundary(columns.saturating_sub(1))];
        _ = match (index == 0 || index + 1 == lines.len()) && has_colour(&io::stderr()) {
            true => writeln!(text, "\x1b[36m{line}\x1b[0m"),
            false => writeln!(text, "{line}"),
        };
    }
    _ = io::stderr().write_all(text.as_bytes());
}

fn frame(vertices: &[VertexProgress], elapsed: Duration) -> Vec<String> {
    let done = vertices.iter().filter(|vertex| vertex.state == VertexState::Succeeded).count();
    let room = terminal_size().1.saturating_sub(6).max(1);
    // Of more vertices than fit, those that ended go first.
    let mut to_hide = vertices.len().saturating_sub(room);
    let shown = vertices.iter().filter(|vertex| {
        let hidden = to_hide > 0 && vertex.state == VertexState::Succeeded;
        to_hide -= usize::from(hidden);
        !hidden
    });

    let rule = "-".repeat(WIDTH);
    let mut lines = vec![
        "VERTICES                STATUS    TOTAL  COMPLETED  RUNNING  PENDING".into(),
        rule.clone(),
    ];
    for vertex @ VertexProgress { name, state, total, completed, running } in shown.take(room) {
        let name = format!("{name} {}", ".".repeat((vertex.share() * 19.0) as usize));
        let state = format!("{state:?}").to_uppercase();
        let pending = total.saturating_sub(completed + running);
        lines.push(format!(
            "{name:<20.20} {state:>9} {total:>8} {completed:>10} {running:>8} {pending:>8}"
        ));
    }
    let share = VertexProgress::mean_share(vertices);
    let bar = format!("{}>>", "=".repeat((share * (BAR - 2) as f64) as usize));
    let (count, percent, seconds) = (vertices.len(), (share * 100.0) as u8, elapsed.as_secs_f64());
    lines.push(rule);
    lines.push(format!(
        "VERTICES: {done:02}/{count:02}  [{bar:-<BAR$}] {percent:>3}%  ELAPSED: {seconds:.1} s"
    ));
    lines
}
