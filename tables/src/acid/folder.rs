//! The names of a transactional table's folders.

use std::fmt;

use skep_types::Location;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holds {
    /// All the rows that were there after its last write.
    Base,
    Insertions,
    Deletions,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Folder {
    pub holds: Holds,
    /// The ids of its writes. A base's start at 0.
    pub first: i64,
    pub last: i64,
    /// Tells apart the folders of one write. A compacted one has none.
    pub statement: Option<u32>,
    /// Hive 4's compactions add their transaction, which must have committed.
    pub txn: Option<i64>,
}

const PREFIXES: [(&str, Holds); 3] =
    [("base_", Holds::Base), ("delta_", Holds::Insertions), ("delete_delta_", Holds::Deletions)];

/// Anything longer than Hive's ids would overflow when the next is drawn.
fn number(text: &str) -> Option<i64> {
    let is_plain = text.len() <= 18 && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| is_plain)
}

impl Folder {
    pub fn new(holds: Holds, first: i64, last: i64, statement: Option<u32>) -> Self {
        match holds {
            Holds::Base => Self { holds, first: 0, last, statement: None, txn: None },
            _ => Self { holds, first, last, statement, txn: None },
        }
    }

    /// `base_0000005`, `delta_0000006_0000006_0000` or `delete_delta_...`, perhaps ending in `_v12`.
    pub fn parse(path: &Location) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (ids, holds) =
            PREFIXES.iter().find_map(|(start, holds)| Some((name.strip_prefix(start)?, *holds)))?;
        let (ids, txn) = match ids.split_once("_v") {
            Some((ids, txn)) => (ids, Some(number(txn)?)),
            None => (ids, None),
        };
        let ids = ids.split('_').map(number).collect::<Option<Vec<_>>>()?;
        let folder = match (holds, &ids[..]) {
            (Holds::Base, &[last]) => Self::new(holds, 0, last, None),
            (Holds::Base, _) => return None,
            (_, &[first, last]) => Self::new(holds, first, last, None),
            (_, &[first, last, statement]) => {
                Self::new(holds, first, last, Some(statement.try_into().ok()?))
            }
            _ => return None,
        };
        Some(Self { txn, ..folder })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    pub fn has_same_writes(&self, other: &Self) -> bool {
        (self.first, self.last) == (other.first, other.last)
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PREFIXES[self.holds as usize].0)?;
        if self.holds != Holds::Base {
            write!(f, "{:07}_", self.first)?;
        }
        write!(f, "{:07}", self.last)?;
        self.statement.map_or(Ok(()), |statement| write!(f, "_{statement:04}"))
    }
}
