//! Takes arrays, maps, structs and unions apart.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, Int64Array, ListArray};
use arrow::compute::nullif;
use arrow::datatypes::Field as ArrowField;
use skep_types::coerce::is_implicit;
use skep_types::function::{BoundScalar, Call};
use skep_types::{Error, Field, HiveType, Result, Value, codes};

use super::search::Search;
use crate::arguments::Arguments;
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, Lists, constant, list_array, null_aware, pick, strict, struct_array};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["index"],
        "a[i]",
        "The member of an array at a position from 0, or the value of a map's key. NULL if there \
         is none.",
        ("array('x', 'y')[1]", "y"),
        index,
    ),
    scalar(
        &["struct_field"],
        "a.name",
        "A field of a struct, or an array of that field of an array of structs.",
        ("named_struct('id', 7).id", "7"),
        struct_field,
    ),
    scalar(
        &["size"],
        "size(a)",
        "The number of members of an array or a map, or -1 for NULL.",
        ("size(array(4, 5))", "2"),
        size,
    ),
    scalar(
        &["map_keys"],
        "map_keys(map)",
        "The keys. Empty for NULL.",
        ("map_keys(map(1, 'a', 2, 'b'))", "[1,2]"),
        |call| map_side(call, 0),
    ),
    scalar(
        &["map_values"],
        "map_values(map)",
        "The values. Empty for NULL.",
        ("map_values(map(1, 'a', 2, 'b'))", r#"["a","b"]"#),
        |call| map_side(call, 1),
    ),
    scalar(
        &["extract_union"],
        "extract_union(a [, tag])",
        "A union's value if it has the tag. Without a tag, each union in a becomes a struct.",
        ("extract_union(create_union(0, 7, 'x'))", r#"{"tag_0":7,"tag_1":null}"#),
        extract_union,
    ),
];

fn index(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    let (collection, index) = (call.ty(0).clone(), call.ty(1));
    match &collection {
        HiveType::Array(member) if index.is_integer() || *index == HiveType::Void => {
            strict(vec![collection.clone(), HiveType::BigInt], (**member).clone(), |args, rows| {
                let (lists, positions) =
                    (Lists::new(&args[0]), Column::<Int64Array>::new(&args[1]));
                let place = |row| lists.range(row).nth(usize::try_from(positions.get(row)?).ok()?);
                pick(lists.members(), (0..rows).map(place))
            })
        }
        HiveType::Map(key, value) if is_implicit(index, key) => {
            // A cast to CHAR or VARCHAR would cut a longer key down to one that is there.
            let keeps_type =
                key.is_text() && index.is_text() && !matches!(**key, HiveType::Char(_));
            let mut search = Search::default();
            let parameter = if keeps_type { index } else { key }.clone();
            strict(vec![collection.clone(), parameter], (**value).clone(), move |args, rows| {
                let maps = Lists::new(&args[0]);
                let entries = maps.members().as_struct();
                let places = search.places(args, &maps, entries.column(0), rows)?;
                pick(entries.column(1), places.into_iter().map(|place| Some(place? as usize)))
            })
        }
        HiveType::Array(_) => {
            Err(Error::semantic(format!("an array's index must be an integer, not {index}"))
                .with_code(codes::INVALID_MAPINDEX_CONSTANT))
        }
        HiveType::Map(key, _) => {
            Err(Error::semantic(format!("the keys of this map are {key}, not {index}"))
                .with_code(codes::INVALID_MAPINDEX_TYPE))
        }
        other => Err(Error::semantic(format!("[ ] needs an array or a map, not {other}"))
            .with_code(codes::NON_COLLECTION_TYPE)),
    }
}

/// A field of structs, which is NULL where the struct is.
fn field_of(structs: &ArrayRef, index: usize) -> Result<ArrayRef> {
    let field = structs.as_struct().column(index);
    match structs.nulls() {
        Some(nulls) => Ok(nullif(field, &BooleanArray::new(!nulls.inner(), None))?),
        None => Ok(field.clone()),
    }
}

/// The same lists, of other members.
pub fn with_members(
    lists: &ArrayRef,
    convert: impl FnOnce(&ArrayRef) -> Result<ArrayRef>,
) -> Result<ArrayRef> {
    let (_, offsets, members, nulls) = lists.as_list::<i32>().clone().into_parts();
    let members = convert(&members)?;
    let field = Arc::new(ArrowField::new_list_field(members.data_type().clone(), true));
    Ok(Arc::new(ListArray::new(field, offsets, members, nulls)))
}

fn struct_field(call: &Call) -> Result<BoundScalar> {
    call.count(2..=2)?;
    let name = call.constant_text(1)?.to_lowercase();
    let (holder, in_array) = match call.ty(0) {
        HiveType::Array(member) => (&**member, true),
        other => (other, false),
    };
    let HiveType::Struct(fields) = holder else {
        let message = format!(".{name} needs a struct or an array of structs, not {}", call.ty(0));
        return Err(Error::semantic(message).with_code(codes::INVALID_DOT));
    };
    let index = fields.iter().position(|field| field.name == name);
    let index = index.ok_or_else(|| Error::semantic(format!("{holder} has no field {name}")))?;
    let ty = fields[index].ty.clone();
    strict(call.types(), if in_array { HiveType::array(ty) } else { ty }, move |args, rows| {
        let holders = args[0].to_array(rows)?;
        match in_array {
            true => with_members(&holders, |structs| field_of(structs, index)),
            false => field_of(&holders, index),
        }
    })
}

fn size(call: &Call) -> Result<BoundScalar> {
    call.count(1..=1)?;
    call.require(0, "an array or a map", |ty| {
        matches!(ty, HiveType::Array(_) | HiveType::Map(..))
    })?;
    if *call.ty(0) == HiveType::Void {
        return constant(call.types(), Value::Int(-1), HiveType::Int);
    }
    null_aware(call.types(), HiveType::Int, |args, rows| {
        let lists = Lists::new(&args[0]);
        let size = |row| lists.range(row).len() as i32 - i32::from(lists.is_null(row));
        Ok(Arc::new(Int32Array::from(Vec::from_iter((0..rows).map(size)))))
    })
}

fn map_side(call: &Call, side: usize) -> Result<BoundScalar> {
    call.count(1..=1)?;
    let HiveType::Map(key, value) = call.ty(0) else { return Err(call.wrong_type(0, "a map")) };
    null_aware(call.types(), HiveType::Array([key, value][side].clone()), move |args, rows| {
        let maps = Lists::new(&args[0]);
        let mut members = maps.members().as_struct().column(side).clone();
        if !maps.are_dense(rows) {
            members = pick(&members, (0..rows).flat_map(|row| maps.range(row)).map(Some))?;
        }
        Ok(list_array(members, (0..rows).map(|row| maps.range(row).len()), None))
    })
}

fn extract_union(call: &Call) -> Result<BoundScalar> {
    call.count(1..=2)?;
    let ty = call.ty(0).clone();
    if call.args.len() == 1 {
        if without_unions(&ty) == ty {
            return Err(call.wrong_type(0, "a union, or hold one"));
        }
        return strict(call.types(), without_unions(&ty), move |args, rows| {
            unions_to_structs(&args[0].to_array(rows)?, &ty)
        });
    }
    let HiveType::Union(variants) = &ty else { return Err(call.wrong_type(0, "a union")) };
    call.require(1, "an integer", HiveType::is_integer)?;
    let tag = call.constant(1, &HiveType::BigInt)?.as_int().and_then(|tag| tag.try_into().ok());
    let tag: usize = tag
        .filter(|&tag| tag < variants.len())
        .ok_or_else(|| call.invalid(format!("the tag must be from 0 to {}", variants.len() - 1)))?;
    strict(call.types(), variants[tag].clone(), move |args, rows| {
        field_of(&args[0].to_array(rows)?, tag + 1)
    })
}

fn without_unions(ty: &HiveType) -> HiveType {
    match ty {
        HiveType::Array(member) => HiveType::array(without_unions(member)),
        HiveType::Map(key, value) => HiveType::map((**key).clone(), without_unions(value)),
        HiveType::Struct(fields) => HiveType::Struct(
            fields.iter().map(|field| Field::new(&field.name, without_unions(&field.ty))).collect(),
        ),
        HiveType::Union(variants) => {
            let field = |(tag, variant)| Field::new(format!("tag_{tag}"), without_unions(variant));
            HiveType::Struct(variants.iter().enumerate().map(field).collect())
        }
        primitive => primitive.clone(),
    }
}

fn unions_to_structs(array: &ArrayRef, ty: &HiveType) -> Result<ArrayRef> {
    let rebuild = |structs: &ArrayRef, skipped: usize, fields: Vec<(String, &HiveType)>| {
        let columns = structs.as_struct().columns()[skipped..].iter().zip(&fields);
        let columns = columns.map(|(column, (_, ty))| unions_to_structs(column, ty));
        let names = fields.iter().map(|(name, _)| name);
        Ok(struct_array(names, columns.collect::<Result<_>>()?, structs.nulls().cloned()))
    };
    match ty {
        HiveType::Array(member) => {
            with_members(array, |members| unions_to_structs(members, member))
        }
        HiveType::Map(key, value) => with_members(array, |entries| {
            rebuild(entries, 0, vec![("key".into(), key), ("value".into(), value)])
        }),
        HiveType::Struct(fields) if !fields.is_empty() => {
            rebuild(array, 0, fields.iter().map(|field| (field.name.clone(), &field.ty)).collect())
        }
        HiveType::Union(variants) => {
            rebuild(array, 1, (0..).map(|tag| format!("tag_{tag}")).zip(variants.iter()).collect())
        }
        _ => Ok(array.clone()),
    }
}
