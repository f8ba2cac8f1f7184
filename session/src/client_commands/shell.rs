//! `!command`. As in Hive, no shell is involved: the words are the program and its arguments.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use skep_types::{Error, Result};

use crate::Client;
use crate::job::Job;

pub(super) fn run(job: &Job, argument: &str, client: &mut dyn Client) -> Result<()> {
    let mut words = argument.split_whitespace();
    let program = words.next().ok_or_else(|| Error::execution("'!' needs a command after it"))?;
    if job.checking {
        return Ok(());
    }
    let failed = |cause| Error::file("run", program, cause);
    let mut command = Command::new(program);
    let child = command.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).spawn();
    let mut child = child.map_err(failed)?;
    let mut lines =
        child.stdout.take().into_iter().flat_map(|out| BufReader::new(out).split(b'\n'));
    let printed = lines.try_for_each(|line| {
        job.context.check_cancelled()?;
        client.line(&line.map_err(failed)?)
    });
    if printed.is_err() {
        _ = child.kill();
    }
    let status = child.wait().map_err(failed)?;
    printed.and(job.context.check_cancelled())?;
    if status.success() {
        return Ok(());
    }
    let error = Error::execution(format!("{program} failed with {status}"));
    Err(error.with_code(status.code().unwrap_or(1) as u32))
}
