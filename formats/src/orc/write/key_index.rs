//! What Hive notes in the footer of a file of events. Hive 3 knows such a file only by that.

use super::column::Column;
use crate::orc::proto::Note;
use crate::orc::tail::DELETES;

#[derive(Default)]
pub struct KeyIndex {
    /// The last key of each stripe, as `write,bucket,row;`.
    last_keys: String,
    events: usize,
    deletions: usize,
}

impl KeyIndex {
    /// `columns` are by id.
    pub fn of_stripe(columns: &[Column]) -> Self {
        let operations = &columns[1].narrow;
        let [write, bucket, row] = [2, 3, 4].map(|id| columns[id].narrow[operations.len() - 1]);
        Self {
            last_keys: format!("{write},{bucket},{row};"),
            events: operations.len(),
            deletions: operations.iter().filter(|&&own| own == i64::from(DELETES)).count(),
        }
    }

    pub fn append(&mut self, later: &Self) {
        self.last_keys += &later.last_keys;
        self.events += later.events;
        self.deletions += later.deletions;
    }

    pub fn notes(&self) -> [Note; 3] {
        let counts = format!("{},0,{}", self.events - self.deletions, self.deletions);
        [
            ("hive.acid.key.index", self.last_keys.as_str()),
            ("hive.acid.stats", &counts),
            ("hive.acid.version", "2"),
        ]
        .map(|(name, value)| Note { name: name.into(), value: value.into() })
    }
}
