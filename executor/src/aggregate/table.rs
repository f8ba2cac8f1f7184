//! Groups, and the state of each aggregate for them.

use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_empty_array};
use arrow::buffer::BooleanBuffer;
use skep_dag::Aggregate;
use skep_types::encoded::EncodedBatch;
use skep_types::function::{Accumulator, BoundAggregate};
use skep_types::{BATCH_ROWS, Batch, HiveType, QueryContext, Result};

use crate::expr::{Widening, cast_arguments};
use crate::groups::{EncodedGroups, GroupTable};
use crate::kernels::{and_valid, gather_batch, gather_values, set_rows, shares_arrays};
use crate::keys::{Direction, Key, SortKeys};
use crate::step::Step;

/// A partition of this many rows of state merges within the cache.
pub const ROWS_PER_PARTITION: usize = 1 << 15;

/// What is aggregated, by positions in widened batches.
pub struct Shape {
    pub keys: Vec<usize>,
    pub order_sensitive: bool,
    key_types: Vec<HiveType>,
    calls: Vec<CallShape>,
    context: Arc<QueryContext>,
    memory: usize,
}

struct CallShape {
    function: BoundAggregate,
    args: Vec<usize>,
    filter: Option<usize>,
    planned_type: HiveType,
    /// How many columns its state has. Known once some table has given its state.
    state_width: OnceLock<usize>,
}

impl Shape {
    pub fn new(aggregate: &Aggregate, widening: &mut Widening, step: &Step) -> Result<Self> {
        let compiler = step.runtime.compiler();
        let keys = widening.add(compiler, aggregate.keys.iter().map(|key| &key.expr))?;
        let mut calls = Vec::new();
        for call in &aggregate.calls {
            let function =
                compiler.bind(&call.function, &call.args, |c| compiler.functions.aggregate(c))?;
            let args = cast_arguments(&call.args, &function.parameters);
            calls.push(CallShape {
                function,
                args: widening.add(compiler, args.iter())?,
                filter: widening.add(compiler, &call.filter)?.pop(),
                planned_type: call.column.ty.clone(),
                state_width: OnceLock::new(),
            });
        }
        Ok(Self {
            keys,
            order_sensitive: calls.iter().any(|call| call.function.order_sensitive),
            key_types: aggregate.keys.iter().map(|key| key.expr.ty.clone()).collect(),
            calls,
            context: step.runtime.context.clone(),
            memory: step.working_share() / 4,
        })
    }

    /// The same rows, in which the columns that are not read take next to no memory.
    pub fn without_unread(&self, mut batch: Batch) -> Batch {
        let filler: ArrayRef =
            Arc::new(BooleanArray::new(BooleanBuffer::new_unset(batch.rows), None));
        for (position, column) in batch.columns.iter_mut().enumerate() {
            let reads =
                |call: &CallShape| call.args.contains(&position) || call.filter == Some(position);
            if !self.keys.contains(&position) && !self.calls.iter().any(reads) {
                *column = filler.clone();
            }
        }
        batch
    }

    /// Whether the keys and arguments could be far larger as plain columns.
    pub fn would_copy_arrays(&self, batch: &EncodedBatch) -> bool {
        let args = self.calls.iter().flat_map(|call| &call.args);
        shares_arrays(&batch.pick_columns(&Vec::from_iter(args.chain(&self.keys).copied())))
    }
}

pub struct AggregateTable {
    shape: Arc<Shape>,
    groups: EncodedGroups,
    accumulators: Vec<Box<dyn Accumulator>>,
}

impl AggregateTable {
    pub fn new(shape: &Arc<Shape>) -> Self {
        Self::with_groups(shape, GroupTable::new(shape.memory))
    }

    /// For one hash partition, whose keys are spread too thinly for an array.
    pub fn for_merging(shape: &Arc<Shape>, rows: usize) -> Self {
        Self::with_groups(shape, GroupTable::for_lookups(rows.min(1 << 16)))
    }

    fn with_groups(shape: &Arc<Shape>, groups: GroupTable) -> Self {
        let accumulators = shape.calls.iter().map(|call| (call.function.accumulator)()).collect();
        Self { shape: shape.clone(), groups: groups.into(), accumulators }
    }

