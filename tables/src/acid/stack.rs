//! Which of the folders in a partition's directory make up its rows.
//!
//! Open and aborted writes lie there too, and what a compaction has replaced stays for a while. So a
//! reader takes the newest base that it may see, and then the deltas above that, the widest first,
//! leaving out those that it has covered already. Of `base_4`, `delta_3_3`, `delta_5_6`, `delta_5_5`
//! and `delta_7_7`, with write 7 open, it takes `base_4` and `delta_5_6`.

use std::cmp::Reverse;
use std::sync::Arc;

use skep_catalog::{Horizon, Transactional};
use skep_dag::events::{History, MOST_BUCKETS, PlainFile, Reads, bucket_field};
use skep_store::{Entry, Store};
use skep_types::{DataFile, Error, Identity, Location, Result, WriteIds};

use super::folder::{Folder, Holds};
use crate::listing::{data_files, is_hidden};
use crate::pruning::{Files, named_bucket};

/// The file in a base that says, in JSON, what made it.
pub(super) const BASE_NOTE: &str = "_metadata_acid";
/// Beside a file that is being streamed, a file of this ending lists its lengths at each commit.
const LENGTHS: &str = "_flush_length";

#[derive(Clone, Default)]
pub(super) struct Stack {
    pub directory: Location,
    /// The plain files of a table that was converted, unless a base has replaced them.
    pub originals: Vec<DataFile>,
    /// The entries of the directory that those are, or are in, whether they still count or not.
    pub original_entries: Vec<Location>,
    /// The base, if there is one, and then the deltas in the order of their writes.
    pub layers: Vec<Layer>,
    pub unused: Vec<(Folder, Location)>,
}

#[derive(Clone)]
pub(super) struct Layer {
    pub folder: Folder,
    pub path: Location,
    pub files: Vec<DataFile>,
}

/// The folders in a directory, and its other entries that are not hidden.
pub(super) type Sorted = (Vec<(Folder, Location)>, Vec<Entry>);

pub(super) fn sorted_entries(store: &Store, directory: &Location) -> Result<Sorted> {
    let (mut folders, mut others) = (Vec::new(), Vec::new());
    for entry in store.entries(directory)?.into_iter().filter(|entry| !is_hidden(&entry.path)) {
        store.policy().check_found(&entry.path, directory)?;
        match Folder::parse(&entry.path).filter(|_| entry.is_directory()) {
            Some(folder) => folders.push((folder, entry.path)),
            None => others.push(entry),
        }
    }
    Ok((folders, others))
}

impl Stack {
    pub fn list(store: &Store, directories: &[Location], horizon: &Horizon) -> Result<Vec<Self>> {
        let _ahead = store.list_ahead(directories.iter().cloned())?;
        let stacks = directories.iter().map(|directory| Self::choose(store, directory, horizon));
        let mut stacks = stacks.collect::<Result<Vec<_>>>()?;
        let layers = stacks.iter().flat_map(|stack| &stack.layers);
        let _ahead = store.list_ahead(layers.map(|layer| layer.path.clone()))?;
        for layer in stacks.iter_mut().flat_map(|stack| &mut stack.layers) {
            store.check_cancelled()?;
            layer.files = committed_parts(store, data_files(store, &layer.path)?)?;
        }
        Ok(stacks)
    }

    /// Its layers have no files yet.
    fn choose(store: &Store, directory: &Location, horizon: &Horizon) -> Result<Self> {
        let (mut folders, others) = sorted_entries(store, directory)?;
        folders.sort_by_key(|(f, _)| {
            (f.holds != Holds::Base, f.first, Reverse(f.last), f.statement, f.holds, Reverse(f.txn))
        });
        let mut stack = Self { directory: directory.clone(), ..Self::default() };
        for (folder, path) in folders {
            let is_taken = folder.txn.is_none_or(|txn| horizon.txns.has(txn))
                && stack.layers.last().is_none_or(|last| goes_on(&last.folder, &folder))
                && match folder.holds {
                    Holds::Base => is_seen_base(store, (&folder, &path), &horizon.writes)?,
                    _ => horizon.writes.has_any(folder.first..=folder.last),
                };
            match is_taken {
                true => stack.layers.push(Layer { folder, path, files: Vec::new() }),
                false => stack.unused.push((folder, path)),
            }
        }
        if others.is_empty() {
            stack.check_has_history(store)?;
        }
        let has_base = stack.base().is_some();
        for entry in others.iter().filter(|_| !has_base) {
            match entry.status()? {
                status if status.is_directory => {
                    stack.originals.extend(data_files(store, &entry.path)?)
                }
                status if !status.is_special => {
                    stack.originals.push(status.file(entry.path.clone()))
                }
                _ => return Err(Error::file("read", &entry.path, "it is not a regular file")),
            }
        }
        stack.original_entries = others.into_iter().map(|entry| entry.path).collect();
        Ok(stack)
    }

    /// Fails if the rows that its snapshot sees are left only in a base that is too new for that. A
    /// table that a statement locks late may have been compacted, and cleaned, since the snapshot.
    fn check_has_history(&self, store: &Store) -> Result<()> {
        let used = self.layers.iter().map(|layer| &layer.folder);
        let all = || used.clone().chain(self.unused.iter().map(|(folder, _)| folder));
        for (base, path) in self.unused.iter().filter(|(folder, _)| folder.holds == Holds::Base) {
            let is_alone = all().filter(|other| other.last <= base.last).count() == 1;
            if self.base().is_none() && is_alone && is_compacted(store, base, path)? {
                return Err(Error::conflict(format!(
                    "{path} has replaced the files of this statement's snapshot; run it again"
                )));
            }
        }
        Ok(())
    }

