//! Runs an operation on arrays that many rows share, without copying them for each.
//!
//! `array_contains(shared, x)` cannot run once for each array, since `x` varies. Instead the rows
//! are grouped by their array, and the function gets each array as a constant.

use arrow::array::Array;
use skep_types::Result;
use skep_types::encoded::{Coded, Encoded, EncodedBatch, used_codes};

use super::memo::Compute;
use crate::kernels::{NO_ROW, SHARED_BYTES, bytes_at, gather};

/// As many bytes are copied in the time that one more call takes.
const CALL_BYTES: usize = 4 << 10;
/// A function may copy a constant for each row, so it gets no more rows than would fill this.
const MOST_COPIED_BYTES: usize = 8 << 20;

pub fn without_copies(args: EncodedBatch, compute: Compute) -> Result<Encoded> {
    let mut constant_bytes = 0;
    for (place, arg) in args.columns.iter().enumerate() {
        match arg {
            Encoded::Constant(value, _) if value.data_type().is_nested() => {
                constant_bytes += bytes_at(value, &[0]);
            }
            Encoded::Coded(coded) if is_costly_to_copy(coded) => {
                return by_array(&args, place, coded, compute);
            }
            _ => {}
        }
    }
    let rows = (MOST_COPIED_BYTES / constant_bytes.max(1)).max(1);
    if rows >= args.rows {
        return compute(args);
    }
    let starts = (0..args.rows).step_by(rows);
    let parts = starts.map(|start| compute(args.slice(start, rows.min(args.rows - start))));
    Encoded::concat(&Vec::from_iter(&parts.collect::<Result<Vec<_>>>()?))
}

fn is_costly_to_copy(Coded { dictionary, codes, .. }: &Coded) -> bool {
    let values = dictionary.values();
    let bytes = if values.data_type().is_nested() { bytes_at(values, codes) } else { 0 };
    bytes > SHARED_BYTES * codes.len() && bytes > CALL_BYTES * used_codes(codes).len()
}

fn by_array(args: &EncodedBatch, place: usize, coded: &Coded, compute: Compute) -> Result<Encoded> {
    let (codes, values) = (&coded.codes[..], coded.dictionary.values());
    let mut order = Vec::from_iter(0..args.rows as u32);
    order.sort_by_key(|&row| codes[row as usize]);
    let mut parts = Vec::new();
    for rows in order.chunk_by(|a, b| codes[*a as usize] == codes[*b as usize]) {
        let mut own = args.pick_rows(rows)?;
        own.columns[place] = match codes[rows[0] as usize] {
            NO_ROW => Encoded::null(values.data_type(), rows.len()),
            // The same `Arc` lets a function keep what it has made of the array.
            _ if values.len() == 1 => Encoded::Constant(values.clone(), rows.len()),
            code => Encoded::Constant(gather(values, &[code])?, rows.len()),
        };
        parts.push(without_copies(own, compute)?);
    }
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let mut places = vec![0; args.rows];
    order.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
    Encoded::concat(&Vec::from_iter(&parts))?.pick(&places)
}
