//! Keeps a large array that many rows share out of the rows that an edge stores.
//!
//! A sort, a window and a shuffle store plain rows, which would each get a copy. So on its way in,
//! such an array is parked: it is stored once, and its rows carry a NULL and the number of its
//! place. On the way out they get it back. The rows `(1, A), (2, A), (3, [7])` are sorted as
//! `(1, NULL, 0), (2, NULL, 0), (3, [7], NULL)`, with the large A in place 0.

mod lot;
mod places;

pub use lot::Lot;
pub use places::{parked_at, with_places};
