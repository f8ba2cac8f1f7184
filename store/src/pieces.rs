//! A remote file that is read by ranges, which are fetched together and before they are needed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use skep_types::{Error, Result};
use tokio::sync::Semaphore;

use crate::remote::Fetch;
use crate::runtime::{CONCURRENCY, Task, wait};

/// The most that one request gets. One connection is slow, so a large range takes several.
const PIECE_BYTES: u64 = 4 << 20;
/// Fetching a gap of this size costs less than another request.
const GAP_BYTES: u64 = 32 << 10;
/// How far a reader that goes in order is served ahead, at first and at most.
const WINDOW_BYTES: (u64, u64) = (128 << 10, 32 << 20);
/// While the process holds more than this, it fetches only what is needed now.
const AHEAD_BYTES: u64 = 192 << 20;

static HELD_BYTES: AtomicU64 = AtomicU64::new(0);
static REQUESTS: Semaphore = Semaphore::const_new(2 * CONCURRENCY);

/// No error names the file.
pub struct RemoteFile {
    fetch: Fetch,
    length: u64,
    cancelled: Arc<AtomicBool>,
    /// By where they end. No two that are alive overlap.
    pieces: Mutex<BTreeMap<u64, Weak<Piece>>>,
    window: Option<Mutex<Window>>,
}

struct Piece {
    range: Range<u64>,
    bytes: Shared<BoxFuture<'static, Result<Bytes>>>,
}

/// Some bytes of a file that are in memory, or on their way there, until this is dropped.
#[derive(Default)]
pub struct Held(Vec<Arc<Piece>>);

struct Window {
    held: VecDeque<Arc<Piece>>,
    least_bytes: u64,
}

impl RemoteFile {
    pub(crate) fn new(fetch: Fetch, length: u64, cancelled: Arc<AtomicBool>) -> Self {
        Self { fetch, length, cancelled, pieces: Mutex::default(), window: None }
    }

    pub(crate) fn in_order(mut self, is_sampled: bool) -> Self {
        let least_bytes = if is_sampled { WINDOW_BYTES.0 } else { 2 * PIECE_BYTES };
        self.window = Some(Mutex::new(Window { held: VecDeque::new(), least_bytes }));
        self.slide(0);
        self
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Leave to fetch that much more before it is needed. Drop it once the bytes are held.
    pub fn room_for(bytes: u64) -> Option<impl Sized> {
        static ASKING: Mutex<()> = Mutex::new(());
        let alone = ASKING.lock();
        (HELD_BYTES.load(Ordering::Relaxed).saturating_add(bytes) <= AHEAD_BYTES).then_some(alone)
    }

    /// Starts to fetch whatever of the ranges is not held already. Those that are near each other
    /// share a request.
    pub fn hold(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Held {
        let within = ranges.into_iter().map(|range| range.start..range.end.min(self.length));
        let mut ranges: Vec<_> = within.filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, joined| {
            let is_near = next.start <= joined.end + GAP_BYTES;
            joined.end = if is_near { joined.end.max(next.end) } else { joined.end };
            is_near
        });
        let (mut pieces, mut held) = (self.pieces.lock(), Vec::new());
        for Range { mut start, end } in ranges {
            while start < end {
                let piece = match pieces.range(start + 1..).find_map(|(_, piece)| piece.upgrade()) {
                    Some(piece) if piece.range.start <= start => piece,
                    next => {
                        let missing = next.map_or(end, |next| next.range.start.min(end)) - start;
                        let end = start + missing.div_ceil(missing.div_ceil(PIECE_BYTES));
                        let piece = Piece::new(&self.fetch, start..end);
                        pieces.insert(end, Arc::downgrade(&piece));
                        piece
                    }
                };
                start = held.push_mut(piece).range.end;
            }
        }
        Held(held)
    }

    /// Appends the bytes of a range that lies within the file.
    pub fn read(&self, range: Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        self.slide(range.start);
        for piece in self.hold([range.clone()]).0 {
            out.extend_from_slice(&self.part_of(&piece, &range)?);
        }
        Ok(())
    }

    /// The first bytes of a range that lies within the file, and is not empty.
    pub(crate) fn read_some(&self, range: Range<u64>) -> Result<Bytes> {
        self.slide(range.start);
        self.part_of(&self.hold([range.clone()]).0[0], &range)
    }

    fn part_of(&self, piece: &Piece, range: &Range<u64>) -> Result<Bytes> {
        let bytes = wait(&self.cancelled, piece.bytes.clone())?;
        let Range { start, end } = piece.range;
        if bytes.len() as u64 != end - start {
            return Err(Error::execution("the store sent other bytes than were asked for"));
        }
        let [from, to] = [range.start, range.end].map(|at| (at.clamp(start, end) - start) as usize);
        Ok(bytes.slice(from..to))
    }

    /// Lets go of what lies before `position`. The window grows with how much has been read.
    fn slide(&self, position: u64) {
        let Some(mut window) = self.window.as_ref().map(Mutex::lock) else { return };
        while window.held.pop_front_if(|piece| piece.range.end <= position).is_some() {}
        let size = (2 * position).clamp(window.least_bytes, WINDOW_BYTES.1);
        let step = size.min(PIECE_BYTES);
        let mut end = window.held.back().map_or(position, |piece| piece.range.end);
        while end < self.length
            && end + step <= position + size
            && (end == position || Self::room_for(step).is_some())
        {
            window.held.extend(self.hold(std::iter::once(end..end + step)).0);
            end += step;
        }
    }
}

impl Piece {
    fn new(fetch: &Fetch, range: Range<u64>) -> Arc<Self> {
        HELD_BYTES.fetch_add(range.end - range.start, Ordering::Relaxed);
        let request = fetch(range.clone());
        let task = Task::spawn(async {
            let _turn = REQUESTS.acquire().await;
            request.await
        });
        let bytes = task.result().boxed().shared();
        Arc::new(Self { range, bytes })
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        HELD_BYTES.fetch_sub(self.range.end - self.range.start, Ordering::Relaxed);
    }
}
