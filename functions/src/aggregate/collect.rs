//! `collect_list` and `collect_set`.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, BinaryViewArray};
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::{Datum, HiveType, Result};

use super::packing::{Blocks, INLINE_BYTES, Packing, length};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, aggregate};
use crate::kernel::{Lists, list_array};

pub const FUNCTIONS: &[Declaration] = &[
    aggregate(
        &["collect_list"],
        "collect_list(x)",
        "An array of the values that are not NULL, in the order of their rows.",
        ("SELECT collect_list(x) FROM (SELECT explode(array(2, NULL, 1, 2)) AS x) t", "[2,1,2]"),
        |call| bind(call, false),
    ),
    aggregate(
        &["collect_set"],
        "collect_set(x)",
        "An array of the distinct values that are not NULL, in the order in which they first come.",
        ("SELECT collect_set(x) FROM (SELECT explode(array(2, NULL, 1, 2)) AS x) t", "[2,1]"),
        |call| bind(call, true),
    ),
];

fn bind(call: &Call, distinct: bool) -> Result<BoundAggregate> {
    call.count(1..=1)?;
    call.require(0, "of any type but a union", |ty| !matches!(ty, HiveType::Union(_)))?;
    let packing = Packing::plain(call.ty(0).carrier_type())?;
    let open = move || Box::new(Collection::new(packing.clone(), distinct)) as _;
    let bound = BoundAggregate::new(call.types(), HiveType::array(call.ty(0).clone()), open);
    Ok(BoundAggregate { order_sensitive: true, ..bound })
}

/// The members of all groups, in the order in which they came, each as a view of its bytes.
struct Collection {
    packing: Packing,
    members: Vec<u128>,
    blocks: Blocks,
    groups: Vec<u32>,
    /// For a set, the position and the hash of each member.
    known: Option<HashTable<(u32, u32)>>,
}

impl Collection {
    fn new(packing: Packing, distinct: bool) -> Self {
        let (members, blocks, groups) = Default::default();
        Self { packing, members, blocks, groups, known: distinct.then(HashTable::new) }
    }

    /// Adds rows of `values`, each to a group.
    fn add(&mut self, values: &ArrayRef, rows: impl Iterator<Item = (usize, u32)>) -> Result<()> {
        let values = self.packing.pack(values)?;
        rows.filter(|(row, _)| values.is_valid(*row)).for_each(|(row, group)| {
            if self.is_new(&values, row, group) {
                self.groups.push(group);
                self.members.push(self.blocks.add(&values, row));
            }
        });
        Ok(())
    }

    /// If so, it is known from now on as the next member.
    #[inline(always)]
    fn is_new(&mut self, values: &BinaryViewArray, row: usize, group: u32) -> bool {
        let Some(known) = &mut self.known else { return true };
        let (view, hasher) = (values.views()[row], FixedState::default());
        let is_short = length(view) <= INLINE_BYTES;
        let hash = match is_short {
            true => hasher.hash_one((group, view)),
            false => hasher.hash_one((group, values.value(row))),
        };
        let hash = (hash ^ hash >> 32) as u32;
        let is_same = |&(at, other): &(u32, u32)| {
            let member = self.members[at as usize];
            let has_bytes =
                || length(member) == length(view) && self.blocks.bytes(member) == values.value(row);
            other == hash
                && self.groups[at as usize] == group
                && if is_short { member == view } else { has_bytes() }
        };
        // The table takes some bits from each end.
        let widened = |hash: u32| u64::from(hash).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let Entry::Vacant(slot) = known.entry(widened(hash), is_same, |known| widened(known.1))
        else {
            return false;
        };
        slot.insert((self.groups.len() as u32, hash));
        true
    }
}

impl Accumulator for Collection {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], _: usize) -> Result<()> {
        self.add(&args[0], groups.iter().copied().enumerate())
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.finish(count)?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], _: usize) -> Result<()> {
        let state = Datum::Array(state[0].clone());
        let lists = Lists::new(&state);
        let members = |(row, &group)| lists.range(row).map(move |at| (at, group));
        self.add(lists.members(), groups.iter().enumerate().flat_map(members))
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        let empty = Self::new(self.packing.clone(), self.known.take().is_some());
        let Self { packing, mut members, blocks, groups, .. } = std::mem::replace(self, empty);
        let mut lengths = vec![0; count];
        groups.iter().for_each(|&group| lengths[group as usize] += 1);
        if !groups.is_sorted() {
            let start =
                |end: &mut usize, length: &usize| Some(std::mem::replace(end, *end + length));
            let mut next: Vec<usize> = lengths.iter().scan(0, start).collect();
            let arrived = std::mem::replace(&mut members, vec![0; groups.len()]);
            for (member, group) in arrived.into_iter().zip(groups) {
                members[next[group as usize]] = member;
                next[group as usize] += 1;
            }
        }
        Ok(list_array(packing.unpack(blocks.into_array(members, None)?)?, lengths, None))
    }

    fn memory(&self) -> usize {
        let known = self.known.as_ref().map_or(0, HashTable::allocation_size);
        20 * self.members.capacity() + self.blocks.memory() + known
    }
}
