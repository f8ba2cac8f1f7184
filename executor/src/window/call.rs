//! One window function, bound to the columns of widened batches.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use skep_dag::{Frame, FrameBound, FrameUnit, SortKey, WindowCall};
use skep_types::function::{
    BoundWindow, Reach, Runs, WindowInput, WindowKernel, WindowResults, WindowValues,
};
use skep_types::{HiveType, QueryContext, Result};

use crate::expr::{Widening, cast_arguments};
use crate::per_thread::PerThread;
use crate::step::Step;

pub struct Call {
    pub function: BoundWindow,
    kernel: PerThread<WindowKernel>,
    pub args: Vec<usize>,
    frame: Frame,
    planned_type: HiveType,
    context: Arc<QueryContext>,
}

impl Call {
    pub fn new(call: &WindowCall, widening: &mut Widening, step: &Step) -> Result<Self> {
        let compiler = step.runtime.compiler();
        let function = compiler.bind(&call.function, &call.args, |bound| {
            compiler.functions.window(bound, call.options)
        })?;
        let args = cast_arguments(&call.args, &function.parameters);
        Ok(Self {
            kernel: PerThread::new(function.open.clone()),
            args: widening.add(compiler, args.iter())?,
            function,
            frame: call.frame,
            planned_type: call.column.ty.clone(),
            context: step.runtime.context.clone(),
        })
    }

    fn uses_frame(&self) -> bool {
        matches!(self.function.reach, Reach::FrameEnds | Reach::MergedFrame(_) | Reach::Frame)
    }

    /// Its frames depend on the values of the order's key.
    pub fn has_range_offset(&self) -> bool {
        let is_offset =
            |bound| matches!(bound, FrameBound::Preceding(_) | FrameBound::Following(_));
        let Frame { unit, start, end } = self.frame;
        self.uses_frame() && unit == FrameUnit::Range && (is_offset(start) || is_offset(end))
    }

    /// Its results depend on which rows tie.
    pub fn sees_ties(&self) -> bool {
        let Frame { unit, start, end } = self.frame;
        let is_whole = [start, end] == [FrameBound::Unbounded; 2];
        matches!(self.function.reach, Reach::Place)
            || self.uses_frame() && unit == FrameUnit::Range && !is_whole
    }

    pub fn works_by_pieces(&self) -> bool {
        !matches!(self.function.reach, Reach::Frame | Reach::Partition) && !self.has_range_offset()
    }

    pub fn frames(
        &self,
        runs: &Runs,
        key: Option<(&SortKey, ArrayRef)>,
    ) -> Result<Vec<Range<u32>>> {
        if self.uses_frame() {
            super::frames::frames(self.frame, runs, key.as_ref())
        } else {
            Ok(Vec::new())
        }
    }

    pub fn evaluate(&self, input: &WindowInput) -> Result<WindowResults> {
        let (from, to) = (self.function.returns.clone(), self.planned_type.clone());
        let context = self.context.clone();
        Ok(Box::new(self.kernel.with(|kernel| kernel(input))?.map(move |part| {
            let WindowValues { values, positions } = part?;
            let values = skep_types::cast::cast(&values, &from, &to, &context)?;
            Ok(WindowValues { values, positions })
        })))
    }
}
