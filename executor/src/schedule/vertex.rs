//! Makes a vertex's source and operators, and streams its rows.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use skep_dag::{self as dag, Column, EdgeId, Expr, Input, Named};
use skep_types::{Batch, Error, Result, Value};

use super::morsels::{Handouts, Morsels};
use super::state::{Chain, Run};
use crate::expr::position;
use crate::join::{BuildSide, HashJoin};
use crate::kernels::concat;
use crate::lone_rows::LoneRows;
use crate::operators;
use crate::parking::parked_at;
use crate::pipeline::{Operator, Pipeline, Source, Stateless, Stop, Units, Yield};
use crate::scan::FileScan;
use crate::step::Step;

/// The stages of a vertex are its input and then its operators' remainders.
const STAGES_PER_VERTEX: usize = 1 << 12;

impl<'a> Run<'a> {
    /// Pushes all of a vertex's rows as far as they go: through the shuffle joins that they probe.
    pub(super) fn stream(&self, index: usize) -> Result<()> {
        let mut chains = vec![self.chain(index)?];
        let mut output = self.dag.vertices[index].output;
        while let Some(join) = self.topology.probed_by[output.0] {
            chains.push(self.chain(join)?);
            output = self.dag.vertices[join].output;
        }
        let operators: Vec<(&dyn Operator, &Step)> = chains
            .iter()
            .flat_map(|chain| chain.iter())
            .map(|(operator, step)| (&**operator as _, &**step))
            .collect();
        let input = &self.vertices[index].input;
        if let Some(source) = input.timed(|| self.source(index))? {
            self.run_stage(index, 0, (&*source, input), &operators, output)?;
        }
        for (place, (operator, step)) in chains[0].iter().enumerate() {
            if let Some(source) = operator.remainder()? {
                self.run_stage(
                    index,
                    place + 1,
                    (&*source, step),
                    &operators[place + 1..],
                    output,
                )?;
            }
        }
        *self.vertices[index].chain.lock() = None;
        Ok(())
    }

    fn run_stage(
        &self,
        vertex: usize,
        stage: usize,
        (source, source_step): (&dyn Source, &Step),
        operators: &[(&dyn Operator, &Step)],
        output: EdgeId,
    ) -> Result<()> {
        let edge = &self.edges[output.0];
        let sink = edge.sink.read();
        let sink = sink.as_ref().ok_or_else(|| Error::internal("an edge has finished too soon"))?;
        let stage = (vertex * STAGES_PER_VERTEX + stage) as u32;
        let threads = source.parallelism().clamp(1, self.runtime.threads);
        self.vertices[vertex].parallelism.fetch_max(threads, Relaxed);
        self.show(vertex, |shown| {
            (shown.total, shown.running) = (shown.total + source.units(), threads)
        });
        let unit_done = || self.show(vertex, |shown| shown.completed += 1);
        sink.begin_stage(stage);
        let handouts = Handouts::default();
        self.runtime.share(threads, &|| {
            let mut morsels = Morsels::new(&handouts, &unit_done);
            let end = (LoneRows::before(sink.writer()), &*edge.step);
            let mut pipeline = Pipeline::new(stage, source_step, operators, end, &mut morsels);
            match source.work(&mut pipeline) {
                Ok(()) | Err(Stop::Satisfied) => pipeline.finish(),
                Err(Stop::Failed(error)) => Err(error),
            }
        })?;
        handouts.charge();
        source.finish();
        Ok(())
    }