    pub fn len(&self) -> usize {
        if self.shape.keys.is_empty() { 1 } else { self.groups.len() }
    }

    pub fn memory(&self) -> usize {
        self.groups.memory() + self.accumulators.iter().map(|state| state.memory()).sum::<usize>()
    }

    /// The group of each row, unless there are no keys.
    fn assign(&mut self, batch: &EncodedBatch) -> Result<Option<Vec<u32>>> {
        let keys = Some(batch.pick_columns(&self.shape.keys)).filter(|k| !k.columns.is_empty());
        keys.map(|keys| self.groups.assign(keys)).transpose()
    }

    pub fn update(&mut self, batch: &EncodedBatch) -> Result<()> {
        let groups = self.assign(batch)?;
        let count = self.len();
        for (call, accumulator) in self.shape.calls.iter().zip(&mut self.accumulators) {
            let (mut args, mut kept_groups) = (batch.pick_columns(&call.args), None);
            if let Some(filter) = call.filter {
                let filter = batch.columns[filter].to_array()?;
                let filter = filter.as_boolean();
                let rows = set_rows(&and_valid(filter.values().clone(), filter.nulls()));
                args = args.pick_rows(&rows)?;
                kept_groups = groups.as_ref().map(|groups| gather_values(groups, &rows));
            }
            let args = args.to_plain()?;
            match kept_groups.as_ref().or(groups.as_ref()) {
                Some(groups) => accumulator.update(&args.columns, groups, count)?,
                None => accumulator.update_only_group(&args.columns, args.rows)?,
            }
        }
        Ok(())
    }

    /// Adds rows that [`Self::into_state`] gave.
    pub fn merge(&mut self, state: &Batch) -> Result<()> {
        let (keys, mut rest) = state.columns.split_at(self.shape.keys.len());
        let groups = if keys.is_empty() {
            vec![0; state.rows]
        } else {
            self.groups.assign(Batch::new(keys.to_vec(), state.rows).into())?
        };
        let count = self.len();
        for (call, accumulator) in self.shape.calls.iter().zip(&mut self.accumulators) {
            let own;
            (own, rest) = rest.split_at(call.state_width.get().copied().unwrap_or_default());
            accumulator.merge(own, &groups, count)?;
        }
        Ok(())
    }

    /// The keys, and then each aggregate's state.
    pub fn into_state(mut self) -> Result<Batch> {
        let count = self.len();
        let mut columns = key_arrays(self.groups.into_keys(), &self.shape.key_types)?;
        for (call, accumulator) in self.shape.calls.iter().zip(&mut self.accumulators) {
            let state = accumulator.take_state(count)?;
            call.state_width.get_or_init(|| state.len());
            columns.extend(state);
        }
        Ok(Batch::new(columns, count))
    }

    /// A small result comes in the order of its keys, as it does from Hive's one reducer.
    pub fn into_result(mut self) -> Result<Batch> {
        let (count, shape) = (self.len(), &self.shape);
        let directions = vec![Direction::default(); shape.keys.len()];
        let keys = SortKeys { keys: self.groups.into_keys(), directions: &directions };
        let order = (2..=BATCH_ROWS).contains(&count).then(|| keys.sorted_rows(count));
        let mut columns = key_arrays(keys.keys, &shape.key_types)?;
        for (call, accumulator) in shape.calls.iter().zip(&mut self.accumulators) {
            let (result, bound_type) = (accumulator.finish(count)?, &call.function.returns);
            columns.push(skep_types::cast::cast(
                &result,
                bound_type,
                &call.planned_type,
                &shape.context,
            )?);
        }
        let result = Batch::new(columns, count);
        order.map_or(Ok(result.clone()), |order| gather_batch(&result, &order))
    }
}

fn key_arrays(keys: Vec<Key>, types: &[HiveType]) -> Result<Vec<ArrayRef>> {
    let mut keys = keys.into_iter();
    let arrays = types.iter().map(HiveType::carrier_type).map(|ty| match keys.next() {
        Some(key) => key.into_array(&ty),
        None => Ok(new_empty_array(&ty)),
    });
    arrays.collect()
}
