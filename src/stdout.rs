//! Standard output, on which a statement can be cancelled while it waits.
//!
//! A write to a full pipe blocks until the reader takes something, which `less` may never do. So a
//! thread of its own writes to a pipe, and the statement waits for it with an eye on the cancel flag.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

/// How long a wait lasts between two looks at the cancel flag.
const PATIENCE: Duration = Duration::from_millis(50);

pub struct Stdout {
    pipe: Option<PipeWriter>,
}

struct PipeWriter {
    to_write: Sender<Vec<u8>>,
    outcomes: Receiver<io::Result<()>>,
    is_busy: bool,
    cancelled: Arc<AtomicBool>,
}

impl Stdout {
    pub fn new(cancelled: Arc<AtomicBool>) -> Self {
        Self { pipe: as_pipe().and_then(|pipe| PipeWriter::start(pipe, cancelled).ok()) }
    }

    /// Empties `bytes`, and may return before they are written. A wait that was cancelled is
    /// [`io::ErrorKind::Interrupted`].
    pub fn write(&mut self, bytes: &mut Vec<u8>) -> io::Result<()> {
        let written = match &mut self.pipe {
            Some(pipe) => pipe.write(std::mem::replace(bytes, Vec::with_capacity(bytes.len()))),
            None => write_now(bytes),
        };
        bytes.clear();
        written
    }

    /// Waits until all has been written.
    pub fn flush(&mut self) -> io::Result<()> {
        self.pipe.as_mut().map_or(Ok(()), PipeWriter::wait)
    }
}

/// A handle of its own, since a write that never ends must not hold the lock of [`io::stdout`].
fn as_pipe() -> Option<File> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned().ok()?);
    let kind = file.metadata().ok()?.file_type();
    (kind.is_fifo() || kind.is_socket()).then_some(file)
}

fn write_now(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

impl PipeWriter {
    fn start(mut pipe: File, cancelled: Arc<AtomicBool>) -> io::Result<Self> {
        let ((to_write, buffers), (report, outcomes)) =
            (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let write_each =
            move || buffers.iter().try_for_each(|bytes| report.send(pipe.write_all(&bytes)));
        thread::Builder::new().spawn(write_each)?;
        Ok(Self { to_write, outcomes, is_busy: false, cancelled })
    }

    fn write(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        if !bytes.is_empty() {
            self.wait()?;
            self.to_write.send(bytes).map_err(io::Error::other)?;
            self.is_busy = true;
        }
        Ok(())
    }

    fn wait(&mut self) -> io::Result<()> {
        while self.is_busy {
            match self.outcomes.recv_timeout(PATIENCE) {
                Ok(outcome) => {
                    self.is_busy = false;
                    return outcome;
                }
                Err(RecvTimeoutError::Timeout) if !self.cancelled.load(Ordering::Relaxed) => {}
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::Interrupted.into()),
                Err(ended) => return Err(io::Error::other(ended)),
            }
        }
        Ok(())
    }
}
