//! LATERAL VIEW: each input row beside the rows that a table function makes of it.

use skep_dag::{Column, Generate};
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::function::Generated;
use skep_types::{BATCH_ROWS, Result};

use super::unnest::Unnest;
use crate::expr::{Expression, cast_arguments, position};
use crate::kernels::{NO_ROW, Picked, in_plain_parts, pickable, share_in_parts, shares_arrays};
use crate::per_thread::PerThread;
use crate::pipeline::{Flow, Operator, Stateless};
use crate::step::Step;

/// Of the input's columns, it passes on only those that are `kept`.
pub fn generate<'a>(
    generate: &Generate,
    input: &[Column],
    kept: &[Column],
    step: &Step,
) -> Result<Box<dyn Operator + 'a>> {
    let (compiler, most) = (step.runtime.compiler(), step.batch_bytes());
    let function =
        compiler.bind(&generate.function, &generate.args, |call| compiler.functions.table(call))?;
    let args = cast_arguments(&generate.args, &function.parameters);
    let (args, outer) = (compiler.compile_all(args.iter(), input)?, generate.outer);
    let kept: Vec<usize> = kept.iter().map(|c| position(input, c.id)).collect::<Result<_>>()?;
    let (kernel, unnest) = (PerThread::new(function.open), Unnest::of(generate));
    Ok(Stateless::operator(move |batch, emit| {
        in_argument_parts(&args, batch, most, &mut |batch, values| {
            let (made, mut sources, repeats) = match unnest
                .and_then(|unnest| unnest.apply(&values[0], outer || !kept.is_empty()))
            {
                Some((made, sources)) => (EncodedBatch::new(made, sources.len()), sources, None),
                None => {
                    let values = EncodedBatch::new(values, batch.rows).to_plain()?.columns;
                    let Generated { batch: made, sources, repeats } =
                        kernel.with(|kernel| kernel(&values, batch.rows))?;
                    (made.into(), sources, repeats)
                }
            };
            let kept = kept.iter().map(|&position| pickable(&batch.columns[position]));
            let kept: Vec<_> = kept.collect::<Result<_>>()?;
            let mut made_rows = None;
            if outer {
                let (inputs, rows) = with_barren_rows(&sources, batch.rows as u32);
                (sources, made_rows) = (inputs, Some(rows));
            }
            let mut emit_rows = |sources: &[u32], made_rows: Option<&[u32]>| {
                let kept = kept.iter().map(|column| Picked::At(column, sources));
                let made = made.columns.iter().map(|column| match made_rows {
                    Some(rows) => Picked::AtOrNull(column, rows),
                    None => Picked::From(column, 0),
                });
                let columns: Vec<_> = kept.chain(made).collect();
                (0..sources.len()).step_by(BATCH_ROWS).try_for_each(|start| {
                    share_in_parts(
                        &columns,
                        start..sources.len().min(start + BATCH_ROWS),
                        most,
                        emit,
                    )
                })
            };
            let Some(repeats) = repeats else { return emit_rows(&sources, made_rows.as_deref()) };
            let made_rows = made_rows.unwrap_or_else(|| (0..made.rows as u32).collect());
            let mut rows = sources.into_iter().zip(made_rows).flat_map(|pair| {
                std::iter::repeat_n(pair, repeats.get(pair.1 as usize).map_or(1, |n| *n as usize))
            });
            loop {
                let (sources, made_rows): (Vec<_>, Vec<_>) = rows.by_ref().take(BATCH_ROWS).unzip();
                if sources.is_empty() {
                    return Ok(());
                }
                emit_rows(&sources, Some(&made_rows))?;
            }
        })
    }))
}

/// Gives `take` parts of `batch` with their arguments, which take about `most` bytes when plain.
fn in_argument_parts(
    args: &[Expression],
    batch: EncodedBatch,
    most: usize,
    take: &mut dyn FnMut(EncodedBatch, Vec<Encoded>) -> Flow,
) -> Flow {
    Expression::in_parts(args, batch, most, &mut |batch| {
        let values = EncodedBatch::new(Expression::all_encoded(args, &batch)?, batch.rows);
        if !shares_arrays(&values) {
            return take(batch, values.columns);
        }
        let mut start = 0;
        in_plain_parts(values, most, &mut |part| {
            start += part.rows;
            take(batch.slice(start - part.rows, part.rows), EncodedBatch::from(part).columns)
        })
    })
}

/// The input row and the made row of each output row, with one for each input row that made none.
fn with_barren_rows(sources: &[u32], input_rows: u32) -> (Vec<u32>, Vec<u32>) {
    let (mut inputs, mut made) = (Vec::new(), Vec::new());
    let mut next = 0;
    for (&source, row) in sources.iter().zip(0..) {
        inputs.extend(next..source);
        made.resize(inputs.len(), NO_ROW);
        inputs.push(source);
        made.push(row);
        next = source + 1;
    }
    inputs.extend(next..input_rows);
    made.resize(inputs.len(), NO_ROW);
    (inputs, made)
}
