//! Encodes rows as stripes, in memory.

use std::io;

use skep_types::{BATCH_ROWS, Batch, Error, HiveType, Location, Result};

use super::column::Column;
use super::encode::encode;
use super::key_index::KeyIndex;
use super::statistics::Tally;
use super::streams::Compression;
use crate::orc::clock::WriterZone;
use crate::orc::proto::{self, Encoding, StreamKind};
use crate::write::FilePart;

/// What all the stripes of a file are written by.
#[derive(Clone)]
pub struct Plan {
    pub path: Location,
    /// A struct of all columns.
    pub row: HiveType,
    pub compression: Compression,
    pub stripe_bytes: usize,
    /// The rows of a row group, if there is an index.
    pub stride: Option<usize>,
    pub has_events: bool,
}

impl Plan {
    pub fn failure(&self, cause: io::Error) -> Error {
        Error::file("write", &self.path, cause)
    }
}

pub struct Stripes {
    pub plan: Plan,
    root: Column,
    pub ended: Vec<Stripe>,
}

pub struct Stripe {
    pub rows: u64,
    /// By id.
    pub columns: Vec<Encoded>,
    /// Empty unless its rows are events.
    pub key_index: KeyIndex,
    zone: WriterZone,
    /// These depend on the zone, and that on the stripes before. Each has its id.
    timestamps: Vec<(usize, Column)>,
}

pub struct Encoded {
    pub index: Option<Vec<u8>>,
    pub streams: Vec<(StreamKind, Vec<u8>)>,
    pub encoding: Encoding,
    pub tally: Tally,
}

impl Encoded {
    fn new(column: &Column, plan: &Plan, zone: WriterZone) -> io::Result<Self> {
        let encoded = encode(column, plan.compression, zone)?;
        let (mut tally, mut index) = (Tally::default(), proto::RowIndex::default());
        for (group, positions) in column.groups().zip(encoded.positions) {
            let own = Tally::of(column, group);
            let statistics = Some(own.statistics(&column.ty));
            index.groups.push(proto::RowGroup { positions, statistics });
            tally.add(&own);
        }
        let index = plan.stride.map(|_| plan.compression.message(&index)).transpose()?;
        Ok(Self { index, streams: encoded.streams, encoding: encoded.encoding, tally })
    }
}

impl Stripe {
    fn new(root: Column, plan: &Plan) -> io::Result<Self> {
        let (rows, zone) = (root.present.len() as u64, WriterZone::default());
        let all = root.into_list();
        let key_index =
            if plan.has_events { KeyIndex::of_stripe(&all) } else { Default::default() };
        let mut stripe =
            Self { rows, columns: Vec::new(), key_index, zone, timestamps: Vec::new() };
        for (id, column) in all.into_iter().enumerate() {
            stripe.columns.push(Encoded::new(&column, plan, zone)?);
            stripe.timestamps.extend((column.ty == HiveType::Timestamp).then_some((id, column)));
        }
        Ok(stripe)
    }

    /// Puts its timestamps in a zone that may follow that of the stripe before, and gives it.
    pub fn follow(&mut self, before: WriterZone, plan: &Plan) -> io::Result<WriterZone> {
        let times = Vec::from_iter(self.timestamps.iter().map(|(_, column)| &column.wide[..]));
        let zone = before.fitting(&times);
        for (id, column) in self.timestamps.iter().filter(|_| zone != self.zone) {
            self.columns[*id] = Encoded::new(column, plan, zone)?;
        }
        self.zone = zone;
        Ok(zone)
    }

    fn bytes(&self) -> usize {
        let streams = self.columns.iter().flat_map(|column| &column.streams);
        let timestamps = self.timestamps.iter().map(|(_, column)| column.bytes());
        streams.map(|(_, bytes)| bytes.len()).chain(timestamps).sum()
    }
}

impl Stripes {
    pub fn new(plan: Plan) -> Self {
        Self { root: Column::new(&plan.row), plan, ended: Vec::new() }
    }
}

impl FilePart for Stripes {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let stride = self.plan.stride.unwrap_or(usize::MAX);
        // Small stripes need their size checked often.
        let (step, mut start) = ((self.plan.stripe_bytes / 256).clamp(1000, BATCH_ROWS), 0);
        while start < batch.rows {
            let room = stride - self.root.present.len() % stride;
            let rows = step.min(room).min(batch.rows - start);
            self.root.append_rows(&batch.slice(start, rows))?;
            start += rows;
            if self.root.bytes() >= self.plan.stripe_bytes {
                self.seal()?;
            } else if rows == room {
                self.root.end_group();
            }
        }
        Ok(())
    }

    fn seal(&mut self) -> Result<()> {
        if !self.root.present.is_empty() {
            self.root.end_group();
            let root = std::mem::replace(&mut self.root, Column::new(&self.plan.row));
            self.ended.push(Stripe::new(root, &self.plan).map_err(|e| self.plan.failure(e))?);
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        // Vectors are three quarters full on average.
        self.root.bytes() / 3 * 4 + self.ended.iter().map(Stripe::bytes).sum::<usize>()
    }
}
