//! Searches, sorts and combines arrays.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, UInt32Array};
use arrow::compute::{concat, take};
use skep_types::coerce::for_branches;
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Dialect, Texts, formatter};
use skep_types::{Datum, HiveType, Result};

use super::comparer::Comparer;
use super::member_type;
use super::order::sort_key;
use super::search::Search;
use super::sets::{SetOperation, combine};
use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{
    Column, Lists, collect, list_array, null_aware, nulls, pick, strict, write_each,
};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["array_contains"],
        "array_contains(array, value)",
        "Whether the value is a member. False if either is NULL.",
        ("array_contains(array(1, 2), 2)", "true"),
        |call| {
            let mut search = Search::default();
            null_aware(array_and_value(call)?, HiveType::Boolean, move |args, rows| {
                let lists = Lists::new(&args[0]);
                let places = search.places(args, &lists, lists.members(), rows)?;
                collect(&[], rows, |row| places[row].is_some())
            })
        },
    ),
    scalar(
        &["array_position"],
        "array_position(array, value)",
        "The value's first position, from 1, or 0.",
        ("array_position(array('a', 'b'), 'b')", "2"),
        |call| {
            let mut search = Search::default();
            strict(array_and_value(call)?, HiveType::Int, move |args, rows| {
                let lists = Lists::new(&args[0]);
                let places = search.places(args, &lists, lists.members(), rows)?;
                collect(args, rows, |row| {
                    places[row].map_or(0, |at| (at as usize - lists.range(row).start) as i32 + 1)
                })
            })
        },
    ),
    scalar(
        &["sort_array"],
        "sort_array(array)",
        "In ascending order, with NULLs first.",
        ("sort_array(array(3, 1, 2))", "[1,2,3]"),
        |call| {
            call.count(1..=1)?;
            if matches!(member_type(call, 0)?, HiveType::Union(_)) {
                return Err(call.wrong_type(0, "an array of values that have an order"));
            }
            sort(call, Vec::new(), false)
        },
    ),
    scalar(
        &["sort_array_by"],
        "sort_array_by(array, field, ... [, 'ASC' or 'DESC'])",
        "An array of structs in the order of the named fields.",
        ("sort_array_by(array(struct(1), struct(2)), 'col1', 'DESC').col1", "[2,1]"),
        sort_array_by,
    ),
    scalar(
        &["array_min"],
        "array_min(array)",
        "The least member that is not NULL.",
        ("array_min(array(2, NULL, 1))", "1"),
        |call| extreme(call, Ordering::Less),
    ),
    scalar(
        &["array_max"],
        "array_max(array)",
        "The greatest member that is not NULL.",
        ("array_max(array(2, NULL, 1))", "2"),
        |call| extreme(call, Ordering::Greater),
    ),
    scalar(
        &["array_compact"],
        "array_compact(array)",
        "Without NULLs.",
        ("array_compact(array(1, NULL))", "[1]"),
        |call| {
            call.count(1..=1)?;
            same_type(vec![HiveType::array(member_type(call, 0)?)], |args, rows| {
                let lists = Lists::new(&args[0]);
                let Some(nulls) = lists.members().nulls() else { return args[0].to_array(rows) };
                select(lists.members(), args, rows, |row, places| {
                    places.extend(lists.range(row).filter(|&at| nulls.is_valid(at)));
                })
            })
        },
    ),
    scalar(
        &["array_remove"],
        "array_remove(array, value)",
        "Without the value.",
        ("array_remove(array(1, 2, 1), 1)", "[2]"),
        |call| {
            same_type(array_and_value(call)?, |args, rows| {
                let (lists, step) = (Lists::new(&args[0]), usize::from(!args[1].is_scalar()));
                let comparer = Comparer::between(lists.members(), args[1].stored())?;
                select(lists.members(), args, rows, |row, places| {
                    places.extend(lists.range(row).filter(|&at| !comparer.equal(at, row * step)));
                })
            })
        },
    ),
    scalar(
        &["array_append"],
        "array_append(array, value)",
        "With the value, which may be NULL, at the end.",
        ("array_append(array(1), 2)", "[1,2]"),
        array_append,
    ),
    scalar(
        &["array_slice"],
        "array_slice(array, start, length)",
        "Members from a position that counts from 0. Empty if the array has too few.",
        ("array_slice(array(1, 2, 3), 1, 2)", "[2,3]"),
        array_slice,
    ),
    scalar(
        &["array_distinct"],
        "array_distinct(array)",
        "Without repeats.",
        ("array_distinct(array(2, 1, 2))", "[2,1]"),
        |call| set_operation(call, 1, SetOperation::Union),
    ),
    scalar(
        &["array_union"],
        "array_union(a, b)",
        "The members of either array, without repeats.",
        ("array_union(array(1, 2), array(2, 3))", "[1,2,3]"),
        |call| set_operation(call, 2, SetOperation::Union),
    ),
    scalar(
        &["array_intersect"],
        "array_intersect(a, b)",
        "The members of both arrays, without repeats.",
        ("array_intersect(array(1, 2), array(2, 3))", "[2]"),
        |call| set_operation(call, 2, SetOperation::Intersect),
    ),
    scalar(
        &["array_except"],
        "array_except(a, b)",
        "The members of a that are not in b, without repeats.",
        ("array_except(array(1, 2), array(2, 3))", "[1]"),
        |call| set_operation(call, 2, SetOperation::Except),
    ),
    scalar(
        &["array_join"],
        "array_join(array, separator [, for_null])",
        "The members as one text. NULLs are left out, unless a text is given for them.",
        ("array_join(array(1, NULL, 3), '-', '?')", "1-?-3"),
        array_join,
    ),
];

