//! Fields and constant subscripts of nested columns as a reader gave them, so that the texts within
//! stay codes. For any other column the function itself is called.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::Field;
use skep_dag::{Comparison, Expr};
use skep_types::encoded::{Encoded, Lists};
use skep_types::{HiveType, Result};

use crate::kernels::{NO_ROW, and_valid, gather_bits};
use crate::keys::{Key, compare};

pub enum Access {
    /// Of a struct, or of each struct of an array.
    Field(usize),
    Member(usize),
    /// The value of a map's first entry with this key.
    Entry(Key),
}

impl Access {
    pub fn of(function: &str, args: &[Expr]) -> Option<Self> {
        let [whole, part] = args else { return None };
        let constant = part.as_literal().filter(|value| !value.is_null())?;
        match (function, &whole.ty) {
            ("struct_field", ty) => {
                let holder = if let HiveType::Array(member) = ty { &**member } else { ty };
                let (HiveType::Struct(fields), name) = (holder, constant.as_str()?) else {
                    return None;
                };
                fields.iter().position(|field| field.name == name).map(Self::Field)
            }
            ("index", HiveType::Array(_)) => constant.as_int()?.try_into().ok().map(Self::Member),
            ("index", HiveType::Map(key, _)) if key.is_text() || key.is_integer() => {
                Key::new(&constant.to_array(&part.ty)).ok().map(Self::Entry)
            }
            _ => None,
        }
    }

    pub fn apply(&self, whole: &Encoded) -> Result<Option<Encoded>> {
        Ok(Some(match (self, whole) {
            (Self::Field(field), Encoded::Structs(structs)) => structs.columns[*field].clone(),
            (Self::Field(field), Encoded::Lists(lists))
                if let Encoded::Structs(structs) = &lists.members =>
            {
                let members = structs.columns[*field].clone();
                let ty = structs.fields[*field].data_type().clone();
                let field = Arc::new(Field::new_list_field(ty, true));
                Encoded::from(Lists { field, members, ..Lists::clone(lists) })
            }
            (&Self::Member(index), Encoded::Lists(lists)) => {
                let places = spans(lists).map(|mut span| span.nth(index).unwrap_or(NO_ROW));
                lists.own_members().pick_or_null(&Vec::from_iter(places))?
            }
            (Self::Entry(key), Encoded::Lists(lists))
                if let Encoded::Structs(entries) = lists.own_members() =>
            {
                let places = first_in_each(lists, &equal_to(&entries.columns[0], key)?);
                entries.columns[1].pick_or_null(&places)?
            }
            _ => return Ok(None),
        }))
    }
}

/// Where each row's members are among [`Lists::own_members`].
fn spans(lists: &Lists) -> impl Iterator<Item = std::ops::Range<u32>> {
    let first = lists.offsets[0];
    lists.offsets.windows(2).map(move |ends| (ends[0] - first) as u32..(ends[1] - first) as u32)
}

fn equal_to(keys: &Encoded, wanted: &Key) -> Result<BooleanBuffer> {
    let test = |keys: &ArrayRef| -> Result<BooleanBuffer> {
        Ok(and_valid(compare(Comparison::Equal, &Key::new(keys)?, wanted), keys.nulls()))
    };
    match keys {
        Encoded::Coded(coded)
            if !coded.nullable && coded.dictionary.values().len() < keys.rows() =>
        {
            Ok(gather_bits(&test(coded.dictionary.values())?, &coded.codes))
        }
        _ => test(&keys.to_array()?),
    }
}

/// For each row, the place of its first member whose bit is set.
fn first_in_each(lists: &Lists, hits: &BooleanBuffer) -> Vec<u32> {
    let words = Vec::from_iter(hits.bit_chunks().iter_padded().chain([0, 0]));
    let first = |span: std::ops::Range<u32>| {
        let mut start = span.start;
        loop {
            let at = start as usize / 64;
            let next = (u128::from(words[at + 1]) << 64 | u128::from(words[at])) >> (start % 64);
            let skipped = (next as u64).trailing_zeros();
            start += skipped;
            if skipped < 64 || start >= span.end {
                return if start < span.end { start } else { NO_ROW };
            }
        }
    };
    spans(lists).map(first).collect()
}
