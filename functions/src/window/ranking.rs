//! Functions of a row's place in its partition.

use std::sync::Arc;

use arrow::array::{Float64Array, Int32Array};
use skep_types::function::{
    BoundWindow, Call, Reach, Runs, WindowInput, WindowOptions, WindowValues,
};
use skep_types::{HiveType, Result};

use crate::arguments::Arguments;
use crate::declaration::{Declaration, window};

macro_rules! over_ties {
    ($call:literal) => {
        concat!("SELECT ", $call, " OVER (ORDER BY x) FROM (SELECT explode(array(5, 5, 7)) AS x) t")
    };
}

pub const FUNCTIONS: &[Declaration] = &[
    window(
        &["row_number"],
        "row_number()",
        "The row's number in its partition, from 1.",
        (over_ties!("row_number()"), "1\n2\n3"),
        |call, options| {
            call.count(0..=0)?;
            integers(call, options, |place| place.row + 1).map(ignoring_ties)
        },
    ),
    window(
        &["rank"],
        "rank()",
        "One more than the number of rows that sort before this one.",
        (over_ties!("rank()"), "1\n1\n3"),
        |call, options| integers(call, options, |place| place.ties.start + 1),
    ),
    window(
        &["dense_rank"],
        "dense_rank()",
        "One more than the number of distinct keys that sort before this row's.",
        (over_ties!("dense_rank()"), "1\n1\n2"),
        |call, options| integers(call, options, |place| place.earlier_keys + 1),
    ),
    window(
        &["percent_rank"],
        "percent_rank()",
        "The rank, scaled to run from 0 to 1.",
        (over_ties!("percent_rank()"), "0.0\n0.0\n1.0"),
        |call, options| {
            fractions(call, options, |place| (place.ties.start, (place.rows - 1).max(1)))
        },
    ),
    window(
        &["cume_dist"],
        "cume_dist()",
        "The share of the partition's rows that sort before this one or tie with it.",
        (over_ties!("cume_dist()"), "0.6666666666666666\n0.6666666666666666\n1.0"),
        |call, options| fractions(call, options, |place| (place.ties.end, place.rows)),
    ),
    window(
        &["ntile"],
        "ntile(n)",
        "The row's bucket, from 1, when the partition is cut into n. The first ones are the larger.",
        (over_ties!("ntile(2)"), "1\n1\n2"),
        ntile,
    ),
];

/// Rows are counted from the start of the partition.
struct Place {
    row: usize,
    ties: std::ops::Range<usize>,
    earlier_keys: usize,
    rows: usize,
}

#[inline(always)]
fn for_each_place<T>(input: &WindowInput, value: impl Fn(Place) -> T) -> Vec<T> {
    let Runs { rows: wanted, partitions, peers, mut keys_before } = input.runs.clone();
    let mut values = Vec::with_capacity(wanted.len());
    let mut runs = peers.windows(2).peekable();
    for partition in partitions.windows(2) {
        let (start, rows) = (partition[0], partition[1] - partition[0]);
        let own_runs = std::iter::from_fn(|| runs.next_if(|run| run[0] < partition[1]));
        for (run, earlier_keys) in own_runs.zip(std::mem::take(&mut keys_before)..) {
            let ties = run[0] - start..run[1] - start;
            let place =
                |row: usize| Place { row: row - start, ties: ties.clone(), earlier_keys, rows };
            values.extend(
                (run[0].max(wanted.start)..run[1].min(wanted.end)).map(|row| value(place(row))),
            );
        }
    }
    values
}

fn ignoring_ties(function: BoundWindow) -> BoundWindow {
    BoundWindow { reach: Reach::Number, ..function }
}

fn check_options(call: &Call, options: WindowOptions) -> Result<()> {
    if options == WindowOptions::default() {
        Ok(())
    } else {
        Err(call.invalid("takes neither DISTINCT nor IGNORE NULLS"))
    }
}

fn integers(
    call: &Call,
    options: WindowOptions,
    value: impl Fn(Place) -> usize + Clone + Send + Sync + 'static,
) -> Result<BoundWindow> {
    check_options(call, options)?;
    Ok(BoundWindow::new(call.types(), HiveType::Int, Reach::Place, move |input| {
        let values = Int32Array::from(for_each_place(input, |place| value(place) as i32));
        Ok(WindowValues::alone(Arc::new(values), None))
    }))
}

fn fractions(
    call: &Call,
    options: WindowOptions,
    value: fn(Place) -> (usize, usize),
) -> Result<BoundWindow> {
    check_options(call, options)?;
    Ok(BoundWindow::new(call.types(), HiveType::Double, Reach::Place, move |input| {
        let share = |(part, whole): (usize, usize)| part as f64 / whole as f64;
        let values = Float64Array::from(for_each_place(input, |place| share(value(place))));
        Ok(WindowValues::alone(Arc::new(values), None))
    }))
}

fn ntile(call: &Call, options: WindowOptions) -> Result<BoundWindow> {
    call.count(1..=1)?;
    call.require(0, "an integer", HiveType::is_integer)?;
    let buckets = call.constant(0, &HiveType::BigInt)?.as_int().filter(|buckets| *buckets > 0);
    let buckets =
        buckets.ok_or_else(|| call.invalid("the number of buckets must be positive"))? as usize;
    integers(call, options, move |Place { row, rows, .. }| {
        let (size, larger) = (rows / buckets, rows % buckets);
        1 + if row < larger * (size + 1) { row / (size + 1) } else { (row - larger) / size }
    })
    .map(ignoring_ties)
}
