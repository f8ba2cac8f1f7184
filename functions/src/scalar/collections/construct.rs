//! Makes arrays, maps, structs and unions of arguments.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int8Array, StructArray, UInt32Array, new_empty_array,
};
use arrow::compute::{concat, nullif, take};
use arrow::datatypes::Int32Type;
use skep_types::coerce::for_branches;
use skep_types::function::{BoundScalar, Call};
use skep_types::{Datum, Error, Field, HiveType, Result};

use super::comparer::Comparer;
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{list_array, map_array, null_aware, pick, struct_array};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(&["array"], "array(a, ...)", "An array.", ("array(1, NULL)", "[1,null]"), array),
    scalar(
        &["map"],
        "map(key, value, ...)",
        "A map. A repeated key takes its last value.",
        ("map('a', 1, 'b', 2)", r#"{"a":1,"b":2}"#),
        map,
    ),
    scalar(
        &["struct"],
        "struct(a, ...)",
        "A struct whose fields are col1, col2 and so on.",
        ("struct(1, 'x')", r#"{"col1":1,"col2":"x"}"#),
        |call| {
            let fields = (0..call.args.len()).map(|index| (format!("col{}", index + 1), index));
            structure(call, fields.collect())
        },
    ),
    scalar(
        &["named_struct"],
        "named_struct(name, value, ...)",
        "A struct with the given constant names.",
        ("named_struct('id', 1)", r#"{"id":1}"#),
        |call| {
            require_pairs(call, "names")?;
            let names = (0..call.args.len()).step_by(2);
            let fields = names.map(|at| Ok((call.constant_text(at)?.to_lowercase(), at + 1)));
            structure(call, fields.collect::<Result<_>>()?)
        },
    ),
    scalar(
        &["create_union"],
        "create_union(tag, a, ...)",
        "A union of the values' types, holding the value that the tag names, from 0.",
        ("create_union(1, 7, 'x')", r#"{1:"x"}"#),
        create_union,
    ),
];

fn require_pairs(call: &Call, first: &str) -> Result<()> {
    match call.args.len() % 2 {
        0 => Ok(()),
        _ => Err(call.invalid(format!("the arguments must be pairs of {first} and values"))),
    }
}

/// The type that holds all the arguments at `indices`. Hive makes it STRING if none has a type.
fn common_type(call: &Call, mut indices: impl Iterator<Item = usize>) -> Result<HiveType> {
    let common = indices.try_fold(HiveType::Void, |common, index| {
        for_branches(&common, call.ty(index))
            .ok_or_else(|| call.wrong_type(index, format!("of a type that goes with {common}")))
    })?;
    Ok(if common == HiveType::Void { HiveType::String } else { common })
}

/// The values of several arguments of one type, in one array.
struct Pooled {
    values: ArrayRef,
    /// Where each argument starts, and how far it moves with each row.
    layout: Vec<(usize, usize)>,
}

impl Pooled {
    fn new<'a>(args: impl Iterator<Item = &'a Datum>, ty: &HiveType) -> Result<Self> {
        let empty = new_empty_array(&ty.carrier_type());
        let (mut arrays, mut layout, mut start) = (vec![&*empty], Vec::new(), 0);
        for arg in args {
            arrays.push(arg.stored());
            layout.push((start, usize::from(!arg.is_scalar())));
            start += arg.stored().len();
        }
        Ok(Self { values: concat(&arrays)?, layout })
    }

    /// The values of some of the arguments in the first row, then those in the second, and so on.
    fn by_rows(&self, args: impl ExactSizeIterator<Item = usize>, rows: usize) -> Result<ArrayRef> {
        let width = args.len();
        let mut places = vec![0; width * rows];
        for (column, arg) in args.enumerate() {
            let slots = places.iter_mut().skip(column).step_by(width);
            slots.enumerate().for_each(|(row, slot)| *slot = self.place(arg, row) as u32);
        }
        Ok(take(&self.values, &UInt32Array::from(places), None)?)
    }

    fn place(&self, arg: usize, row: usize) -> usize {
        let (start, step) = self.layout[arg];
        start + step * row
    }
}

fn array(call: &Call) -> Result<BoundScalar> {
    let member = common_type(call, 0..call.args.len())?;
    let parameters = vec![member.clone(); call.args.len()];
    null_aware(parameters, HiveType::array(member.clone()), move |args, rows| {
        let pooled = &Pooled::new(args.iter(), &member)?;
        Ok(list_array(pooled.by_rows(0..args.len(), rows)?, vec![args.len(); rows], None))
    })
}

fn map(call: &Call) -> Result<BoundScalar> {
    require_pairs(call, "keys")?;
    let count = call.args.len();
    (0..count).step_by(2).try_for_each(|at| call.require(at, "a primitive key", is_primitive))?;
    let key = common_type(call, (0..count).step_by(2))?;
    let value = common_type(call, (1..count).step_by(2))?;
    let parameters = [key.clone(), value.clone()].into_iter().cycle().take(count).collect();
    null_aware(parameters, HiveType::map(key.clone(), value.clone()), move |args, rows| {
        let keys = Pooled::new(args.iter().step_by(2), &key)?;
        let values = Pooled::new(args.iter().skip(1).step_by(2), &value)?;
        let comparer = Comparer::new(&keys.values)?;
        let keys_vary = !args.iter().step_by(2).all(Datum::is_scalar);
        // The first and the last pair with each key.
        let mut pairs: Vec<(usize, usize)> = Vec::new();
        let (mut key_places, mut value_places, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..rows {
            pairs.clear();
            for pair in 0..count / 2 {
                let same = |other| comparer.equal(keys.place(other, row), keys.place(pair, row));
                match pairs.iter_mut().find(|(first, _)| same(*first)) {
                    Some((_, last)) => *last = pair,
                    None => pairs.push((pair, pair)),
                }
            }
            if !keys_vary {
                let keys = keys.by_rows(pairs.iter().map(|pair| pair.0), rows)?;
                let values = values.by_rows(pairs.iter().map(|pair| pair.1), rows)?;
                return Ok(map_array(keys, values, vec![pairs.len(); rows]));
            }
            key_places.extend(pairs.iter().map(|&(first, _)| Some(keys.place(first, row))));
            value_places.extend(pairs.iter().map(|&(_, last)| Some(values.place(last, row))));
            lengths.push(pairs.len());
        }
        Ok(map_array(pick(&keys.values, key_places)?, pick(&values.values, value_places)?, lengths))
    })
}

/// `fields` are names, and the arguments that give their values.
fn structure(call: &Call, fields: Vec<(String, usize)>) -> Result<BoundScalar> {
    let types = fields.iter().map(|(name, index)| Field::new(name, call.ty(*index).clone()));
    null_aware(call.types(), HiveType::Struct(types.collect()), move |args, rows| {
        if fields.is_empty() {
            return Ok(Arc::new(StructArray::new_empty_fields(rows, None)));
        }
        let columns = fields.iter().map(|(_, index)| args[*index].to_array(rows));
        Ok(struct_array(fields.iter().map(|(name, _)| name), columns.collect::<Result<_>>()?, None))
    })
}

fn create_union(call: &Call) -> Result<BoundScalar> {
    call.count(2..=128)?;
    call.require(0, "an integer", HiveType::is_integer)?;
    let mut parameters = call.types();
    parameters[0] = HiveType::Int;
    let ty = HiveType::Union(parameters[1..].into());
    null_aware(parameters, ty, |args, rows| {
        let (tags, count) = (args[0].to_array(rows)?, args.len() as i32 - 1);
        let tags: Int8Array = tags.as_primitive::<Int32Type>().try_unary(|tag| match tag {
            0.. if tag < count => Ok(tag as i8),
            _ => Err(Error::execution(format!("create_union: there is no value for tag {tag}"))),
        })?;
        let mut columns: Vec<ArrayRef> = vec![Arc::new(tags.clone())];
        for (variant, arg) in (0..).zip(&args[1..]) {
            let others = BooleanArray::from_unary(&tags, |tag| tag != variant);
            columns.push(nullif(&arg.to_array(rows)?, &others)?);
        }
        let names = std::iter::once("tag".into()).chain((0..).map(|at| format!("field{at}")));
        Ok(struct_array(names, columns, tags.nulls().cloned()))
    })
}
