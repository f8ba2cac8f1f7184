//! Lengths of strings, and positions in them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use skep_types::coerce::for_comparison;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Chars, Padded, Strings};
use skep_types::{Datum, HiveType, Result};

use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, Text, collect, null_aware, strict};
use crate::row_function;
use crate::scalar::collections::comparer::Comparer;

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["length"],
        "length(text)",
        "The number of characters in a text, or of bytes in a binary.",
        ("length('café')", "4"),
        |call| match call.types()[..] {
            [HiveType::Binary] => octet_length(call),
            _ => character_length(call),
        },
    ),
    scalar(
        &["character_length", "char_length"],
        "character_length(text)",
        "The number of characters in a text, or in a binary read as UTF-8.",
        ("character_length('café')", "4"),
        character_length,
    ),
    scalar(
        &["octet_length"],
        "octet_length(text)",
        "The number of bytes in a text or a binary.",
        ("octet_length('café')", "5"),
        octet_length,
    ),
    scalar(
        &["ascii"],
        "ascii(text)",
        "The first byte, as a signed number, or 0 for an empty text.",
        ("ascii('Ant')", "65"),
        |call| {
            row_function!(call, |text: Text| -> i32 {
                text.0.get(0).map_or(0, |byte| (byte as i8).into())
            })
        },
    ),
    scalar(
        &["instr"],
        "instr(text, part)",
        "Where the part first occurs, or 0.",
        ("instr('banana', 'na')", "3"),
        |call| row_function!(call, |text: Chars, part: Chars| -> i32 { position(text, part, 1) }),
    ),
    scalar(
        &["locate"],
        "locate(part, text [, start])",
        "Where the part first occurs at or after the start, or 0.",
        ("locate('na', 'banana', 4)", "5"),
        locate,
    ),
    scalar(
        &["find_in_set"],
        "find_in_set(text, list)",
        "The text's position in a comma-separated list, or 0.",
        ("find_in_set('b', 'ab,b,c')", "2"),
        |call| row_function!(call, |text: Text, list: Text| -> i32 { find_in_set(text.0, list.0) }),
    ),
    scalar(
        &["field"],
        "field(a, b, ...)",
        "The position of a among the other arguments, or 0. Never NULL.",
        ("field('y', 'x', 'y')", "2"),
        field,
    ),
];

fn character_length(call: &Call) -> Result<BoundScalar> {
    strict(call.takes(&[HiveType::String], 1)?, HiveType::Int, |args, rows| {
        let strings = Strings::new(&args[0]);
        match strings.are_ascii() {
            true => byte_counts(args, rows),
            false => collect(args, rows, |row| strings.chars(row).char_count() as i32),
        }
    })
}

fn octet_length(call: &Call) -> Result<BoundScalar> {
    let ty = if call.types() == [HiveType::Binary] { HiveType::Binary } else { HiveType::String };
    strict(call.takes(&[ty], 1)?, HiveType::Int, byte_counts)
}

fn byte_counts(args: &[Datum], rows: usize) -> Result<ArrayRef> {
    let array = args[0].to_array(rows)?;
    let lengths = array.as_binary_view().views().iter().map(|&view| view as i32).collect();
    Ok(Arc::new(Int32Array::new(lengths, array.nulls().cloned())))
}

#[inline(always)]
fn position(text: Chars, part: Chars, start: i32) -> i32 {
    let Ok(skipped) = usize::try_from(i64::from(start) - 1) else { return 0 };
    if part.is_empty() {
        // Hive finds nothing at position 1, wherever the search starts.
        return (skipped <= text.len()).into();
    }
    let from = if skipped == 0 { 0 } else { text.char_offset(skipped) };
    text.find(from, *part).map_or(0, |at| text.before(at).char_count() as i32 + 1)
}

#[inline(always)]
fn find_in_set(text: Padded, list: Padded) -> i32 {
    let (mut start, mut position) = (0, 1);
    loop {
        let comma = list.find_byte(start, b',');
        if list.slice(start..comma.unwrap_or(list.len())).equals(text) {
            return position;
        }
        let Some(comma) = comma else { return 0 };
        (start, position) = (comma + 1, position + 1);
    }
}

fn locate(call: &Call) -> Result<BoundScalar> {
    call.count(2..=3)?;
    (0..3).try_for_each(|index| call.require(index, "text or a number", is_primitive))?;
    let parameters =
        [HiveType::String, HiveType::String, HiveType::Int][..call.args.len()].to_vec();
    null_aware(parameters, HiveType::Int, |args, rows| {
        let [part, text] = [&args[0], &args[1]].map(Strings::new);
        let starts = args.get(2).map(Column::<Int32Array>::new);
        collect(&args[..2], rows, |row| {
            // Hive gives 0 for a NULL start.
            let start = starts.as_ref().map_or(1, |starts| starts.get(row).unwrap_or(0));
            position(text.chars(row), part.chars(row), start)
        })
    })
}

fn field(call: &Call) -> Result<BoundScalar> {
    call.count(2..)?;
    (0..call.args.len()).try_for_each(|index| call.require(index, "a primitive", is_primitive))?;
    // Hive converts nothing here: a value equals only one of its own kind.
    let kind = |ty: &HiveType| std::mem::discriminant(ty);
    let candidates: Vec<_> =
        (1..call.args.len()).filter(|&index| kind(call.ty(index)) == kind(call.ty(0))).collect();
    let common = candidates.iter().fold(call.ty(0).clone(), |common, &index| {
        for_comparison(&common, call.ty(index)).filter(HiveType::is_decimal).unwrap_or(common)
    });
    let mut parameters = call.types();
    if common.is_decimal() {
        candidates.iter().chain(&[0]).for_each(|&index| parameters[index] = common.clone());
    }
    null_aware(parameters, HiveType::Int, move |args, rows| {
        let wanted = args[0].to_array(rows)?;
        let mut positions = vec![0; rows];
        for &index in candidates.iter().rev() {
            let compare = Comparer::between(&wanted, args[index].stored())?;
            let step = usize::from(!args[index].is_scalar());
            for (row, position) in positions.iter_mut().enumerate() {
                *position = if compare.equal(row, row * step) { index as i32 } else { *position };
            }
        }
        let nulls = wanted.nulls().map(|nulls| !nulls.inner());
        nulls.iter().flat_map(|nulls| nulls.set_indices()).for_each(|row| positions[row] = 0);
        Ok(Arc::new(Int32Array::from(positions)))
    })
}
