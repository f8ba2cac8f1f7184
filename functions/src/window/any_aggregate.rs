//! Any aggregate over frames, through its accumulator: each frame is a group.

use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::{concat, take};
use skep_types::function::{Accumulator, BoundAggregate};
use skep_types::{QueryContext, Result};

use super::distinct::SlidingFirsts;
use super::rows::rows_of;

/// How many states of one level make a state of the next.
const FAN_OUT: u32 = 16;
/// About how many rows or states are fed to an accumulator at once.
const FEED: usize = 1 << 16;

/// One result for each frame.
pub fn evaluate(
    aggregate: &BoundAggregate,
    args: &[ArrayRef],
    left_out: Option<&[ArrayRef]>,
    frames: &[Range<u32>],
    distinct: bool,
    context: &QueryContext,
) -> Result<ArrayRef> {
    let rows = frames.last().map_or(0, |frame| frame.end as usize);
    let overlap_much = frames.iter().map(Range::len).sum::<usize>() > 64 * rows;
    let by_blocks = overlap_much && !distinct && !aggregate.order_sensitive;
    let levels = if by_blocks { levels(aggregate, args, rows)? } else { vec![args.to_vec()] };
    let mut firsts = distinct.then(|| SlidingFirsts::new(args, None)).transpose()?;
    let mut results = Vec::new();
    let mut frames = frames.iter().peekable();
    while frames.peek().is_some() {
        context.check_cancelled()?;
        // For each level, the rows or states to add and the group of each.
        let mut feeds = vec![(Vec::new(), Vec::new()); levels.len()];
        let mut count = 0;
        while let Some(frame) = frames.next_if(|_| count < FEED && feeds[0].0.len() < FEED) {
            match &mut firsts {
                Some(firsts) => feeds[0].0.extend(firsts.of(frame)),
                None => cover(frame.clone(), &mut feeds),
            }
            feeds.iter_mut().for_each(|(items, groups)| groups.resize(items.len(), count as u32));
            count += 1;
        }
        let mut accumulator = (aggregate.accumulator)();
        for (level, (arrays, (items, groups))) in levels.iter().zip(feeds).enumerate() {
            let items = UInt32Array::from(items);
            let taken: Vec<_> =
                arrays.iter().map(|array| take(array, &items, None)).collect::<Result<_, _>>()?;
            if level == 0 {
                accumulator.update(&taken, &groups, count)?
            } else {
                accumulator.merge(&taken, &groups, count)?
            }
        }
        results.push(finish(accumulator, count, left_out)?);
    }
    Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// The rows, then the states of blocks of them, then those of blocks of blocks, and so on.
fn levels(
    aggregate: &BoundAggregate,
    args: &[ArrayRef],
    mut count: usize,
) -> Result<Vec<Vec<ArrayRef>>> {
    let mut levels = vec![args.iter().map(|arg| arg.slice(0, count)).collect::<Vec<_>>()];
    while count > FAN_OUT as usize {
        let groups: Vec<u32> = (0..count as u32).map(|item| item / FAN_OUT).collect();
        count = count.div_ceil(FAN_OUT as usize);
        let mut accumulator = (aggregate.accumulator)();
        match &levels[..] {
            [.., _, below] => accumulator.merge(below, &groups, count)?,
            _ => accumulator.update(&levels[0], &groups, count)?,
        }
        levels.push(accumulator.take_state(count)?);
    }
    Ok(levels)
}

/// Covers the frame with the largest blocks that there are.
fn cover(frame: Range<u32>, feeds: &mut [(Vec<u32>, Vec<u32>)]) {
    let [(items, _), higher @ ..] = feeds else { return };
    let blocks = frame.start.div_ceil(FAN_OUT)..frame.end / FAN_OUT;
    if higher.is_empty() || blocks.is_empty() {
        return items.extend(frame);
    }
    items.extend((frame.start..blocks.start * FAN_OUT).chain(blocks.end * FAN_OUT..frame.end));
    cover(blocks, higher);
}

/// The results of `count` frames, with the rows that were left out of all of them.
pub fn finish(
    mut accumulator: Box<dyn Accumulator>,
    count: usize,
    left_out: Option<&[ArrayRef]>,
) -> Result<ArrayRef> {
    if let Some(state) = left_out {
        let repeated = state.iter().map(|column| rows_of(column, vec![Some(0); count]));
        accumulator.merge(
            &repeated.collect::<Result<Vec<_>>>()?,
            &Vec::from_iter(0..count as u32),
            count,
        )?;
    }
    accumulator.finish(count)
}
