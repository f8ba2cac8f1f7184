//! `explode` and `inline` of a nested column as a reader gave it, so that the texts within stay
//! codes. For any other column the function itself is called.

use skep_dag::Generate;
use skep_types::HiveType;
use skep_types::encoded::{Encoded, Lists};

#[derive(Clone, Copy)]
pub enum Unnest {
    Members,
    /// Those of an array's structs, or a map's keys and values.
    Fields,
}

impl Unnest {
    pub fn of(generate: &Generate) -> Option<Self> {
        match (&*generate.function, &generate.args.first()?.ty) {
            ("explode", HiveType::Array(_)) => Some(Self::Members),
            ("explode" | "inline", _) => Some(Self::Fields),
            _ => None,
        }
    }

    /// The columns that are made, and the input row that each of their rows came from. Unless
    /// it `needs_sources`, those are all zero.
    pub fn apply(
        self,
        collections: &Encoded,
        needs_sources: bool,
    ) -> Option<(Vec<Encoded>, Vec<u32>)> {
        let Encoded::Lists(lists) = collections else { return None };
        let members = lists.own_members();
        let sources =
            if needs_sources { sources(lists, members.rows()) } else { vec![0; members.rows()] };
        match (self, members) {
            (Self::Members, members) => Some((vec![members], sources)),
            (Self::Fields, Encoded::Structs(structs)) => Some((structs.columns.clone(), sources)),
            (Self::Fields, _) => None,
        }
    }
}

fn sources(lists: &Lists, members: usize) -> Vec<u32> {
    // Each row adds one after its last member, so there is no branch on its length.
    let mut sources = vec![0; members + 1];
    lists.offsets[1..].iter().for_each(|end| sources[(end - lists.offsets[0]) as usize] += 1);
    sources.pop();
    sources.iter_mut().fold(0, |row, source| {
        *source += row;
        *source
    });
    sources
}
