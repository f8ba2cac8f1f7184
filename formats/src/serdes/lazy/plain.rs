//! Writes the fields that plainly need neither an escape nor a check, as most do.

use arrow::array::{Array, ArrayRef, AsArray};
use skep_types::HiveType;
use skep_types::lanes::Lanes;
use skep_types::text::{PaddedBuf, Printer, Texts};

use crate::serdes::contract::RowWriter;

/// Whether the text of a number, a boolean or a time may hold a byte.
fn is_printed(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+-.: ".contains(&byte)
}

/// Writes a column, and leaves to `general` each value that may hold one of the `special` bytes or
/// be written as `null` is. `print` gives a value's text.
pub fn column<'a>(
    (array, ty): (&'a ArrayRef, &HiveType),
    print: Printer<'a>,
    special: &[u8],
    null: &[u8],
    general: RowWriter<'a>,
) -> RowWriter<'a> {
    let marker = PaddedBuf::new(null);
    if let HiveType::String | HiveType::Varchar(_) = ty {
        let mut others = special.iter().copied().filter(|&byte| byte >= b' ');
        let [a, b, c, d] = std::array::from_fn(|_| others.next().unwrap_or(0));
        if others.next().is_some() {
            return general;
        }
        let (texts, [a, b, c, d]) =
            (Texts::of(array.as_binary_view()), [a, b, c, d].map(Lanes::splat));
        let is_special = move |lanes: Lanes| {
            let named = lanes.same_as(a) | lanes.same_as(b) | lanes.same_as(c) | lanes.same_as(d);
            named | lanes.between(0, b' ' - 1)
        };
        return Box::new(move |row, out| {
            let start = out.len();
            match (!texts.is_null(row)).then(|| texts.value_in_turn(row)) {
                None => marker.get().append_to(out),
                Some(text) => {
                    if text.append_until(out, is_special) < text.len() || text.equals(marker.get())
                    {
                        out.truncate(start);
                        return general(row, out);
                    }
                }
            }
            Ok(())
        });
    }
    let is_simple =
        ty.is_numeric() || matches!(ty, HiveType::Boolean | HiveType::Date | HiveType::Timestamp);
    let may_be_null = !null.is_empty() && null.iter().copied().all(is_printed);
    if !is_simple || may_be_null || special.iter().copied().any(is_printed) {
        return general;
    }
    let nulls = array.nulls();
    Box::new(move |row, out| {
        match nulls.is_some_and(|nulls| nulls.is_null(row)) {
            true => marker.get().append_to(out),
            false => print(row, out),
        }
        Ok(())
    })
}
