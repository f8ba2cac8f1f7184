//! Standard output, on which a statement can be cancelled while it waits.
//!
//! A write to a full pipe blocks until the reader takes something, which `less` may never do. So a
//! thread of its own writes to a pipe, and the statement waits for it with an eye on the cancel flag.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// How long a wait lasts between two looks at the cancel flag. So long a reader may also take over
/// each write of a statement that was cancelled.
const PATIENCE: Duration = Duration::from_millis(200);

pub struct Stdout(Target);

enum Target {
    /// A file or a terminal, which is written at once.
    Direct(File),
    Pipe(PipeWriter),
    /// The process has no standard output.
    Missing,
}

struct PipeWriter {
    to_write: Sender<Vec<u8>>,
    outcomes: Receiver<io::Result<()>>,
    is_busy: bool,
}

impl Stdout {
    /// A handle of its own, since a write that never ends must not hold the lock of [`io::stdout`].
    pub fn of_process() -> Self {
        let file = io::stdout().as_fd().try_clone_to_owned();
        file.map_or(Self(Target::Missing), |file| Self::to(file.into()))
    }

    pub fn to(file: File) -> Self {
        let kind = file.metadata().map(|metadata| metadata.file_type());
        let is_pipe = kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket());
        let writer = is_pipe.then(|| file.try_clone().and_then(PipeWriter::start).ok()).flatten();
        Self(writer.map_or(Target::Direct(file), Target::Pipe))
    }

    /// Empties `bytes`, and may return before they are written. A wait that was cancelled is
    /// [`io::ErrorKind::Interrupted`], and leaves them.
    pub fn write(&mut self, bytes: &mut Vec<u8>, cancelled: &AtomicBool) -> io::Result<()> {
        match &mut self.0 {
            _ if bytes.is_empty() => {}
            Target::Direct(file) => file.write_all(bytes)?,
            Target::Pipe(pipe) => {
                pipe.wait(cancelled)?;
                let taken = std::mem::replace(bytes, Vec::with_capacity(bytes.len()));
                pipe.to_write.send(taken).map_err(io::Error::other)?;
                pipe.is_busy = true;
            }
            Target::Missing => {}
        }
        bytes.clear();
        Ok(())
    }

    /// Waits until all has been written.
    pub fn flush(&mut self, cancelled: &AtomicBool) -> io::Result<()> {
        match &mut self.0 {
            Target::Pipe(pipe) => pipe.wait(cancelled),
            Target::Direct(_) | Target::Missing => Ok(()),
        }
    }
}

impl PipeWriter {
    fn start(mut pipe: File) -> io::Result<Self> {
        let ((to_write, buffers), (report, outcomes)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let write_each =
            move || buffers.iter().try_for_each(|bytes| report.send(pipe.write_all(&bytes)));
        thread::Builder::new().spawn(write_each)?;
        Ok(Self { to_write, outcomes, is_busy: false })
    }

    fn wait(&mut self, cancelled: &AtomicBool) -> io::Result<()> {
        while self.is_busy {
            match self.outcomes.recv_timeout(PATIENCE) {
                Ok(outcome) => {
                    self.is_busy = false;
                    return outcome;
                }
                Err(RecvTimeoutError::Timeout) if !cancelled.load(Ordering::Relaxed) => {}
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::Interrupted.into()),
                Err(ended) => return Err(io::Error::other(ended)),
            }
        }
        Ok(())
    }
}
