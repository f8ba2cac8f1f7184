//! The program in which the prompt shows what does not fit on the screen.

use std::env;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(10);

/// A command for the shell, as `$PAGER` is.
#[derive(Clone)]
pub struct Pager(String);

impl Pager {
    /// `$PAGER` or else `less`, if that program is there.
    pub fn find() -> Option<Self> {
        let command = env::var("PAGER").unwrap_or_else(|_| "less".into());
        let program = command.split_whitespace().next()?;
        let is_there = match program.contains('/') {
            true => Path::new(program).is_file(),
            false => env::split_paths(&env::var_os("PATH")?).any(|f| f.join(program).is_file()),
        };
        let can_page = env::var_os("TERM").is_none_or(|terminal| terminal != "dumb");
        (is_there && can_page).then_some(Self(command))
    }

    /// Gives its standard input too.
    pub fn start(&self) -> io::Result<(Paging, File)> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &self.0]).stdin(Stdio::piped());
        if env::var_os("LESS").is_none() {
            // Show colours, leave the text on the screen, and end on Ctrl-C or if all of it fits.
            command.env("LESS", "RXKF");
        }
        let mut child = command.spawn()?;
        let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((Paging(child), OwnedFd::from(input).into()))
    }
}

pub struct Paging(Child);

impl Paging {
    /// Until the user leaves it. Ctrl-C is the pager's meanwhile, so a second one must not end skep.
    pub fn wait(mut self, interrupted: &AtomicBool) {
        while matches!(self.0.try_wait(), Ok(None)) {
            thread::sleep(POLL);
            interrupted.store(false, Ordering::Relaxed);
        }
    }
}
