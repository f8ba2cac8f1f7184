//! What the binder remembers, as plain data that knows nothing of the binder.

mod aggregates;
mod block;
mod deferrals;
mod expansion;
mod grouping;
mod select_list;
mod selection;
mod windows;

pub use aggregates::{Aggregates, Key};
pub use block::{Aliases, Block, Clause};
pub use deferrals::{Deferrals, Step};
pub use expansion::Expansion;
pub use grouping::{Grouping, Sets};
pub use select_list::{SelectList, Selected};
pub use selection::{
    CteState, OutputColumn, Purpose, Selection, SharedSelection, SharedSource, With, check_differ,
};
pub use windows::{Layout, Windows};
