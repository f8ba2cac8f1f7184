//! Looks the keys of probe rows up in a table, once for each entry of their dictionaries.

use std::cell::RefCell;

use arrow::buffer::BooleanBuffer;
use skep_types::Result;
use skep_types::encoded::EncodedBatch;
use skep_types::shortcuts::Shortcut;
use skep_types::simd::test_each;
use thread_local::ThreadLocal;

use super::table::{Found, JoinTable};
use crate::code_map::CodeMap;
use crate::kernels::NO_ROW;
use crate::keys::Key;

pub struct Lookup {
    pub positions: Vec<usize>,
    /// The slot of each combination of codes. Only rows that stream past a whole table are encoded,
    /// so the slots are all of that table.
    slots: ThreadLocal<RefCell<CodeMap>>,
}

impl Lookup {
    pub fn new(positions: Vec<usize>) -> Self {
        Self { positions, slots: ThreadLocal::new() }
    }

    pub fn keys(&self, batch: &EncodedBatch) -> Result<Vec<Key>> {
        Key::of_encoded(&batch.pick_columns(&self.positions).columns)
    }

    pub fn contains(&self, table: &JoinTable, batch: &EncodedBatch) -> Result<BooleanBuffer> {
        Ok(match self.by_codes(table, batch)? {
            Some(slots) => test_each(&slots, |slot| slot != NO_ROW),
            None => table.contains(&self.keys(batch)?, batch.rows),
        })
    }

    pub fn find(&self, table: &JoinTable, batch: &EncodedBatch) -> Result<Found> {
        Ok(match self.by_codes(table, batch)? {
            Some(slots) => Found::at(slots),
            None => table.find(&self.keys(batch)?, batch.rows),
        })
    }

    fn by_codes(&self, table: &JoinTable, batch: &EncodedBatch) -> Result<Option<Vec<u32>>> {
        let keys = batch.pick_columns(&self.positions).columns;
        let pays = !keys.is_empty() && CodeMap::suits(&keys) && Shortcut::CodedKeys.is_on();
        let Some(groups) = table.hashed().filter(|_| pays) else { return Ok(None) };
        let mut slots = self.slots.get_or_default().borrow_mut();
        slots.follow(&keys);
        let find =
            |keys: EncodedBatch| Ok(groups.find(&Key::of_encoded(&keys.columns)?, keys.rows));
        slots.map(&keys, batch.rows, find).map(Some)
    }
}
