//! Tables of `SymlinkTextInputFormat`, whose own files list those that hold the rows.

use skep_dag::DataFile;
use skep_store::concurrently;
use skep_types::{Error, Result};

use crate::Site;
use crate::listing::matching;

/// Each line is a file, a folder or a pattern. As in Hive, a file that is named twice is read twice.
pub(super) fn listed_in(manifests: &[DataFile], site: Site) -> Result<Vec<DataFile>> {
    let (store, mut files) = (site.store, Vec::new());
    let contents = concurrently(manifests, |manifest| store.read(&manifest.path))?;
    for (manifest, bytes) in manifests.iter().zip(contents) {
        let fault = |reason: String| Error::file("read", &manifest.path, reason);
        let text =
            String::from_utf8(bytes).map_err(|e| fault(format!("it is no list of files: {e}")))?;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let named = site.locator.resolve_written(line, false)?;
            let found = matching(store, &named)?;
            if found.is_empty() && !line.contains(['*', '?', '[', '{']) && !store.exists(&named)? {
                return Err(fault(format!("it lists {named}, which does not exist")));
            }
            files.extend(found);
        }
    }
    Ok(files)
}
