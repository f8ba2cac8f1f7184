//! Joins single rows into batches again before they reach a sink.
//!
//! Rows beside a large array travel one by one. Once the array has been left behind, a sink would
//! store or write each of them as a piece of its own.

use skep_types::encoded::EncodedBatch;
use skep_types::{BATCH_ROWS, Batch, Result};

use crate::kernels::{batch_bytes, compact, concat_batches, estimated_bytes};
use crate::pipeline::{Flow, SinkWriter, Stop};
use crate::position::Position;

/// So many in a row pass at once, since a LIMIT may need no more.
const UNDELAYED_ROWS: usize = 64;
/// A larger row is worth a batch of its own.
const MOST_ROW_BYTES: usize = 4 << 10;
const MOST_WAITING_BYTES: usize = 256 << 10;

pub struct LoneRows<'a> {
    writer: Box<dyn SinkWriter + 'a>,
    /// How many batches of one small row have come in a row.
    streak: usize,
    waiting: Vec<Batch>,
    waiting_bytes: usize,
    position: Position,
}

impl<'a> LoneRows<'a> {
    pub fn before(writer: Box<dyn SinkWriter + 'a>) -> Box<dyn SinkWriter + 'a> {
        let (waiting, position) = Default::default();
        Box::new(Self { writer, streak: 0, waiting, waiting_bytes: 0, position })
    }

    fn flush(&mut self) -> Flow {
        if self.waiting.is_empty() {
            return Ok(());
        }
        self.waiting_bytes = 0;
        self.writer.push(concat_batches(std::mem::take(&mut self.waiting))?, self.position)
    }

    fn end_streak(&mut self) -> Flow {
        self.streak = 0;
        self.flush()
    }
}

impl SinkWriter for LoneRows<'_> {
    fn push(&mut self, batch: Batch, position: Position) -> Flow {
        let bytes = || batch.columns.iter().map(|column| estimated_bytes(column)).sum::<usize>();
        if batch.rows > 1 || bytes() > MOST_ROW_BYTES {
            self.end_streak()?;
            return self.writer.push(batch, position);
        }
        self.streak += 1;
        if self.streak <= UNDELAYED_ROWS {
            return self.writer.push(batch, position);
        }
        let batch = compact(batch)?;
        self.waiting_bytes += batch_bytes(&batch);
        self.waiting.push(batch);
        self.position = position;
        if 2 * self.waiting.len() >= self.streak.min(BATCH_ROWS)
            || self.waiting_bytes > MOST_WAITING_BYTES
        {
            self.flush()?;
        }
        Ok(())
    }

    fn push_encoded(&mut self, batch: EncodedBatch, position: Position, most: usize) -> Flow {
        if batch.rows == 1 {
            return self.push(batch.to_plain()?, position);
        }
        self.end_streak()?;
        self.writer.push_encoded(batch, position, most)
    }

    fn end_morsel(&mut self, position: Position, last: bool) -> Flow {
        self.end_streak()?;
        self.writer.end_morsel(position, last)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        match self.flush() {
            Err(Stop::Failed(error)) => Err(error),
            Ok(()) | Err(Stop::Satisfied) => self.writer.finish(),
        }
    }
}
