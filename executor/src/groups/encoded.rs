//! Numbers the distinct rows of keys that may be constants, or codes into dictionaries.
//!
//! If all are, each combination of codes is looked up once. Otherwise each coded text first gets a
//! number from a table of its own, so that `(country, user_id)` is hashed, compared and stored as
//! two integers.

use arrow::datatypes::DataType;
use skep_types::Result;
use skep_types::encoded::{Encoded, EncodedBatch};
use skep_types::shortcuts::Shortcut;

use super::table::GroupTable;
use crate::code_map::CodeMap;
use crate::keys::{Key, Values};

/// A column with a larger dictionary may go on without one, and would then be hashed twice.
const MOST_NUMBERED: usize = 1 << 14;

pub struct EncodedGroups {
    table: GroupTable,
    by_codes: CodeMap,
    /// For each key, the table whose groups stand for its texts. The first batch decides.
    texts: Vec<Option<Self>>,
}

impl From<GroupTable> for EncodedGroups {
    fn from(table: GroupTable) -> Self {
        Self { table, by_codes: CodeMap::default(), texts: Vec::new() }
    }
}

impl EncodedGroups {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn memory(&self) -> usize {
        let texts = self.texts.iter().flatten().map(Self::memory).sum::<usize>();
        self.table.memory() + self.by_codes.memory() + texts
    }

    /// The group of each row.
    pub fn assign(&mut self, keys: EncodedBatch) -> Result<Vec<u32>> {
        let Self { table, by_codes, texts } = self;
        let uses_codes = !keys.columns.is_empty() && Shortcut::CodedKeys.is_on();
        let all_are_coded = uses_codes && CodeMap::suits(&keys.columns);
        if texts.is_empty() {
            let is_numbered = |key| uses_codes && !all_are_coded && has_few_texts(key);
            let own_table = |key| is_numbered(key).then(|| GroupTable::for_lookups(0).into());
            texts.extend(keys.columns.iter().map(own_table));
        }
        let mut assign = |EncodedBatch { columns, rows }| {
            let keys = columns.into_iter().zip(&mut *texts).map(|(key, texts)| match texts {
                Some(texts) => texts.assign(EncodedBatch::new(vec![key], rows)).map(as_key),
                None => Key::new(&key.to_array()?),
            });
            Ok(table.assign(&keys.collect::<Result<Vec<_>>>()?, rows))
        };
        if !all_are_coded {
            return assign(keys);
        }
        by_codes.follow(&keys.columns);
        by_codes.map(&keys.columns, keys.rows, assign)
    }

    /// The keys of each group. There are none before the first batch.
    pub fn into_keys(self) -> Vec<Key> {
        let keys = self.table.into_keys().into_iter().zip(self.texts);
        let restored = keys.map(|(key, texts)| match (texts, &key.values) {
            (Some(texts), Values::Narrow(numbers)) => {
                texts.into_keys()[0].gather(numbers.inner().typed_data())
            }
            _ => key,
        });
        restored.collect()
    }
}

fn has_few_texts(key: &Encoded) -> bool {
    let values = key.shared_values().filter(|values| values.len() <= MOST_NUMBERED);
    values.is_some_and(|values| *values.data_type() == DataType::BinaryView)
}

fn as_key(numbers: Vec<u32>) -> Key {
    Key { values: Values::Narrow(arrow::buffer::Buffer::from_vec(numbers).into()), nulls: None }
}
