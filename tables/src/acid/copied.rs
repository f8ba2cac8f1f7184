//! A transactional table's folder, read without its catalog.
//!
//! Nothing there says which writes were open or aborted, so all are taken to have been committed.

use skep_catalog::{Horizon, Transactional};
use skep_store::Store;
use skep_types::{Location, Result, WriteIds};

use super::stack::{Stack, has_events, sorted_entries};
use crate::listing::is_hidden;
use crate::pruning::Files;

/// What a scan reads in each directory with data, at or beneath those that `pattern` matches.
pub fn copied_partitions(store: &Store, pattern: &Location) -> Result<Vec<Files>> {
    let matched = store.glob(pattern)?.into_iter().filter(|entry| entry.is_directory());
    let matched =
        matched.map(|entry| entry.path).filter(|path| path == pattern || !is_hidden(path));
    let (mut open, mut directories) = (Vec::from_iter(matched), Vec::new());
    while let Some(directory) = open.pop() {
        store.check_cancelled()?;
        let (folders, others) = sorted_entries(store, &directory)?;
        match folders.is_empty() && others.iter().all(|entry| entry.is_directory()) {
            true => open.extend(others.into_iter().map(|entry| entry.path)),
            false => directories.push(directory),
        }
    }
    directories.sort();
    let stacks = Stack::list(store, &directories, &Horizon::ALL)?;
    let kind = match stacks.iter().flat_map(Stack::all_files).any(has_events) {
        true => Transactional::Full,
        false => Transactional::InsertOnly,
    };
    let files = stacks.iter().map(|stack| stack.files(kind, String::new(), &WriteIds::ALL));
    Ok(files.collect())
}
