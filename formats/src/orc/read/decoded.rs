//! Some rows of a column, from which a filter's rows are then taken.

use arrow::array::{Array, ArrayRef};
use skep_types::Result;
use skep_types::encoded::{Coded, Dictionary, Encoded};

use crate::kernels::gather;
use crate::selection::Selection;

pub enum Decoded {
    Flat(Flat),
    /// Structs, arrays or maps, within which texts stay codes.
    Nested(Encoded),
}

pub struct Flat {
    /// In the table's type.
    pub values: ArrayRef,
    /// Each row's position in `values`, or the one past them for NULL, and then some slack. `None`
    /// if the values are the rows.
    pub codes: Option<Vec<u32>>,
    pub has_nulls: bool,
    pub is_dictionary: bool,
}

impl Flat {
    /// Texts stay codes, if that pays for a stripe of so many rows.
    fn at(&self, codes: &[u32], stripe_rows: usize) -> Result<Encoded> {
        let Self { values, has_nulls, .. } = self;
        if self.is_dictionary && Dictionary::pays(values.len(), stripe_rows) {
            return Ok(Encoded::Coded(Coded::read(values, codes, *has_nulls)));
        }
        gather(values, codes, *has_nulls).map(Encoded::Plain)
    }
}

impl Decoded {
    /// All of them, of which there are `rows`.
    pub fn all(&self, rows: usize, stripe_rows: usize) -> Result<Encoded> {
        match self {
            Self::Nested(values) => Ok(values.clone()),
            Self::Flat(flat @ Flat { codes: Some(codes), .. }) => {
                flat.at(&codes[..rows], stripe_rows)
            }
            Self::Flat(flat) => Ok(Encoded::Plain(flat.values.clone())),
        }
    }

    pub fn take(
        &self,
        selection: &Selection,
        stripe_rows: usize,
        scratch: &mut Vec<u32>,
    ) -> Result<Encoded> {
        match self {
            _ if selection.is_all() => self.all(selection.rows(), stripe_rows),
            Self::Nested(values) => values.pick(selection.positions()),
            Self::Flat(flat @ Flat { codes: Some(codes), .. }) => {
                flat.at(selection.pick(codes, scratch), stripe_rows)
            }
            Self::Flat(flat) => {
                let is_dense = selection.count() > selection.rows() / 2;
                match is_dense.then(|| selection.compress(&flat.values)).flatten() {
                    Some(kept) => kept.map(Encoded::Plain),
                    None => flat.at(selection.positions(), stripe_rows),
                }
            }
        }
    }
}