    fn source(&self, index: usize) -> Result<Option<Box<dyn Source + 'a>>> {
        Ok(Some(match &self.dag.vertices[index].input {
            Input::Scan(scan) => {
                let filters = scan.runtime_filters.iter().map(|filter| {
                    self.table(filter.edge)
                        .ok()
                        .and_then(|table| table.filters.get(&filter.key).cloned())
                });
                Box::new(FileScan::new(
                    scan,
                    &filters.collect::<Vec<_>>(),
                    self.vertices[index].input.clone(),
                )?)
            }
            Input::Values { columns, rows } => {
                Units::of(vec![self.values(columns, rows)?], |batch, emit| emit(batch.into()))
            }
            Input::Edge(edge) => {
                let mut yielded = self.edges[edge.0].yielded.lock();
                match std::mem::replace(&mut *yielded, Yield::Nothing) {
                    Yield::Rows(source) => source,
                    Yield::Stored(pieces) => {
                        *yielded = Yield::Stored(pieces.clone());
                        Units::numbered(pieces.len(), move |unit, emit| {
                            emit(pieces[unit].load()?.into())
                        })
                    }
                    _ => return Err(Error::internal("an edge has no rows to read")),
                }
            }
            Input::ShuffleJoin { .. } => return Ok(None),
        }))
    }

    fn values(&self, columns: &[Column], rows: &[Vec<Expr>]) -> Result<Batch> {
        let one_row = Batch::new(Vec::new(), 1);
        let arrays = columns.iter().enumerate().map(|(index, column)| {
            let cells = || rows.iter().map(move |row| &row[index]);
            if cells().all(|cell| cell.as_literal().is_some()) {
                return Ok(Value::all_to_array(cells().filter_map(Expr::as_literal), &column.ty));
            }
            let cells =
                cells().map(|cell| self.runtime.compiler().compile(cell, &[])?.array(&one_row));
            concat(&cells.collect::<Result<Vec<_>>>()?)
        });
        Ok(Batch::new(arrays.collect::<Result<_>>()?, rows.len()))
    }

    fn table(&self, edge: EdgeId) -> Result<Arc<BuildSide>> {
        match &*self.edges[edge.0].yielded.lock() {
            Yield::Table(table) => Ok(table.clone()),
            _ => Err(Error::internal("a join's table is not ready")),
        }
    }

    fn chain(&self, index: usize) -> Result<Arc<Chain<'a>>> {
        let slot = &self.vertices[index].chain;
        if let Some(chain) = &*slot.lock() {
            return Ok(chain.clone());
        }
        // A task may be set aside while it makes one, so it does that without the lock.
        let made = Arc::new(self.make_chain(index)?);
        Ok(slot.lock().get_or_insert(made).clone())
    }

    fn make_chain(&self, index: usize) -> Result<Chain<'a>> {
        let (vertex, run) = (&self.dag.vertices[index], &self.vertices[index]);
        let mut chain: Chain = Vec::new();
        let mut columns = match &vertex.input {
            Input::Scan(scan) => {
                let all: Vec<Column> =
                    scan.columns.iter().map(|column| column.column.clone()).collect();
                scan.output
                    .iter()
                    .map(|id| Ok(all[position(&all, *id)?].clone()))
                    .collect::<Result<_>>()?
            }
            Input::Values { columns, .. } => columns.clone(),
            Input::Edge(edge) => self.dag.edges[edge.0].yielded_columns(),
            Input::ShuffleJoin { probe, build, join, .. } => {
                let input = &self.dag.edges[probe.0].columns;
                let operator = HashJoin::new(join, input, self.table(*build)?, run.input.clone())?;
                chain.push((Box::new(operator), run.input.clone()));
                join.output.clone()
            }
        };
        self.fetch_parked(&mut chain, &mut columns, &run.input)?;
        for (place, (operator, step)) in vertex.operators.iter().zip(&run.operators).enumerate() {
            let (made, output): (Box<dyn Operator>, _) = match operator {
                dag::Operator::Filter(terms) => {
                    (operators::filter(terms, &columns, step)?, columns)
                }
                dag::Operator::Project(named) => (
                    operators::project(named, &columns, step)?,
                    named.iter().map(Named::column).collect(),
                ),
                dag::Operator::MapJoin { table, join } => (
                    Box::new(HashJoin::new(join, &columns, self.table(*table)?, step.clone())?),
                    join.output.clone(),
                ),
                dag::Operator::Expand(expand) => {
                    (operators::expand(expand, &columns, step)?, expand.columns.clone())
                }
                dag::Operator::Generate(generate) => {
                    // An array is not copied for each of its own elements unless it is wanted.
                    let mut kept = columns.clone();
                    if let Some(dag::Operator::Project(next)) = vertex.operators.get(place + 1) {
                        let read: Vec<_> = next.iter().flat_map(|n| n.expr.columns()).collect();
                        kept.retain(|column| read.contains(&column.id));
                    }
                    let made = operators::generate(generate, &columns, &kept, step)?;
                    (made, [&kept[..], &generate.columns].concat())
                }
            };
            chain.push((made, step.clone()));
            columns = output;
        }
        let (edge, is_probed) =
            (vertex.output.0, self.topology.probed_by[vertex.output.0].is_some());
        let wanted = &self.dag.edges[edge].columns;
        for place in wanted {
            let Some(parked) = parked_at(place.id) else { continue };
            let parking =
                self.lot.parking(position(&columns, parked)?, self.edges[edge].step.clone());
            chain.push((parking, Step::new(&self.runtime)));
            columns.push(place.clone());
        }
        if is_probed || *wanted != columns {
            let positions: Vec<usize> =
                wanted.iter().map(|column| position(&columns, column.id)).collect::<Result<_>>()?;
            // A probe side has no sink, so its rows are counted here.
            let step =
                if is_probed { self.edges[edge].step.clone() } else { Step::new(&self.runtime) };
            chain.push((
                Stateless::operator(move |batch, emit| emit(batch.pick_columns(&positions))),
                step,
            ));
        }
        Ok(chain)
    }

    /// Puts back the arrays that were parked on the way to the vertex's input.
    fn fetch_parked(
        &self,
        chain: &mut Chain<'a>,
        columns: &mut Vec<Column>,
        step: &Arc<Step>,
    ) -> Result<()> {
        for places in (0..columns.len()).rev() {
            let Some(parked) = parked_at(columns[places].id) else { continue };
            let fetching = self.lot.fetching(position(columns, parked)?, places, step.clone());
            chain.push((fetching, Step::new(&self.runtime)));
            columns.remove(places);
        }
        Ok(())
    }
}
