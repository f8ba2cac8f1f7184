//! Takes in what other tasks sent, and proves that each one's rows arrived whole and once.

use std::collections::BTreeMap;
use std::time::Duration;

use arrow::array::RecordBatch;
use datafusion::error::DataFusionError;
use futures::StreamExt;
use futures::stream::BoxStream;
use skep_dag::EdgeId;
use skep_executor::exchange::{Feed, Receiver};
use skep_types::{Error, QueryContext, Result};
use tokio::runtime::Handle;

use super::parcel::{self, Label, TaskId};
use super::report::Report;
use crate::plan::{Channel, Fragment, Spread};
use crate::wire::{self, Fault};

pub type Parcels = BoxStream<'static, Result<RecordBatch, DataFusionError>>;

pub struct Inbox<'a> {
    fragment: &'a Fragment,
    /// One for each of the fragment's inputs.
    streams: Vec<Parcels>,
    task: usize,
    context: &'a QueryContext,
    runtime: Handle,
    /// What the tasks before this one reported.
    pub report: Report,
    /// Why rows are missing. Ballista runs their stage again if it gets its own error back.
    pub loss: Option<DataFusionError>,
}

/// What one sender has delivered.
#[derive(Default)]
struct Delivery {
    parcels: u32,
    /// What each `End` announced: how many parcels, and whether they had few rows.
    ends: Vec<(u32, bool)>,
    /// Rows wait here while the copy may yet be taken in their place.
    few_rows: Vec<(u32, Vec<u8>)>,
    copy: Option<Vec<u8>>,
}

impl<'a> Inbox<'a> {
    pub fn new(
        fragment: &'a Fragment,
        streams: Vec<Parcels>,
        task: usize,
        context: &'a QueryContext,
        runtime: Handle,
    ) -> Self {
        Self { fragment, streams, task, context, runtime, report: Report::default(), loss: None }
    }

    fn next(&mut self, input: usize) -> Result<Option<RecordBatch>> {
        loop {
            self.context.check_cancelled()?;
            let next = self.streams[input].next();
            let waiting = async { tokio::time::timeout(Duration::from_millis(50), next).await };
            if let Ok(next) = self.runtime.block_on(waiting) {
                return next.transpose().map_err(|cause| self.lose(cause));
            }
        }
    }

    fn lose(&mut self, cause: DataFusionError) -> Error {
        Error::execution(self.loss.insert(cause).to_string())
    }

    fn distrust(&mut self, (stage, task): TaskId, what: &str) -> Error {
        let fault = Fault::Lost(format!("task {task} of stage {} {what}", stage + 1));
        self.lose(DataFusionError::Execution(fault.to_text()))
    }

    fn note_end(
        &mut self,
        channel: &Channel,
        sender: TaskId,
        digest: u32,
        report: &[u8],
    ) -> Result<()> {
        let mut heard = if report.is_empty() { Report::default() } else { wire::decode(report)? };
        // Of the tasks that all get one report, the first passes it on.
        heard.tasks.retain(|_, _| self.task == 0 || channel.partitions > 1);
        heard.digests.insert(sender, digest);
        let merged = self.report.merge(heard);
        merged.map_err(|task| self.distrust(task, "was run again, and gave other rows"))
    }

    /// The tasks that this one must hear from, in the order of their rows.
    fn expected(&self, channel: &Channel) -> Vec<TaskId> {
        let tasks = |&(stage, tasks): &(usize, usize)| (0..tasks).map(move |task| (stage, task));
        let all = channel.senders.iter().flat_map(tasks);
        if channel.spread == Spread::Forwarded && channel.partitions > 1 {
            all.skip(self.task).take(1).collect()
        } else {
            all.collect()
        }
    }
}

impl Feed for Inbox<'_> {
    fn fill(&mut self, edge: EdgeId, receiver: Receiver) -> Result<()> {
        let inputs = &self.fragment.inputs;
        let Some(input) = inputs.iter().position(|(fed, _)| *fed == edge) else { return Ok(()) };
        let channel = &inputs[input].1;
        let expected = self.expected(channel).into_iter().zip(0..);
        let mut deliveries: BTreeMap<TaskId, (u32, Delivery)> =
            expected.map(|(sender, place)| (sender, (place, Delivery::default()))).collect();
        while let Some(batch) = self.next(input)? {
            for parcel in parcel::unpack(&batch) {
                let (sender, label, load) = parcel?;
                let Some((place, delivery)) = deliveries.get_mut(&sender) else {
                    return Err(Error::internal(
                        "rows reached a task that they were not meant for",
                    ));
                };
                delivery.parcels += u32::from(!matches!(label, Label::End { .. }));
                match label {
                    Label::Rows { number, are_few: false } => receiver((*place, number), load)?,
                    Label::Rows { number, .. } => delivery.few_rows.push((number, load.into())),
                    Label::Copy => delivery.copy = Some(load.into()),
                    Label::End { parcels, digest, were_few } => {
                        delivery.ends.push((parcels, were_few));
                        self.note_end(channel, sender, digest, load)?;
                    }
                }
            }
        }
        let mut takes_copies = channel.spread == Spread::DealtUnlessFew;
        for (sender, (_, delivery)) in &deliveries {
            match delivery.ends[..] {
                [(parcels, were_few)] if parcels == delivery.parcels => takes_copies &= were_few,
                _ => return Err(self.distrust(*sender, "did not deliver its rows exactly once")),
            }
        }
        for (place, Delivery { few_rows, copy, .. }) in deliveries.into_values() {
            let taken =
                if takes_copies { Vec::from_iter(copy.map(|all| (0, all))) } else { few_rows };
            taken.iter().try_for_each(|(number, rows)| receiver((place, *number), rows))?;
        }
        Ok(())
    }

    fn gives_states(&self, edge: EdgeId) -> bool {
        self.fragment.merging.contains(&edge)
    }
}
