//! `collect_list` and `collect_set`.

use std::hash::BuildHasher;

use arrow::array::{Array, ArrayRef, AsArray};
use foldhash::quality::FixedState;
use skep_types::function::{Accumulator, BoundAggregate, Call};
use skep_types::gather::{gather, gather_values, set_rows};
use skep_types::simd::prefetch;
use skep_types::{HiveType, Result};

use super::packing::{Blocks, INLINE_BYTES, Packing, length};
use crate::arguments::Arguments;
use crate::declaration::{Declaration, aggregate};
use crate::kernel::list_array;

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

/// A set first drops its repeats when it takes this much, to see if it has many.
const TRIAL_BYTES: usize = 1 << 16;
/// If so, it keeps them up to the first size, and else up to the second, or [`GROWTH`] times what
/// it took without them.
const UNSIFTED_BYTES: [usize; 2] = [1 << 20, 8 << 20];
const GROWTH: usize = 4;

/// The members of all groups, in the order in which they came, each as a view of its bytes.
///
/// A set drops its repeats only now and then. Its hash table is then made in one go, so it never
/// grows, and its slots are fetched ahead.
struct Collection {
    packing: Packing,
    members: Vec<u128>,
    blocks: Blocks,
    groups: Vec<u32>,
    /// For a set, how many bytes it may take before it drops its repeats.
    most_bytes: Option<usize>,
    /// Whether those were few, the last time.
    seldom_repeats: bool,
}

impl Collection {
    fn new(packing: Packing, distinct: bool) -> Self {
        let (members, blocks, groups) = Default::default();
        let most_bytes = distinct.then_some(TRIAL_BYTES);
        Self { packing, members, blocks, groups, most_bytes, seldom_repeats: false }
    }

    fn bytes(&self) -> usize {
        (size_of::<u128>() + size_of::<u32>()) * self.members.len() + self.blocks.memory()
    }

    /// Adds the values that are not NULL, each to its group.
    fn add(&mut self, values: &ArrayRef, groups: &[u32]) -> Result<()> {
        if let Some(nulls) = values.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            let rows = set_rows(nulls.inner());
            return self.add(&gather(values, &rows)?, &gather_values(groups, &rows));
        }
        let (values, start) = (self.packing.pack(values)?, self.members.len());
        self.groups.extend_from_slice(groups);
        self.members.extend_from_slice(values.views());
        if !values.data_buffers().is_empty() {
            let added = self.members[start..].iter_mut().enumerate();
            for (row, view) in added.filter(|(_, view)| length(**view) > INLINE_BYTES) {
                *view = self.blocks.add(*view, values.value(row));
            }
        }
        if self.most_bytes.is_some_and(|most| self.bytes() > most) {
            self.drop_repeats();
        }
        Ok(())
    }

    fn drop_repeats(&mut self) {
        const LOOKAHEAD: usize = 16;
        const TAG: u64 = u64::MAX << 32;
        let (old, hasher) = (std::mem::take(&mut self.blocks), FixedState::default());
        let (members, groups) = (&mut self.members[..], &mut self.groups[..]);
        let long_bytes = |view: u128| (length(view) > INLINE_BYTES).then(|| old.bytes(view));
        let hashes = members.iter().zip(&*groups).map(|(&view, &group)| match long_bytes(view) {
            Some(bytes) => hasher.hash_one((group, bytes)),
            None => hasher.hash_one((group, view)),
        });
        let hashes = Vec::from_iter(hashes);
        // A slot is zero, or the high half of a hash and how many members were kept up to its own.
        let mut slots = vec![0u64; (2 * members.len()).next_power_of_two()];
        let (mask, mut kept) = (slots.len() - 1, 0);
        for (at, &hash) in hashes.iter().enumerate() {
            prefetch(&slots, hashes.get(at + LOOKAHEAD).map_or(0, |&later| later as usize & mask));
            let (view, group, mut slot) = (members[at], groups[at], hash as usize & mask);
            let is_same = |other: usize| {
                let member = members[other];
                let has =
                    |bytes| member as u64 == view as u64 && self.blocks.bytes(member) == bytes;
                groups[other] == group && long_bytes(view).map_or(member == view, has)
            };
            while let entry @ 1.. = slots[slot]
                && ((entry ^ hash) & TAG != 0 || !is_same(entry as u32 as usize - 1))
            {
                slot = (slot + 1) & mask;
            }
            if slots[slot] == 0 {
                members[kept] = long_bytes(view).map_or(view, |bytes| self.blocks.add(view, bytes));
                groups[kept] = group;
                kept += 1;
                slots[slot] = hash & TAG | kept as u64;
            }
        }
        self.seldom_repeats = 8 * kept > 7 * hashes.len();
        self.members.truncate(kept);
        self.groups.truncate(kept);
        let least = UNSIFTED_BYTES[usize::from(self.seldom_repeats)];
        self.most_bytes = Some(least.max(GROWTH * self.bytes()));
    }

    /// Each group's members, with any repeats that have not been dropped.
    fn take_lists(&mut self, count: usize) -> Result<ArrayRef> {
        let empty = Self::new(self.packing.clone(), self.most_bytes.is_some());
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
        // SAFETY: each view is a short one of a valid array, or was given by the blocks.
        let members = unsafe { blocks.into_array(members, None) };
        Ok(list_array(packing.unpack(members)?, lengths, None))
    }
}

impl Accumulator for Collection {
    fn update(&mut self, args: &[ArrayRef], groups: &[u32], _: usize) -> Result<()> {
        self.add(&args[0], groups)
    }

    fn take_state(&mut self, count: usize) -> Result<Vec<ArrayRef>> {
        let state = if self.seldom_repeats { self.take_lists(count) } else { self.finish(count) };
        Ok(vec![state?])
    }

    fn merge(&mut self, state: &[ArrayRef], groups: &[u32], _: usize) -> Result<()> {
        let state = state[0].as_list::<i32>();
        let (first, mut owners) = (state.value_offsets()[0] as usize, Vec::new());
        for (&end, &group) in state.value_offsets()[1..].iter().zip(groups) {
            owners.resize(end as usize - first, group);
        }
        self.add(&state.values().slice(first, owners.len()), &owners)
    }

    fn finish(&mut self, count: usize) -> Result<ArrayRef> {
        if self.most_bytes.is_some() {
            self.drop_repeats();
        }
        self.take_lists(count)
    }

    fn memory(&self) -> usize {
        20 * self.members.capacity() + self.blocks.memory()
    }
}
