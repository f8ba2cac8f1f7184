//! The rows of each slot of a join's table.

use crate::stripes::{self, Places};

#[derive(Default)]
pub struct RowLists {
    /// Where each slot's rows start, and then the end. Absent if each slot has one.
    pub starts: Option<Vec<u32>>,
    /// The rows in the order of their slots, unless they are in that order already.
    pub rows: Option<Vec<u32>>,
}

impl RowLists {
    /// For rows whose slots all differ, and leave none out.
    pub fn of_unique(slots: &Places) -> Self {
        let rows = (!slots.is_sorted()).then(|| {
            let mut rows = vec![0; slots.of_rows.len()];
            let dealt = slots.deal(rows.len(), 0);
            stripes::map(slots.threads, dealt.stripes(&mut rows), |(own, stripe)| {
                stripe.for_each(|row, slot| own[slot as usize - stripe.first] = row);
            });
            rows
        });
        Self { starts: None, rows }
    }

    /// For rows whose slots are below `count`.
    pub fn of_repeating(slots: &Places, count: usize) -> Self {
        let mut starts = vec![0u32; count + 1];
        let (ends, dealt) = (&mut starts[1..], slots.deal(count, 0));
        let totals = stripes::map(slots.threads, dealt.stripes(ends), |(own, stripe)| {
            stripe.for_each(|_, slot| own[slot as usize - stripe.first] += 1);
            own.iter().sum::<u32>()
        });
        let mut rows = (!slots.is_sorted()).then(|| vec![0; slots.of_rows.len()]);
        let (mut rest, mut base) = (rows.as_deref_mut(), 0);
        let shares = totals.into_iter().map(|total| {
            let own = rest.as_mut().and_then(|rest| rest.split_off_mut(..total as usize));
            base += total;
            (own, base - total)
        });
        let work = dealt.stripes(ends).zip(shares);
        stripes::map(slots.threads, work, |((ends, stripe), (rows, base))| {
            let Some(rows) = rows else {
                ends.iter_mut().fold(base, |before, end| {
                    *end += before;
                    *end
                });
                return;
            };
            // Each slot's count becomes its start, and filling the slot moves that to its end.
            ends.iter_mut().fold(base, |start, count| start + std::mem::replace(count, start));
            stripe.for_each(|row, slot| {
                let next = &mut ends[slot as usize - stripe.first];
                rows[(*next - base) as usize] = row;
                *next += 1;
            });
        });
        Self { starts: Some(starts), rows }
    }
}
