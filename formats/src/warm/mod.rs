//! Keeps decoded columns between statements.
//!
//! The unit is a chunk: one column of one row group or stripe. The first statement that reads a
//! chunk only notes how many of its rows it read, so a single query pays nothing. Once earlier
//! statements have read a quarter of it, the next one decodes all of it and keeps it. That is the
//! rule of renting skis until the rent would have bought them: look-ups of a few rows stay cheap.

mod kept;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use skep_types::cache::CacheKey;
use skep_types::encoded::Encoded;
use skep_types::shortcuts::Shortcut;
use skep_types::{DataFile, Part, QueryContext, Result, Warnings};

pub use kept::Kept;

/// What an entry costs besides its values.
const ENTRY_BYTES: usize = 512;

#[derive(Clone, PartialEq, Eq, Hash)]
struct ChunkKey {
    file: Arc<DataFile>,
    section: usize,
    /// Which of the file's columns it is, and all that its values depend on.
    reading: String,
}

impl CacheKey for ChunkKey {
    type Value = Kept;
    const MOST_PERCENT: usize = 80;
}

#[derive(PartialEq, Eq, Hash)]
struct UseKey(ChunkKey);

/// What has been read of a chunk that is not kept.
struct Use {
    first_statement: u64,
    rows: AtomicUsize,
    /// Decoding it gave a warning or an error, which a statement must only get for its own rows.
    is_refused: AtomicBool,
}

impl CacheKey for UseKey {
    type Value = Use;
    const MOST_PERCENT: usize = 2;
}

/// One scan's dealings with the cache.
pub struct WarmScan {
    statement: u64,
    /// What it may still find or add. A table that is larger than the cache keeps its first chunks
    /// there, where otherwise each would push out the one that is needed soonest.
    room: AtomicUsize,
    /// The largest chunk that a thread may decode at once.
    most_bytes: usize,
    found: AtomicUsize,
}

impl WarmScan {
    pub fn new(statement: u64, context: &QueryContext) -> Self {
        let room =
            if Shortcut::ColumnCache.is_on() { context.caches.room_for::<ChunkKey>() } else { 0 };
        let threads = skep_dag::settings::threads(&context.settings);
        Self {
            statement,
            room: (room / 4 * 3).into(),
            most_bytes: room / (2 * threads),
            found: 0.into(),
        }
    }

    /// What the file's chunks are known by, if they may be kept. Ask before reading it.
    pub fn version(&self, file: &DataFile) -> Option<Arc<DataFile>> {
        let whole = || Arc::new(DataFile { part: Part::default(), ..file.clone() });
        (self.most_bytes > 0 && file.is_at_rest()).then(whole)
    }

    /// A phrase for EXPLAIN ANALYZE.
    pub fn report(&self) -> Option<String> {
        let found = self.found.load(Relaxed);
        (found > 0).then(|| format!("{found} column chunks found in memory"))
    }

    fn use_room(&self, bytes: usize) {
        _ = self.room.fetch_update(Relaxed, Relaxed, |room| Some(room.saturating_sub(bytes)));
    }
}

/// What a format knows of a chunk.
pub trait Chunk {
    fn version(&self) -> Option<&Arc<DataFile>>;
    /// The number of its row group or stripe.
    fn section(&self) -> usize;
    /// Tells it from the other columns of the file, and from other ways to read it.
    fn reading(&self) -> String;
    fn rows(&self) -> usize;
    /// About what decoding all of it takes.
    fn decoded_bytes(&self) -> usize;
    /// All of it, which is of a primitive type. Warnings go to this context.
    fn decode(&self, context: &QueryContext) -> Result<Encoded>;
}

/// One chunk in one scan.
#[derive(Default)]
pub struct WarmChunk(OnceLock<State>);

enum State {
    Kept(Arc<Kept>),
    Counted(Arc<Use>),
    Ignored,
}

impl WarmChunk {
    /// The chunk, unless the caller must decode the `rows` that it is about to read.
    pub fn get(
        &self,
        chunk: &dyn Chunk,
        rows: usize,
        scan: &WarmScan,
        context: &QueryContext,
    ) -> Option<&Arc<Kept>> {
        match self.0.get_or_init(|| find(chunk, scan, context)) {
            State::Kept(kept) => return Some(kept),
            State::Counted(used) => _ = used.rows.fetch_add(rows, Relaxed),
            State::Ignored => {}
        }
        None
    }
}

fn find(chunk: &dyn Chunk, scan: &WarmScan, context: &QueryContext) -> State {
    let Some(file) = chunk.version().cloned() else { return State::Ignored };
    let zone = &context.time_zone;
    let casts = skep_types::SETTINGS.iter().map(|setting| context.settings.text(setting));
    let reading = format!(
        "{} {:?} {:?}",
        chunk.reading(),
        zone.iana_name().ok_or_else(|| format!("{zone:?}")),
        Vec::from_iter(casts)
    );
    let (key, caches) =
        (UseKey(ChunkKey { file, section: chunk.section(), reading }), &context.caches);
    if let Some(kept) = caches.get(&key.0) {
        scan.found.fetch_add(1, Relaxed);
        scan.use_room(kept.bytes());
        return State::Kept(kept);
    }
    let Some(used) = caches.get(&key) else {
        let (rows, is_refused) = Default::default();
        let used = Arc::new(Use { first_statement: scan.statement, rows, is_refused });
        caches.put(key, used.clone(), ENTRY_BYTES);
        return State::Counted(used);
    };
    let is_due =
        used.first_statement != scan.statement && 4 * used.rows.load(Relaxed) >= chunk.rows();
    let fits = chunk.decoded_bytes() <= scan.most_bytes && scan.room.load(Relaxed) > 0;
    if !is_due || !fits || used.is_refused.load(Relaxed) {
        return State::Counted(used);
    }
    let quiet = QueryContext { warnings: Warnings::default(), ..context.clone() };
    let decoded = chunk.decode(&quiet).and_then(Kept::new).ok();
    let Some(kept) = decoded.filter(|_| quiet.warnings.take().is_empty()).map(Arc::new) else {
        used.is_refused.store(context.check_cancelled().is_ok(), Relaxed);
        return State::Ignored;
    };
    // If it has to make way, it must earn its place again.
    used.rows.store(0, Relaxed);
    scan.use_room(kept.bytes());
    caches.put(key.0, kept.clone(), kept.bytes() + ENTRY_BYTES);
    State::Kept(kept)
}
