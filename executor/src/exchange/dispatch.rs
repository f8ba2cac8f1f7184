//! Divides a task's rows among the tasks that come after it.

use std::sync::Arc;

use skep_dag::{Buckets, Column, Route};
use skep_types::function::Functions;
use skep_types::{BATCH_ROWS, Batch, QueryContext, Result};

use crate::aggregate::{AggregateTable, MOST_LOCAL_GROUPS, Shape};
use crate::expr::Widening;
use crate::kernels::{batch_bytes, compact, concat_batches};
use crate::keys::{Key, hash_rows, task_of};
use crate::runtime::Runtime;
use crate::step::Step;
use crate::storage::{ipc, split};
use crate::write::buckets_of;

/// About what each partition is sent at once.
const SHARE_BYTES: usize = 512 << 10;

/// Some rows on their way to another task.
pub struct Share {
    /// `None` for a copy of all the sender's rows, which comes first, and only if they are few.
    /// If every sender made one, a single task may take the copies in place of all other shares.
    pub partition: Option<usize>,
    pub bytes: Vec<u8>,
}

pub struct Dispatcher<'a> {
    step: Arc<Step>,
    widening: Widening,
    divider: Divider<'a>,
    partitions: usize,
    /// The columns to send.
    width: usize,
    table: Option<AggregateTable>,
    waiting: Vec<Batch>,
    waiting_bytes: usize,
    has_sent: bool,
    send: &'a mut (dyn FnMut(Share) -> Result<()> + Send),
}

enum Divider<'a> {
    Keys(Vec<usize>),
    Groups(Arc<Shape>),
    Buckets(&'a Buckets, &'a [Column]),
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        (route, partitions): (&'a Route, usize),
        columns: &'a [Column],
        (functions, context): (Arc<dyn Functions>, &QueryContext),
        send: &'a mut (dyn FnMut(Share) -> Result<()> + Send),
    ) -> Result<Self> {
        let step = Step::new(&Runtime::alone(context, functions));
        let mut widening = Widening::new(columns);
        let divider = match route {
            Route::Whole => Divider::Keys(Vec::new()),
            Route::Keys(keys) => Divider::Keys(widening.add(step.runtime.compiler(), keys)?),
            Route::Groups(aggregate) => {
                Divider::Groups(Arc::new(Shape::new(aggregate, &mut widening, &step)?))
            }
            Route::Buckets(buckets) => Divider::Buckets(buckets, columns),
        };
        Ok(Self {
            step,
            widening,
            width: if let Divider::Groups(_) = divider { usize::MAX } else { columns.len() },
            divider,
            partitions,
            table: None,
            waiting: Vec::new(),
            waiting_bytes: 0,
            has_sent: false,
            send,
        })
    }

    pub fn push(&mut self, batch: Batch) -> Result<()> {
        let batch = self.widening.apply(batch)?;
        let Divider::Groups(shape) = &self.divider else { return self.queue(batch) };
        let table = self.table.get_or_insert_with(|| AggregateTable::new(shape));
        table.update(&batch.into())?;
        if table.len() > MOST_LOCAL_GROUPS || table.memory() > self.step.working_share() / 2 {
            self.queue_states()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.queue_states()?;
        let rows: usize = self.waiting.iter().map(|batch| batch.rows).sum();
        if self.partitions > 1 && !self.has_sent && rows <= BATCH_ROWS {
            let all =
                if rows == 0 { Batch::default() } else { concat_batches(self.waiting.clone())? };
            self.emit(None, all)?;
        }
        self.flush()
    }

    fn queue_states(&mut self) -> Result<()> {
        let Some(table) = self.table.take() else { return Ok(()) };
        let states = table.into_state()?;
        (0..states.rows).step_by(BATCH_ROWS).try_for_each(|start| {
            self.queue(states.slice(start, BATCH_ROWS.min(states.rows - start)))
        })
    }

    fn queue(&mut self, batch: Batch) -> Result<()> {
        if self.waiting_bytes >= (self.partitions * SHARE_BYTES).min(self.step.working_share() / 2)
        {
            self.flush()?;
        }
        let batch = compact(batch)?;
        self.waiting_bytes += batch_bytes(&batch).max(batch.rows / 8);
        self.waiting.push(batch);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        (self.waiting_bytes, self.has_sent) = (0, true);
        let batch = concat_batches(std::mem::take(&mut self.waiting))?;
        if self.partitions == 1 {
            return self.emit(Some(0), batch);
        }
        let partitions = self.partition_each(&batch)?;
        split(&batch, &partitions, self.partitions, &mut |partition, rows| {
            self.emit(Some(partition), rows)
        })
    }

    fn partition_each(&self, batch: &Batch) -> Result<Vec<u32>> {
        let keys = match &self.divider {
            Divider::Keys(keys) => keys.clone(),
            Divider::Groups(shape) => (0..shape.keys.len()).collect(),
            Divider::Buckets(buckets, columns) => {
                let context = &self.step.runtime.context;
                let buckets = buckets_of(buckets, |column| &columns[column].ty, batch, context);
                return Ok(buckets.map(|bucket| bucket % self.partitions as u32).collect());
            }
        };
        let hashes = hash_rows(&Key::all(batch, &keys)?, batch.rows);
        Ok(hashes.into_iter().map(|hash| task_of(hash, self.partitions)).collect())
    }

    fn emit(&mut self, partition: Option<usize>, mut rows: Batch) -> Result<()> {
        rows.columns.truncate(self.width);
        (self.send)(Share { partition, bytes: ipc::encode(&compact(rows)?)? })
    }
}
