//! Finds the scripts that paths, folders and patterns name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

use crate::{Error, Result};

/// The files of a folder that are taken for scripts.
const EXTENSIONS: [&str; 5] = ["hql", "sql", "hive", "ddl", "q"];

/// In the order given, and by name within a folder or a pattern. Each comes once.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in paths {
        let text = path.to_string_lossy();
        let found = if path.is_dir() {
            let folder = Pattern::escape(text.trim_end_matches('/'));
            matches(&format!("{folder}/**/*"))?.into_iter().filter(|file| is_script(file)).collect()
        } else if !path.exists() && text.contains(['*', '?', '[']) {
            matches(&text)?
        } else {
            vec![path.clone()]
        };
        if found.is_empty() {
            return Err(Error::file("find a script in", path, "nothing matches"));
        }
        all.extend(found);
    }
    let mut seen = HashSet::new();
    all.retain(|path| seen.insert(path.clone()));
    Ok(all)
}

fn is_script(file: &Path) -> bool {
    file.extension().is_some_and(|own| EXTENSIONS.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

/// Hidden files and folders match only where the pattern spells their dot.
fn matches(pattern: &str) -> Result<Vec<PathBuf>> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let paths = glob::glob_with(pattern, options).map_err(|e| Error::file("match", pattern, e))?;
    let paths = paths.map(|path| path.map_err(|e| Error::file("list", e.path(), e.error())));
    paths.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir())).collect()
}
