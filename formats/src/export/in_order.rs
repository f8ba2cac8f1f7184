//! Writes a stream of batches to one file, in order, while several threads encode them.
//!
//! Batches are gathered into parts: some lines, a row group or a stripe. Each goes to whichever thread
//! is free. Once more parts are under way than there are threads, the oldest is awaited and appended,
//! so memory is bounded and the query waits for the disk.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use arrow::array::{Array, AsArray};
use parking_lot::Mutex;
use skep_dag::settings::{memory_limit, threads};
use skep_store::OutputFile;
use skep_types::shortcuts::{Shortcut, Shortcuts};
use skep_types::{Batch, Error, Field, QueryContext, Result, Storage};

use crate::write::{FilePart, FileWriter};

/// The size in memory of the rows of a part: of text, which should stay in the cache, and of columns.
const TEXT_PART_BYTES: usize = 2 << 20;
const COLUMNAR_PART_BYTES: (usize, usize) = (1 << 20, 32 << 20);
const MOST_PART_ROWS: usize = 1 << 17;
/// Rows may keep buffers alive that are this many times their size.
const SHARED_BUFFERS: usize = 8;

type Sealed = Result<Box<dyn FilePart>>;
type Work = (Box<dyn FilePart>, Vec<Batch>, Sender<Sealed>);

/// Runs a query, and gives its batches to the argument.
pub type Produce<'a> =
    &'a mut dyn FnMut(&mut (dyn FnMut(Batch) -> Result<()> + Send)) -> Result<()>;

/// Gives the file, which the caller closes.
pub fn write_in_order(
    mut writer: Box<dyn FileWriter>,
    storage: &Storage,
    fields: &[Field],
    context: &QueryContext,
    produce: Produce,
) -> Result<OutputFile> {
    let threads = threads(&context.settings);
    if threads == 1 || !Shortcut::FileParts.is_on() || writer.part().is_none() {
        let most = (memory_limit(&context.settings) as usize / 4).max(COLUMNAR_PART_BYTES.0);
        produce(&mut |batch| {
            writer.write(&batch)?;
            if writer.buffered_bytes() > most { writer.flush() } else { Ok(()) }
        })?;
        return writer.finish();
    }
    let share = memory_limit(&context.settings) as usize / 8 / (threads + 2);
    let part_bytes = match storage.serde == super::SERDE {
        true => TEXT_PART_BYTES,
        false => share.clamp(COLUMNAR_PART_BYTES.0, COLUMNAR_PART_BYTES.1).max(fields.len() << 13),
    };
    let (work, waiting) = channel::<Work>();
    let (waiting, shortcuts) = (&Mutex::new(waiting), Shortcuts::in_force());
    thread::scope(|scope| {
        let mut parts =
            Parts { writer, work, under_way: VecDeque::new(), gathered: Gathered::default() };
        let mut started = 0;
        produce(&mut |batch| {
            if !parts.gathered.add(batch, part_bytes) {
                return Ok(());
            }
            if started < threads {
                started += 1;
                let encoder =
                    thread::Builder::new().spawn_scoped(scope, move || encode(waiting, shortcuts));
                encoder
                    .map_err(|cause| Error::execution(format!("cannot start a thread: {cause}")))?;
            }
            parts.hand_over()?;
            parts.append_until(threads + 1)
        })?;
        if started > 0 {
            parts.hand_over()?;
            parts.append_until(0)?;
        }
        parts.gathered.batches.iter().try_for_each(|batch| parts.writer.write(batch))?;
        parts.writer.finish()
    })
}

/// Until no more work can come.
fn encode(waiting: &Mutex<Receiver<Work>>, shortcuts: Shortcuts) {
    let _shortcuts = shortcuts.enter();
    let next = || waiting.lock().recv();
    while let Ok((mut part, batches, reply)) = next() {
        let sealed =
            batches.into_iter().try_for_each(|batch| part.write(&batch)).and_then(|()| part.seal());
        _ = reply.send(sealed.map(|()| part));
    }
}

#[derive(Default)]
struct Gathered {
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
    held_bytes: usize,
}

impl Gathered {
    /// Whether they now make a part.
    fn add(&mut self, batch: Batch, part_bytes: usize) -> bool {
        for column in &batch.columns {
            self.bytes += match column.as_binary_view_opt() {
                Some(strings) => {
                    size_of::<u128>() * strings.len() + strings.total_buffer_bytes_used()
                }
                None => column.to_data().get_slice_memory_size().unwrap_or_default(),
            };
            self.held_bytes += column.get_buffer_memory_size();
        }
        self.rows += batch.rows;
        self.batches.push(batch);
        self.rows >= MOST_PART_ROWS
            || self.bytes >= part_bytes
            || self.held_bytes >= SHARED_BUFFERS * part_bytes
    }
}

struct Parts {
    writer: Box<dyn FileWriter>,
    work: Sender<Work>,
    under_way: VecDeque<Receiver<Sealed>>,
    gathered: Gathered,
}

fn lost() -> Error {
    Error::internal("a thread that encodes rows has ended")
}

impl Parts {
    fn hand_over(&mut self) -> Result<()> {
        let (reply, sealed) = channel();
        let part = self.writer.part().ok_or_else(lost)?;
        self.work
            .send((part, std::mem::take(&mut self.gathered).batches, reply))
            .map_err(|_| lost())?;
        self.under_way.push_back(sealed);
        Ok(())
    }

    fn append_until(&mut self, under_way: usize) -> Result<()> {
        while self.under_way.len() > under_way
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.writer.append(oldest.recv().map_err(|_| lost())??)?;
        }
        Ok(())
    }
}