    pub fn base(&self) -> Option<&Layer> {
        self.layers.first().filter(|layer| layer.folder.holds == Holds::Base)
    }

    pub fn all_files(&self) -> impl Iterator<Item = &DataFile> {
        self.originals.iter().chain(self.layers.iter().flat_map(|layer| &layer.files))
    }

    pub fn deletions(&self) -> impl Iterator<Item = &DataFile> {
        let layers = self.layers.iter().filter(|layer| layer.folder.holds == Holds::Deletions);
        layers.flat_map(|layer| &layer.files)
    }

    /// With only these of its layers, and with its originals if it is to have any.
    pub fn only(&self, with_originals: bool, is_kept: impl Fn(&Folder) -> bool) -> Self {
        Self {
            directory: self.directory.clone(),
            originals: if with_originals { self.originals.clone() } else { Vec::new() },
            layers: self.layers.iter().filter(|layer| is_kept(&layer.folder)).cloned().collect(),
            ..Self::default()
        }
    }

    /// What a scan of it is given. `place` is its partition's name.
    pub fn files(&self, kind: Transactional, place: String, visible: &WriteIds) -> Files {
        let layers = self.layers.iter().filter(|layer| layer.folder.holds != Holds::Deletions);
        let layers = layers.flat_map(|layer| layer.files.iter().map(|f| (f, Some(&layer.folder))));
        let all = Vec::from_iter(self.originals.iter().map(|file| (file, None)).chain(layers));
        let data = all.iter().map(|(file, _)| (*file).clone()).collect();
        if kind == Transactional::InsertOnly {
            return Files { data, history: None };
        }
        let plain = all.into_iter().filter(|(file, _)| !has_events(file)).map(|(file, folder)| {
            let statement = folder.and_then(|folder| folder.statement).unwrap_or(0) % MOST_BUCKETS;
            let bucket = bucket_field(named_bucket(file).unwrap_or(0) % MOST_BUCKETS, statement);
            PlainFile { file: file.clone(), write: folder.map_or(0, |folder| folder.last), bucket }
        });
        let mut plain = Vec::from_iter(plain);
        plain.sort_by(|a, b| a.file.path.as_bytes().cmp(b.file.path.as_bytes()));
        let history = History {
            directory: self.directory.clone(),
            place,
            visible: visible.clone(),
            deletions: self.deletions().cloned().collect(),
            plain,
            reads: Reads::Rows,
        };
        Files { data, history: Some(Arc::new(history)) }
    }
}

/// Whether it is named as a file of events is.
pub(super) fn has_events(file: &DataFile) -> bool {
    file.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"bucket_"))
}

/// Whether `next` adds to a stack that ends with `top`: it has later writes, or another part of the
/// same. Of two compactions of the same writes, only one counts.
fn goes_on(top: &Folder, next: &Folder) -> bool {
    let is_sibling = top.has_same_writes(next)
        && top.statement.is_some() == next.statement.is_some()
        && (top.statement, top.holds) != (next.statement, next.holds);
    next.holds != Holds::Base && (next.last > top.last || is_sibling)
}

/// An overwrite's base counts if its write does. A compaction's has the rows of all lower writes too,
/// so none of those may be open, but its last may have been aborted.
fn is_seen_base(
    store: &Store,
    (base, path): (&Folder, &Location),
    seen: &WriteIds,
) -> Result<bool> {
    let (if_written, if_compacted) = (seen.has(base.last), base.last <= seen.settled());
    let is_settled = if_written == if_compacted || is_compacted(store, base, path)?;
    Ok(if is_settled { if_compacted } else { if_written })
}

fn is_compacted(store: &Store, base: &Folder, path: &Location) -> Result<bool> {
    if base.txn.is_some() {
        return Ok(true);
    }
    let note = path.join(BASE_NOTE);
    let note = store.exists(&note)?.then(|| store.read(&note)).transpose()?.unwrap_or_default();
    let note: serde_json::Value = serde_json::from_slice(&note).unwrap_or_default();
    Ok(note["dataFormat"] == "compacted")
}

/// Cuts each file that is being streamed to its last commit.
fn committed_parts(store: &Store, mut files: Vec<DataFile>) -> Result<Vec<DataFile>> {
    let is_side = |file: &mut DataFile| {
        has_events(file) && file.path.as_bytes().ends_with(LENGTHS.as_bytes())
    };
    for side in Vec::from_iter(files.extract_if(.., is_side)) {
        let name = &side.path.as_bytes()[..side.path.as_bytes().len() - LENGTHS.len()];
        let Some(file) = files.iter_mut().find(|file| file.path.as_bytes() == name) else {
            continue;
        };
        match store.read(&side.path) {
            Ok(lengths) => {
                let last = lengths.as_chunks().0.last().map_or(0, |last| i64::from_be_bytes(*last));
                // It may grow before it is opened, and is then still the file that was meant.
                (file.bytes, file.identity) = (last.max(0) as u64, Identity::Unknown);
            }
            // The file has been closed since it was listed.
            Err(_) if !store.exists(&side.path)? => *file = store.find(&file.path)?,
            Err(error) => return Err(error),
        }
    }
    Ok(files)
}
