//! Strings made of several arguments.

use std::sync::Arc;

use arrow::array::{AsArray, Int32Array};
use skep_types::function::{BoundScalar, Call};
use skep_types::text::{Padded, TextBuilder, Texts, decoded};
use skep_types::{Datum, HiveType, Result};

use crate::arguments::{Arguments, is_primitive};
use crate::declaration::{Declaration, scalar};
use crate::kernel::{Column, Lists, null_aware, nulls, strict, write_each};

pub const FUNCTIONS: &[Declaration] = &[
    scalar(
        &["concat"],
        "concat(a, ...)",
        "The texts, or the binaries, one after the other. `a || b` is the same.",
        ("concat('b', 2, 'b')", "b2b"),
        concat,
    ),
    scalar(
        &["concat_ws"],
        "concat_ws(separator, text or array, ...)",
        "The texts with a separator between them. NULL arguments are left out.",
        ("concat_ws('-', 'a', NULL, array('b', 'c'))", "a-b-c"),
        concat_ws,
    ),
    scalar(
        &["elt"],
        "elt(n, text, ...)",
        "The nth text, or NULL if there is none.",
        ("elt(2, 'a', 'b')", "b"),
        elt,
    ),
];

fn require_primitives(call: &Call) -> Result<()> {
    (0..call.args.len()).try_for_each(|index| call.require(index, "text", is_primitive))
}

fn concat(call: &Call) -> Result<BoundScalar> {
    require_primitives(call)?;
    let types = call.types();
    let is_binary = !types.is_empty() && types.iter().all(|ty| *ty == HiveType::Binary);
    let returns = if is_binary { HiveType::Binary } else { concatenated_type(&types) };
    let parameters =
        types.into_iter().map(|ty| if is_binary || ty.is_text() { ty } else { HiveType::String });
    strict(parameters.collect(), returns, |args, rows| {
        let parts = Vec::from_iter(args.iter().map(Texts::new));
        Ok(TextBuilder::joined(&Vec::from_iter(&parts), rows)?.finish_with(nulls(args, rows)))
    })
}

/// CHARs and VARCHARs add their lengths, while the sum is one that the type allows.
fn concatenated_type(types: &[HiveType]) -> HiveType {
    use HiveType::{Char, Varchar};
    let sum = types.iter().try_fold(Char(0), |sum, ty| match (sum, ty) {
        (Char(a), Char(b)) => (a + b <= 255).then_some(Char(a + b)),
        (Char(a) | Varchar(a), Char(b) | Varchar(b)) => (a + b <= 65535).then_some(Varchar(a + b)),
        _ => None,
    });
    sum.filter(|sum| *sum != Char(0)).unwrap_or(HiveType::String)
}

enum Part<'a> {
    One(Texts),
    /// Arrays, and their members.
    Many(Lists<'a>, Texts),
}

fn concat_ws(call: &Call) -> Result<BoundScalar> {
    call.count(2..)?;
    call.require(0, "text", HiveType::is_text)?;
    let parameters = call.args.iter().enumerate().map(|(index, arg)| match &arg.ty {
        ty if ty.is_text() || *ty == HiveType::Void => Ok(HiveType::String),
        HiveType::Array(member) if member.is_text() || **member == HiveType::Void => {
            Ok(HiveType::array(HiveType::String))
        }
        _ => Err(call.wrong_type(index, "text or an array of text")),
    });
    null_aware(parameters.collect::<Result<_>>()?, HiveType::String, |args, rows| {
        let separators = Texts::new(&args[0]);
        let parts = args[1..].iter().map(|arg| match arg.stored().as_binary_view_opt() {
            Some(_) => Part::One(Texts::new(arg)),
            None => {
                let lists = Lists::new(arg);
                let members = Texts::of(lists.members().as_binary_view());
                Part::Many(lists, members)
            }
        });
        let parts: Vec<_> = parts.collect();
        let texts = parts.iter().map(|part| match part {
            Part::One(texts) => Some([&separators, texts]),
            Part::Many(..) => None,
        });
        let joined = match texts.collect::<Option<Vec<_>>>().filter(|_| nulls(args, rows).is_none())
        {
            Some(texts) => TextBuilder::joined(&texts.as_flattened()[1..], rows)?.finish(),
            None => write_each(&args[..1], rows, |row, out| {
                join(&parts, row, separators.value(row), out)
            })?,
        };
        // Hive joins Java strings here.
        Ok(Arc::new(decoded(&joined).to_binary_view()))
    })
}

#[inline(always)]
fn join(parts: &[Part], row: usize, separator: Padded, out: &mut Vec<u8>) {
    // Each text is followed by a separator, and the last one is then taken back.
    let start = out.len();
    for part in parts {
        match part {
            Part::One(text) if !text.is_null(row) => {
                text.value(row).append_to(out);
                separator.append_to(out);
            }
            Part::Many(lists, members) if !lists.is_null(row) => {
                for at in lists.range(row) {
                    // Hive spells out a NULL inside an array.
                    members.get(at).unwrap_or(Padded::new(b"null")).append_to(out);
                    separator.append_to(out);
                }
                if lists.range(row).is_empty() {
                    separator.append_to(out);
                }
            }
            _ => {}
        }
    }
    out.truncate(start.max(out.len().saturating_sub(separator.len())));
}

fn elt(call: &Call) -> Result<BoundScalar> {
    call.count(2..)?;
    require_primitives(call)?;
    let mut parameters = vec![HiveType::String; call.args.len()];
    parameters[0] = HiveType::Int;
    null_aware(parameters, HiveType::String, |args: &[Datum], rows| {
        let positions = Column::<Int32Array>::new(&args[0]);
        let choices = Vec::from_iter(args[1..].iter().map(Texts::new));
        write_each(&args[..1], rows, |row, out| {
            let choice =
                choices.get(usize::try_from(positions.value(row)).ok()?.checked_sub(1)?)?;
            choice.get(row).map(|text| text.append_to(out))
        })
    })
}
