//! `!command`. As in Hive, no shell is involved: the words are the program and its arguments.

use std::io::{BufRead, BufReader, Split};
use std::process::{Child, ChildStdout, Command, Stdio};

use skep_types::{Error, Result};

use crate::cursor::output::Output;
use crate::job::Job;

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
    let lines = child.stdout.take().map(|out| BufReader::new(out).split(b'\n'));
    output.lines(Program { name: name.into(), child, lines });
    Ok(())
}

/// Its lines, and then an error if it failed. Dropping it ends it.
struct Program {
    name: String,
    child: Child,
    lines: Option<Split<BufReader<ChildStdout>>>,
}

impl Iterator for Program {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let failed = |cause| Error::file("run", &self.name, cause);
        if let Some(line) = self.lines.as_mut()?.next() {
            return Some(line.map_err(failed));
        }
        self.lines = None;
        match self.child.wait() {
            Ok(status) if status.success() => None,
            Ok(status) => {
                let error = Error::execution(format!("{} failed with {status}", self.name));
                Some(Err(error.with_code(status.code().unwrap_or(1) as u32)))
            }
            Err(cause) => Some(Err(failed(cause))),
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
