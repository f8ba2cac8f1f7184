//! Functions that fetch a value from another row of the partition.

use arrow::array::{Array, ArrayRef};
use skep_types::cast::can_cast;
use skep_types::function::{
    BoundWindow, Call, NO_ROW, Reach, WindowInput, WindowOptions, WindowValues,
};
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, window};

macro_rules! over_three {
    ($call:literal) => {
        concat!("SELECT ", $call, " OVER (ORDER BY x) FROM (SELECT explode(array(1, 2, 3)) AS x) t")
    };
}

pub const FUNCTIONS: &[Declaration] = &[
    window(
        &["lag"],
        "lag(x [, offset [, default]])",
        "The value `offset` rows (by default 1) before this one, or else `default` or NULL.",
        (over_three!("lag(x)"), "NULL\n1\n2"),
        |call, options| offset(call, options, -1),
    ),
    window(
        &["lead"],
        "lead(x [, offset [, default]])",
        "The value `offset` rows (by default 1) after this one, or else `default` or NULL.",
        (over_three!("lead(x, 2, 0)"), "3\n0\n0"),
        |call, options| offset(call, options, 1),
    ),
    window(
        &["first_value"],
        "first_value(x [, skip_nulls])",
        "The first value of the frame.",
        (over_three!("first_value(x)"), "1\n1\n1"),
        |call, options| frame_end(call, options, false),
    ),
    window(
        &["last_value"],
        "last_value(x [, skip_nulls])",
        "The last value of the frame.",
        (over_three!("last_value(x)"), "1\n2\n3"),
        |call, options| frame_end(call, options, true),
    ),
];

/// The rows that count, and for each row (and the end) how many of them come before it.
struct Candidates {
    rows: Vec<u32>,
    before: Vec<u32>,
}

impl Candidates {
    fn new(values: &ArrayRef, skip_nulls: bool) -> Self {
        let (mut rows, mut before) = (Vec::new(), vec![0]);
        for row in 0..values.len() {
            if !skip_nulls || values.is_valid(row) {
                rows.push(row as u32);
            }
            before.push(rows.len() as u32);
        }
        Self { rows, before }
    }

    fn within(&self, start: usize, end: usize) -> &[u32] {
        &self.rows[self.before[start] as usize..self.before[end] as usize]
    }
}

fn offset(call: &Call, options: WindowOptions, direction: isize) -> Result<BoundWindow> {
    call.count(1..=3)?;
    call.require(1, "an integer", HiveType::is_integer)?;
    let distance =
        if call.args.len() > 1 { call.constant(1, &HiveType::BigInt)?.as_int() } else { Some(1) };
    let distance = distance.and_then(|distance| usize::try_from(distance).ok());
    let distance =
        distance.ok_or_else(|| call.invalid("the offset must not be negative or NULL"))?;
    let mut parameters = call.types();
    if let [value, _, default] = &mut parameters[..] {
        if !can_cast(default, value) {
            return Err(call.wrong_type(2, value));
        }
        default.clone_from(value);
    }
    let reach = if options.ignore_nulls {
        Reach::Partition
    } else {
        Reach::Offset(direction * distance as isize)
    };
    Ok(BoundWindow::new(parameters, call.ty(0).clone(), reach, move |input: &WindowInput| {
        let candidates = &Candidates::new(&input.args[0], options.ignore_nulls);
        let (wanted, default) = (&input.runs.rows, input.args.get(2));
        let mut positions = Vec::with_capacity(wanted.len());
        for partition in input.runs.partitions.windows(2) {
            let rows = partition[0].max(wanted.start)..partition[1].min(wanted.end);
            positions.extend(rows.map(|row| {
                let found = match distance.checked_sub(1) {
                    None => Some(row as u32),
                    Some(skipped) if direction > 0 => {
                        candidates.within(row + 1, partition[1]).get(skipped).copied()
                    }
                    Some(skipped) => {
                        candidates.within(partition[0], row).iter().nth_back(skipped).copied()
                    }
                };
                found.unwrap_or(default.map_or(NO_ROW, |default| (default.len() + row) as u32))
            }));
        }
        let values = match default {
            Some(default) => arrow::compute::concat(&[&input.args[0], default])?,
            None => input.args[0].clone(),
        };
        Ok(WindowValues::alone(values, Some(positions)))
    }))
}

fn frame_end(call: &Call, options: WindowOptions, last: bool) -> Result<BoundWindow> {
    call.count(1..=2)?;
    call.require(1, "a boolean", |ty| *ty == HiveType::Boolean)?;
    let asked =
        call.args.len() > 1 && call.constant(1, &HiveType::Boolean)?.as_bool() == Some(true);
    let skip_nulls = asked || options.ignore_nulls;
    let reach = if skip_nulls { Reach::Frame } else { Reach::FrameEnds };
    Ok(BoundWindow::new(call.types(), call.ty(0).clone(), reach, move |input| {
        let candidates = Candidates::new(&input.args[0], skip_nulls);
        let frames = input
            .frames
            .iter()
            .map(|frame| candidates.within(frame.start as usize, frame.end as usize));
        let ends = frames.map(|rows| if last { rows.last() } else { rows.first() });
        let positions = ends.map(|row| *row.unwrap_or(&NO_ROW)).collect();
        Ok(WindowValues::alone(input.args[0].clone(), Some(positions)))
    }))
}
