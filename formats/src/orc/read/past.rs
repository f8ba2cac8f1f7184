//! What all the files of a transactional partition share in a scan: which rows are deleted, and how
//! those of plain files are numbered. Each is found out once, when it is first needed.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{Int32Type, Int64Type};
use parking_lot::{Mutex, RwLock};
use skep_dag::events::{History, PlainFile, Reads};
use skep_store::concurrently;
use skep_types::cache::CacheKey;
use skep_types::encoded::Encoded;
use skep_types::shortcuts::Shortcut;
use skep_types::{DataFile, Error, Location, Result, WriteIds};

use super::deleted::{Deleted, Key};
use crate::ahead::open_ahead;
use crate::contract::Scanner;
use crate::orc::table::Orc;
use crate::orc::tail::OrcFile;
use crate::read::ReadRequest;

/// Begins a scan of ORC files.
pub type Scanning = fn(&Orc, ReadRequest) -> Box<dyn Scanner>;

pub struct Past {
    pub history: Arc<History>,
    scanning: Scanning,
    first_keys: OnceLock<Result<HashMap<Location, Key>>>,
    deleted: OnceLock<Result<Arc<Deleted>>>,
    loading: Loading,
}

/// Every thread that needs the deleted rows helps to read them, a file at a time.
#[derive(Default)]
struct Loading {
    scanner: OnceLock<Box<dyn Scanner>>,
    next_file: AtomicUsize,
    /// Shared by those who are reading.
    helpers: RwLock<()>,
    found: Mutex<Vec<Result<Deleted>>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Deletions(Vec<DataFile>, WriteIds);

impl CacheKey for Deletions {
    type Value = Deleted;
    const MOST_PERCENT: usize = 10;
}

impl Past {
    pub fn new(history: Arc<History>, scanning: Scanning) -> Self {
        let (first_keys, deleted, loading) = Default::default();
        Self { history, scanning, first_keys, deleted, loading }
    }

    /// The key of the first row of a plain file.
    pub fn first_key(&self, format: &Orc, file: &Location) -> Result<Key> {
        let known = self.first_keys.get_or_init(|| self.number_files(format));
        let key = known.as_ref().map_err(Clone::clone)?.get(file).copied();
        key.ok_or_else(|| Error::execution("it holds plain rows, but is named as if it had events"))
    }

    fn number_files(&self, format: &Orc) -> Result<HashMap<Location, Key>> {
        let mut files = Vec::from_iter(&self.history.plain);
        files.sort_by_key(|plain| (plain.write, plain.bucket));
        let are_alike = |a: &PlainFile, b: &PlainFile| (a.write, a.bucket) == (b.write, b.bucket);
        // How many rows lie between each file's first and the next one's, if that follows on.
        let pairs = Vec::from_iter(files.windows(2));
        let steps = concurrently(&pairs, |pair| match are_alike(pair[0], pair[1]) {
            true => Ok(Some(OrcFile::open(&format.store.file(&pair[0].file))?.footer.rows as i64)),
            false => Ok(None),
        })?;
        let (mut keys, mut row) = (HashMap::new(), 0);
        for (plain, step) in files.iter().zip([None].into_iter().chain(steps)) {
            row = step.map_or(0, |step| row + step);
            keys.insert(plain.file.path.clone(), [plain.write, plain.bucket.into(), row]);
        }
        Ok(keys)
    }

    pub fn deleted(&self, format: &Orc) -> Result<&Deleted> {
        if self.deleted.get().is_none() {
            let History { deletions, visible, .. } = &*self.history;
            let is_kept = Shortcut::DeletionCache.is_on()
                && !deletions.is_empty()
                && deletions.iter().all(DataFile::is_at_rest);
            let key = is_kept.then(|| Deletions(deletions.clone(), visible.clone()));
            let kept = key.as_ref().and_then(|key| format.context.caches.get(key));
            if kept.is_none() {
                self.help_to_load(format);
            }
            self.deleted.get_or_init(|| kept.map_or_else(|| self.gather(format, key), Ok));
        }
        self.deleted.wait().as_deref().map_err(Clone::clone)
    }

    fn help_to_load(&self, format: &Orc) {
        let (loading, files) = (&self.loading, &self.history.deletions);
        let _helping = loading.helpers.read();
        let load = || {
            let mut own = Deleted::default();
            while let Some(file) = files.get(loading.next_file.fetch_add(1, Ordering::Relaxed)) {
                let mut reader = loading.scanner.get_or_init(|| self.scanner(format)).open(file)?;
                while let Some(mut morsel) = reader.next_morsel()? {
                    while let Some(keys) = morsel.next_encoded()? {
                        for_runs(&keys.columns, |_, write, bucket, rows| {
                            own.insert(write, bucket, rows);
                        })?;
                    }
                }
            }
            Ok(own)
        };
        let own = load();
        loading.found.lock().push(own);
    }

    fn scanner(&self, format: &Orc) -> Box<dyn Scanner> {
        let History { directory, visible, deletions, .. } = &*self.history;
        let histories = vec![Arc::new(History {
            directory: directory.clone(),
            place: String::new(),
            visible: visible.clone(),
            deletions: Vec::new(),
            plain: Vec::new(),
            reads: Reads::Deletions,
        })];
        let request = ReadRequest { row_ids: true, histories, ..ReadRequest::default() };
        open_ahead((self.scanning)(format, request), deletions.iter())
    }

    fn gather(&self, format: &Orc, key: Option<Deletions>) -> Result<Arc<Deleted>> {
        let (_alone, mut all) = (self.loading.helpers.write(), Deleted::default());
        for found in std::mem::take(&mut *self.loading.found.lock()) {
            all.absorb(found?);
        }
        let all = Arc::new(all);
        if let Some(key) = key {
            format.context.caches.put(key, all.clone(), all.bytes());
        }
        Ok(all)
    }
}

/// Gives `take` each run of some keys that has one write and one bucket field: its position, those
/// two, and its rows' numbers.
pub fn for_runs(keys: &[Encoded], mut take: impl FnMut(usize, i64, i64, &[i64])) -> Result<()> {
    // A constant stays an array of one.
    let compact = |part: &Encoded| match part {
        Encoded::Constant(value, _) => Ok::<ArrayRef, Error>(value.clone()),
        _ => part.to_array(),
    };
    let (writes, buckets, rows) = (compact(&keys[0])?, compact(&keys[1])?, keys[2].to_array()?);
    let (writes, buckets) =
        (writes.as_primitive::<Int64Type>(), buckets.as_primitive::<Int32Type>());
    let (rows, mut start) = (rows.as_primitive::<Int64Type>(), 0);
    while start < rows.len() {
        let (write, end) = run_from(writes.values(), start, rows.len());
        let (bucket, end) = run_from(buckets.values(), start, end);
        take(start, write, bucket.into(), &rows.values()[start..end]);
        start = end;
    }
    Ok(())
}

/// The value at `start`, and where its run ends, at `end` at the latest.
fn run_from<T: Copy + PartialEq>(values: &[T], start: usize, end: usize) -> (T, usize) {
    let [value] = *values else {
        let other = values[start..end].iter().position(|value| *value != values[start]);
        return (values[start], other.map_or(end, |length| start + length));
    };
    (value, end)
}