/// The type in which an array's members meet those of argument 2. Text meets only text.
fn shared_type(call: &Call, other: &HiveType) -> Result<HiveType> {
    let member = member_type(call, 0)?;
    let untyped = member == HiveType::Void || *other == HiveType::Void;
    for_branches(&member, other)
        .filter(|_| untyped || member.is_text() == other.is_text())
        .ok_or_else(|| call.wrong_type(1, format!("of a type that goes with {member}")))
}

fn array_and_value(call: &Call) -> Result<Vec<HiveType>> {
    call.count(2..=2)?;
    let member = shared_type(call, call.ty(1))?;
    Ok(vec![HiveType::array(member.clone()), member])
}

/// A strict function whose result has the type of its first parameter.
fn same_type(
    parameters: Vec<HiveType>,
    kernel: impl Fn(&[Datum], usize) -> Result<ArrayRef> + Clone + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let returns = parameters[0].clone();
    strict(parameters, returns, kernel)
}

/// Arrays of the `members` whose places `choose` appends for each row.
fn select(
    members: &ArrayRef,
    strict_args: &[Datum],
    rows: usize,
    mut choose: impl FnMut(usize, &mut Vec<usize>),
) -> Result<ArrayRef> {
    let nulls = nulls(strict_args, rows);
    let (mut places, mut lengths) = (Vec::with_capacity(members.len()), Vec::with_capacity(rows));
    for row in 0..rows {
        let start = places.len();
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
            choose(row, &mut places);
        }
        lengths.push(places.len() - start);
    }
    let places = UInt32Array::from(Vec::from_iter(places.iter().map(|&at| at as u32)));
    Ok(list_array(take(members, &places, None)?, lengths, nulls))
}

/// Sorts by `fields` of the members, or by the members themselves if there are none.
fn sort(call: &Call, fields: Vec<usize>, descending: bool) -> Result<BoundScalar> {
    let mut parameters = call.types();
    parameters[0] = HiveType::array(member_type(call, 0)?);
    let member = member_type(call, 0)?;
    same_type(parameters, move |args, rows| {
        let lists = Lists::new(&args[0]);
        let members = sort_key(lists.members(), &member)?;
        let keys = match fields.is_empty() {
            true => vec![members.clone()],
            false => fields.iter().map(|&at| members.as_struct().column(at).clone()).collect(),
        };
        let keys = keys.iter().map(Comparer::new).collect::<Result<Vec<_>>>()?;
        select(lists.members(), args, rows, |row, places| {
            if let ([key], false) = (&keys[..], descending)
                && key.rank(lists.range(row), places).is_some()
            {
                return;
            }
            let start = places.len();
            places.extend(lists.range(row));
            places[start..].sort_by(|&a, &b| {
                let (a, b) = if descending { (b, a) } else { (a, b) };
                keys.iter()
                    .fold(Ordering::Equal, |order, key| order.then_with(|| key.compare(a, b)))
            });
        })
    })
}

