//! Hive's `matchpath`: finds the rows at which a pattern of conditions begins.

use std::sync::Arc;

use arrow::array::{Array, AsArray, ListArray, StructArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::DataType;
use skep_dag::{Column, MatchPath};
use skep_types::{Batch, Error, Result};

use crate::expr::{Widening, position};
use crate::kernels::{gather, gather_batch};
use crate::pipeline::{Emit, Flow, Sink, SinkWriter, Units, Yield};
use crate::step::Step;
use crate::storing::Storing;
use crate::window::{PartitionOrder, SortedRows, WindowOrder};

pub struct MatchPathSink<'a> {
    order: WindowOrder,
    matcher: Matcher<'a>,
    storing: Storing,
}

struct Matcher<'a> {
    spec: &'a MatchPath,
    conditions: Vec<usize>,
    members: Vec<usize>,
    width: usize,
}

impl<'a> MatchPathSink<'a> {
    pub fn new(spec: &'a MatchPath, columns: &[Column], step: Arc<Step>) -> Result<Self> {
        let mut widening = Widening::new(columns);
        let order = WindowOrder::new(&spec.partition_by, &spec.order_by, &mut widening, &step)?;
        let conditions =
            widening.add(step.runtime.compiler(), spec.pattern.iter().map(|step| &step.0))?;
        let members =
            spec.members.iter().map(|id| position(columns, *id)).collect::<Result<_>>()?;
        let matcher = Matcher { spec, conditions, members, width: columns.len() };
        Ok(Self { order, matcher, storing: Storing::new(widening, step) })
    }
}

impl<'a> Sink<'a> for MatchPathSink<'a> {
    fn writer(&self) -> Box<dyn SinkWriter + '_> {
        Box::new(&self.storing)
    }

    fn finish(self: Box<Self>) -> Result<Yield<'a>> {
        let Self { order, matcher, storing: Storing { step, pile, .. } } = *self;
        let partitions = order.partition(&step, pile.into_ordered())?;
        Ok(Yield::Rows(Units::of(partitions, move |pieces, emit| {
            matcher.run(&order.sort(&step, pieces, PartitionOrder::ByKeys)?, emit)
        })))
    }
}

impl Matcher<'_> {
    fn run(&self, sorted: &SortedRows, emit: Emit) -> Flow {
        for partition in sorted.partitions.windows(2) {
            let rows = &sorted.order[partition[0]..partition[1]];
            let paths = (0..rows.len()).filter_map(|start| {
                self.length(&sorted.rows, &rows[start..])
                    .map(|length| (rows[start], &rows[start..][..length]))
            });
            for paths in paths.collect::<Vec<_>>().chunks(256) {
                emit(self.assemble(&sorted.rows, paths)?.into())?;
            }
        }
        Ok(())
    }

    /// As in Hive, each step takes all the rows that it can, and never gives one back.
    fn length(&self, batch: &Batch, rows: &[u32]) -> Option<usize> {
        let mut steps = self.spec.pattern.iter().zip(&self.conditions);
        steps.try_fold(0, |taken, ((_, least, most), &condition)| {
            let condition = batch.columns[condition].as_boolean();
            let holds =
                |row: &&u32| condition.is_valid(**row as usize) && condition.value(**row as usize);
            let run = rows[taken..]
                .iter()
                .take(most.unwrap_or(u32::MAX) as usize)
                .take_while(holds)
                .count();
            (run >= *least as usize).then_some(taken + run)
        })
    }

    fn assemble(&self, batch: &Batch, paths: &[(u32, &[u32])]) -> Result<Batch> {
        let starts: Vec<u32> = paths.iter().map(|path| path.0).collect();
        let mut output =
            gather_batch(&Batch::new(batch.columns[..self.width].to_vec(), batch.rows), &starts)?;
        let rows: Vec<u32> = paths.iter().flat_map(|path| path.1).copied().collect();
        let members = self.members.iter().map(|&member| gather(&batch.columns[member], &rows));
        let DataType::List(element) = self.spec.path.ty.carrier_type() else {
            return Err(not_a_path());
        };
        let DataType::Struct(fields) = element.data_type().clone() else {
            return Err(not_a_path());
        };
        let structs = StructArray::try_new_with_length(
            fields,
            members.collect::<Result<_>>()?,
            None,
            rows.len(),
        )?;
        let offsets = OffsetBuffer::from_lengths(paths.iter().map(|path| path.1.len()));
        output.columns.push(Arc::new(ListArray::try_new(
            element,
            offsets,
            Arc::new(structs),
            None,
        )?));
        Ok(output)
    }
}

fn not_a_path() -> Error {
    Error::internal("a path is not an array of structs")
}
