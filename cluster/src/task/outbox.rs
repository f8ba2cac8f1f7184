//! Labels and addresses what a task sends.

use arrow::array::RecordBatch;
use skep_executor::exchange::Share;
use skep_types::Result;

use super::parcel::{self, Label, TaskId};
use super::report::Report;
use crate::plan::Output;
use crate::wire;

pub type Post<'a> = &'a mut (dyn FnMut(RecordBatch) -> Result<()> + Send);

pub struct Outbox<'a> {
    sender: TaskId,
    /// For each partition that the task sends to, its address and how many parcels it has had.
    partitions: Vec<(u64, u32)>,
    has_copied: bool,
    digest: crc32fast::Hasher,
    post: Post<'a>,
}

impl<'a> Outbox<'a> {
    pub fn new(sender: TaskId, output: &Output, post: Post<'a>) -> Result<Self> {
        let mut addresses = parcel::addresses(output.partitions)?;
        if let Some(first) = output.forwarded_from {
            addresses = vec![addresses[first + sender.1]];
        }
        let partitions = addresses.into_iter().map(|address| (address, 0)).collect();
        Ok(Self { sender, partitions, has_copied: false, digest: Default::default(), post })
    }

    pub fn partitions(&self) -> usize {
        self.partitions.len()
    }

    pub fn send(&mut self, Share { partition, bytes }: Share) -> Result<()> {
        let place = partition.unwrap_or(0);
        let (address, parcels) = &mut self.partitions[place];
        self.has_copied |= partition.is_none();
        let label = match partition {
            Some(_) => Label::Rows { number: *parcels, are_few: self.has_copied },
            None => Label::Copy,
        };
        *parcels += 1;
        self.digest.update(&address.to_le_bytes());
        self.digest.update(&bytes);
        (self.post)(parcel::pack(*address, self.sender, label, bytes)?)
    }

    pub fn finish(self, report: &Report) -> Result<()> {
        let (digest, mut report) = (self.digest.finalize(), wire::encode(report)?);
        for (address, parcels) in self.partitions {
            let label = Label::End { parcels, digest, were_few: self.has_copied };
            (self.post)(parcel::pack(address, self.sender, label, std::mem::take(&mut report))?)?;
        }
        Ok(())
    }
}
