//! Adds computed columns to batches, so that stored rows carry their keys and arguments.

use skep_dag::{Column, Expr};
use skep_types::encoded::EncodedBatch;
use skep_types::{Batch, Error, Result};

use super::compile::{Compiler, position};
use super::tree::Expression;

pub struct Widening {
    input: Vec<Column>,
    sources: Vec<Expr>,
    added: Vec<Expression>,
}

impl Widening {
    pub fn new(input: &[Column]) -> Self {
        Self { input: input.to_vec(), sources: Vec::new(), added: Vec::new() }
    }

    /// Where each value will be in a widened batch.
    pub fn add<'e>(
        &mut self,
        compiler: Compiler,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<usize>> {
        exprs.into_iter().map(|expr| self.add_one(compiler, expr)).collect()
    }

    fn add_one(&mut self, compiler: Compiler, expr: &Expr) -> Result<usize> {
        if let Some(id) = expr.as_column() {
            return position(&self.input, id);
        }
        let known = self.sources.iter().position(|source| source == expr && !expr.is_volatile());
        if known.is_none() {
            self.added.push(compiler.compile(expr, &self.input)?);
            self.sources.push(expr.clone());
        }
        Ok(self.input.len() + known.unwrap_or(self.added.len() - 1))
    }

    pub fn apply(&self, mut batch: Batch) -> Result<Batch> {
        let added = Expression::all(&self.added, &batch)?;
        batch.columns.extend(added);
        Ok(batch)
    }

    /// Gives `take` the widened rows, in parts to each of which about `most` bytes were added.
    pub fn apply_in_parts<E: From<Error>>(
        &self,
        batch: Batch,
        most: usize,
        take: &mut dyn FnMut(Batch) -> Result<(), E>,
    ) -> Result<(), E> {
        Expression::in_parts(&self.added, batch, most, &mut |part| take(self.apply(part)?))
    }

    pub fn apply_encoded(&self, mut batch: EncodedBatch) -> Result<EncodedBatch> {
        let added = Expression::all_encoded(&self.added, &batch)?;
        batch.columns.extend(added);
        Ok(batch)
    }

    /// As [`Self::apply_in_parts`].
    pub fn apply_encoded_in_parts<E: From<Error>>(
        &self,
        batch: EncodedBatch,
        most: usize,
        take: &mut dyn FnMut(EncodedBatch) -> Result<(), E>,
    ) -> Result<(), E> {
        Expression::in_parts(&self.added, batch, most, &mut |part| take(self.apply_encoded(part)?))
    }

    /// A widened batch without rows.
    pub fn empty(&self) -> Batch {
        let types = self.input.iter().map(|c| &c.ty).chain(self.sources.iter().map(|e| &e.ty));
        Batch::new(types.map(|ty| arrow::array::new_empty_array(&ty.carrier_type())).collect(), 0)
    }
}