fn sort_array_by(call: &Call) -> Result<BoundScalar> {
    call.count(2..)?;
    let HiveType::Struct(fields) = member_type(call, 0)? else {
        return Err(call.wrong_type(0, "an array of structs"));
    };
    let names = (1..call.args.len()).map(|at| Ok(call.constant_text(at)?.trim().to_lowercase()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    let order = names.pop_if(|last| call.args.len() > 2 && (last == "asc" || last == "desc"));
    let keys = names.iter().map(|name| {
        let found = fields.iter().position(|field| field.name == *name);
        found.ok_or_else(|| call.invalid(format!("the structs have no field {name}")))
    });
    sort(call, keys.collect::<Result<_>>()?, order.is_some_and(|order| order == "desc"))
}

fn extreme(call: &Call, better: Ordering) -> Result<BoundScalar> {
    call.count(1..=1)?;
    let member = member_type(call, 0)?;
    strict(vec![HiveType::array(member.clone())], member, move |args, rows| {
        let lists = Lists::new(&args[0]);
        let (members, comparer) = (lists.members(), Comparer::new(lists.members())?);
        let nulls = members.nulls();
        let best = |row| {
            let present =
                lists.range(row).filter(|&at| nulls.is_none_or(|nulls| nulls.is_valid(at)));
            present.reduce(|best, at| {
                select_unpredictable(comparer.compare(at, best) == better, at, best)
            })
        };
        pick(members, (0..rows).map(best))
    })
}

fn array_append(call: &Call) -> Result<BoundScalar> {
    let parameters = array_and_value(call)?;
    null_aware(parameters.clone(), parameters[0].clone(), |args, rows| {
        let lists = Lists::new(&args[0]);
        let both = concat(&[lists.members(), &args[1].to_array(rows)?])?;
        select(&both, &args[..1], rows, |row, places| {
            places.extend(lists.range(row).chain([lists.members().len() + row]));
        })
    })
}

fn array_slice(call: &Call) -> Result<BoundScalar> {
    call.count(3..=3)?;
    (1..3).try_for_each(|index| call.require(index, "an integer", HiveType::is_integer))?;
    let array = HiveType::array(member_type(call, 0)?);
    same_type(vec![array, HiveType::Int, HiveType::Int], |args, rows| {
        let lists = Lists::new(&args[0]);
        let bounds = [&args[1], &args[2]].map(Column::<Int32Array>::new);
        select(lists.members(), args, rows, |row, places| {
            if let [Ok(start), Ok(length)] =
                bounds.each_ref().map(|bound| usize::try_from(bound.value(row)))
                && start + length <= lists.range(row).len()
            {
                places.extend(lists.range(row).skip(start).take(length));
            }
        })
    })
}

/// The distinct members that `operation` leaves of `count` arrays, which is one or two.
fn set_operation(call: &Call, count: usize, operation: SetOperation) -> Result<BoundScalar> {
    call.count(count..=count)?;
    let member = shared_type(call, &member_type(call, count - 1)?)?;
    same_type(vec![HiveType::array(member); count], move |args, rows| {
        let (first, second) = (Lists::new(&args[0]), Lists::new(&args[count - 1]));
        let (both, offset) = match count {
            1 => (first.members().clone(), None),
            _ => (concat(&[first.members(), second.members()])?, Some(first.members().len())),
        };
        let (comparer, mut scratch) = (Comparer::new(&both)?, Vec::new());
        select(&both, args, rows, |row, places| {
            let others = second.range(row);
            let others = offset.map_or(0..0, |offset| offset + others.start..offset + others.end);
            combine(operation, [first.range(row), others], &comparer, &mut scratch, places);
        })
    })
}

fn array_join(call: &Call) -> Result<BoundScalar> {
    call.count(2..=3)?;
    if member_type(call, 0)?.is_complex() {
        return Err(call.wrong_type(0, "an array of primitives"));
    }
    (1..3).try_for_each(|index| call.require(index, "text", is_primitive))?;
    let mut parameters = vec![HiveType::String; call.args.len()];
    let (member, zone) = (member_type(call, 0)?, call.context.time_zone.clone());
    parameters[0] = HiveType::array(member.clone());
    null_aware(parameters, HiveType::String, move |args, rows| {
        let (lists, separators) = (Lists::new(&args[0]), Texts::new(&args[1]));
        let for_null = args.get(2).map(Texts::new);
        let (write, nulls) =
            (formatter(lists.members(), &member, Dialect::Cast, &zone), lists.members().nulls());
        write_each(&args[..2], rows, |row, out| {
            let (start, separator) = (out.len(), separators.value(row));
            let for_null = for_null.as_ref().and_then(|texts| texts.get(row));
            for at in lists.range(row) {
                match (nulls.is_some_and(|nulls| nulls.is_null(at)), for_null) {
                    (false, _) => write(at, out),
                    (true, Some(text)) => text.append_to(out),
                    (true, None) => continue,
                }
                separator.append_to(out);
            }
            out.truncate(start.max(out.len().saturating_sub(separator.len())));
        })
    })
}
