//! Which parts of a nested value a statement looks at.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A reader may give NULL for the rest. A map counts as an array of structs of a key and a value.
///
/// `items[0].price` wants `Members(Fields { 2: All })`, and `size(items)` `Members(Nothing)`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wanted {
    #[default]
    Nothing,
    All,
    /// Some fields of a struct, by position. Unless its `presence` is wanted too, a NULL struct may
    /// read as a struct of NULLs.
    Fields {
        fields: BTreeMap<usize, Wanted>,
        presence: bool,
    },
    /// Whether an array is NULL, its length, and this of each member.
    Members(Box<Wanted>),
}

impl Wanted {
    pub fn fields(fields: impl IntoIterator<Item = (usize, Self)>) -> Self {
        Self::Fields { fields: fields.into_iter().collect(), presence: false }
    }

    pub fn members(of_each: Self) -> Self {
        Self::Members(Box::new(of_each))
    }

    /// Of a struct's field.
    pub fn of_field(&self, position: usize) -> &Self {
        match self {
            Self::Fields { fields, .. } => fields.get(&position).unwrap_or(&Self::Nothing),
            Self::Nothing => self,
            Self::All | Self::Members(_) => &Self::All,
        }
    }

    /// Of each member of an array.
    pub fn of_member(&self) -> &Self {
        match self {
            Self::Members(each) => each,
            Self::Nothing => self,
            Self::All | Self::Fields { .. } => &Self::All,
        }
    }

    /// Wants what `other` does, too.
    pub fn add(&mut self, other: Self) {
        match (self, other) {
            (_, Self::Nothing) => {}
            (own @ Self::Nothing, other) => *own = other,
            (Self::Members(own), Self::Members(other)) => own.add(*other),
            (Self::Fields { fields, presence }, Self::Fields { fields: more, presence: also }) => {
                *presence |= also;
                more.into_iter().for_each(|(at, wanted)| fields.entry(at).or_default().add(wanted));
            }
            (own, _) => *own = Self::All,
        }
    }
}
