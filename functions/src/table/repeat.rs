//! `stack` and `replicate_rows`: rows made of the arguments themselves.

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::{interleave, take};
use arrow::datatypes::Int64Type;
use skep_types::function::{BoundTable, Call, Generated};
use skep_types::{Error, HiveType, Result, Value, coerce};

use super::names::numbered;
use crate::arguments::Arguments;

/// The rows that are made of one batch are all in memory at once.
const MAX_ROWS: usize = 1 << 28;

pub fn stack(call: &Call) -> Result<BoundTable> {
    call.count(2..)?;
    call.require(0, "an integer", HiveType::is_integer)?;
    let height = match call.constant(0, &HiveType::Int)? {
        Value::Int(height @ 1..) => height as usize,
        _ => return Err(call.invalid("the number of rows must be at least 1")),
    };
    let values = call.args.len() - 1;
    let width = values.div_ceil(height);
    let mut types = vec![HiveType::Void; width];
    for index in 0..values {
        let ty = &mut types[index % width];
        let common = coerce::within_family(ty, call.ty(index + 1));
        *ty = common.ok_or_else(|| call.wrong_type(index + 1, format!("{ty}, like its column")))?;
    }
    let mut parameters = vec![HiveType::Int];
    parameters.extend(types.iter().cycle().take(values).cloned());
    let nulls: Vec<ArrayRef> = types.iter().map(|ty| Value::Null.to_array(ty)).collect();
    Ok(BoundTable::new(parameters, numbered("col", &types), move |args, rows| {
        let sources = repeated(std::iter::repeat_n(height, rows))?;
        let column = |(column, null): (usize, &ArrayRef)| {
            let cells = args[1 + column..].iter().step_by(width);
            let cells: Vec<&dyn Array> = cells.chain([null]).map(AsRef::as_ref).collect();
            let given = cells.len() - 1;
            let pick = move |row, level| if level < given { (level, row) } else { (given, 0) };
            let picks = (0..rows).flat_map(|row| (0..height).map(move |level| pick(row, level)));
            Ok(interleave(&cells, &picks.collect::<Vec<_>>())?)
        };
        Ok(Generated::new(nulls.iter().enumerate().map(column).collect::<Result<_>>()?, sources))
    }))
}

pub fn replicate_rows(call: &Call) -> Result<BoundTable> {
    call.count(2..)?;
    call.require(0, "an integer", HiveType::is_integer)?;
    let mut types = call.types();
    types[0] = HiveType::BigInt;
    Ok(BoundTable::new(types.clone(), numbered("col", &types), |args, _| {
        let counts = args[0].as_primitive::<Int64Type>().iter().zip(0u32..);
        let counts =
            counts.filter_map(|(count, row)| Some((count.filter(|n| *n > 0)? as u64, row)));
        let (repeats, sources): (Vec<_>, Vec<_>) = counts.unzip();
        let rows = UInt32Array::from(sources.clone());
        let columns = args.iter().map(|arg| Ok(take(arg, &rows, None)?));
        let once = Generated::new(columns.collect::<Result<_>>()?, sources);
        Ok(Generated { repeats: Some(repeats), ..once })
    }))
}

/// Each row's number, as many times as its count says.
fn repeated(counts: impl Iterator<Item = usize>) -> Result<Vec<u32>> {
    let mut sources = Vec::new();
    for (count, row) in counts.zip(0..) {
        if count > MAX_ROWS - sources.len() {
            return Err(Error::execution(format!("cannot make more than {MAX_ROWS} rows at once")));
        }
        sources.resize(sources.len() + count, row);
    }
    Ok(sources)
}
