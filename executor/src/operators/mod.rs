//! The streaming operators other than joins.

mod generate;
mod unnest;

use skep_dag::{Column, Expand, Expr, Named};
use skep_types::Result;
use skep_types::encoded::EncodedBatch;

use crate::expr::Expression;
use crate::pipeline::{Operator, Stateless};
use crate::step::Step;

pub use generate::generate;

pub fn filter<'a>(terms: &[Expr], input: &[Column], step: &Step) -> Result<Box<dyn Operator + 'a>> {
    let condition = [step.runtime.compiler().condition(terms, input)?];
    let most = step.batch_bytes();
    Ok(Stateless::operator(move |batch, emit| {
        Expression::in_parts(&condition, batch, most, &mut |batch| {
            let mask = condition[0].select(&batch)?;
            emit(crate::kernels::filter_encoded(batch, &mask)?)
        })
    }))
}

pub fn project<'a>(
    columns: &[Named],
    input: &[Column],
    step: &Step,
) -> Result<Box<dyn Operator + 'a>> {
    let exprs = columns.iter().map(|column| &column.expr);
    Ok(projections(vec![step.runtime.compiler().compile_all(exprs, input)?], step))
}

pub fn expand<'a>(
    expand: &Expand,
    input: &[Column],
    step: &Step,
) -> Result<Box<dyn Operator + 'a>> {
    let compiler = step.runtime.compiler();
    let each = expand.projections.iter().map(|projection| compiler.compile_all(projection, input));
    Ok(projections(each.collect::<Result<_>>()?, step))
}

fn projections<'a>(projections: Vec<Vec<Expression>>, step: &Step) -> Box<dyn Operator + 'a> {
    let most = step.batch_bytes();
    Stateless::operator(move |batch, emit| {
        projections.iter().try_for_each(|projection| {
            Expression::in_parts(projection, batch.clone(), most, &mut |batch| {
                emit(EncodedBatch::new(Expression::all_encoded(projection, &batch)?, batch.rows))
            })
        })
    })
}
