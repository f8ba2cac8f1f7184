//! `!command`. As in Hive, no shell is involved: the words are the program and its arguments.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use skep_types::{Error, QueryContext, Result};

use crate::cursor::output::Output;
use crate::job::Job;

const LINES_AHEAD: usize = 256;
/// How long a silent program is waited for before the cancel flag is looked at again.
const PATIENCE: Duration = Duration::from_millis(20);

pub(super) fn run(job: &Job, argument: &str, output: &mut Output) -> Result<()> {
    let mut words = argument.split_whitespace();
    let name = words.next().ok_or_else(|| Error::execution("'!' needs a command after it"))?;
    if job.checking {
        return Ok(());
    }
    let host = &job.context.host;
    let folder = host.working_folder.as_ref().unwrap_or(&host.temp_folder);
    let mut command =
        Command::new(if name.contains('/') { folder.join(name) } else { name.into() });
    command.args(words).env_clear().envs(&host.variables).current_dir(folder);
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.map_err(|cause| Error::file("run", name, cause))?;
    let (printed, (sender, lines)) = (child.stdout.take(), mpsc::sync_channel(LINES_AHEAD));
    let context = job.context.clone();
    let program = Program { name: name.into(), child, lines: Some(lines), context };
    // A read cannot be cancelled, so another thread does it.
    let mut lines = printed.into_iter().flat_map(|out| BufReader::new(out).split(b'\n'));
    let reader = thread::Builder::new().spawn(move || lines.all(|line| sender.send(line).is_ok()));
    reader.map_err(|cause| Error::file("run", name, cause))?;
    output.lines(program);
    Ok(())
}

/// Its lines, and then an error if it failed. Dropping it ends it.
struct Program {
    name: String,
    child: Child,
    lines: Option<Receiver<io::Result<Vec<u8>>>>,
    context: QueryContext,
}

impl Program {
    fn wait(&mut self) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(50);
        loop {
            self.context.check_cancelled()?;
            match self.child.try_wait().map_err(|cause| Error::file("run", &self.name, cause))? {
                Some(status) => return Ok(status),
                None => thread::sleep(pause),
            }
            pause = PATIENCE.min(2 * pause);
        }
    }
}

impl Iterator for Program {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.context.check_cancelled().is_ok() {
            match self.lines.as_ref()?.recv_timeout(PATIENCE) {
                Ok(line) => return Some(line.map_err(|e| Error::file("run", &self.name, e))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.lines = None;
        match self.wait() {
            Ok(status) if status.success() => None,
            Ok(status) => {
                let error = Error::execution(format!("{} failed with {status}", self.name));
                Some(Err(error.with_code(status.code().unwrap_or(1) as u32)))
            }
            Err(error) => Some(Err(error)),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
