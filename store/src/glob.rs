//! The files and directories that a location with wildcards stands for.

use std::borrow::Cow;

use glob::{MatchOptions, Pattern};
use skep_types::{Error, Location, Result};

use crate::{Entry, Store, concurrently};

/// As in a shell, a wildcard does not match a leading dot.
const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: false,
    require_literal_leading_dot: true,
};

impl Store {
    /// What a location with `*`, `?` or `[...]` matches, in order.
    pub fn glob(&self, pattern: &Location) -> Result<Vec<Entry>> {
        let Some(path) = pattern.local() else { return self.glob_remote(pattern) };
        if path.symlink_metadata().is_ok() {
            return Ok(vec![Entry::local(path.into())]);
        }
        // The working directory or a mount may have such characters in its own name.
        let literal = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
        let rest = path.strip_prefix(literal).unwrap_or(path).display();
        let text = format!("{}/{rest}", Pattern::escape(&literal.to_string_lossy()));
        let paths =
            glob::glob_with(&text, OPTIONS).map_err(|e| Error::file("match", path, e.msg))?;
        let entry = |found: glob::GlobResult| match found {
            Ok(path) => Ok(Entry::local(path)),
            Err(e) => Err(Error::file("list", e.path(), e.error())),
        };
        paths.map(entry).collect()
    }

    fn glob_remote(&self, pattern: &Location) -> Result<Vec<Entry>> {
        let is_wild = |text: &str| text.contains(['*', '?', '[']);
        let found = |path: &Location| Ok(self.status(path)?.map(|s| Entry::new(path.clone(), s)));
        let literal = found(pattern)?;
        let (Some(parent), None, true) =
            (pattern.parent(), &literal, is_wild(&pattern.within_root().to_string_lossy()))
        else {
            return Ok(Vec::from_iter(literal));
        };
        let name = name_of(pattern);
        let parents = self.glob_remote(&parent)?.into_iter().filter(Entry::is_directory);
        let mut parents: Vec<_> = parents.map(|parent| parent.path).collect();
        if !is_wild(&name) {
            let matches = concurrently(&parents, |parent| found(&parent.join(&*name)))?;
            return Ok(matches.into_iter().flatten().collect());
        } else if name == "**" {
            let is_visible = |path: &Location| !name_of(path).starts_with('.');
            for parent in parents.clone() {
                let beneath = self.walk(&parent, &is_visible)?;
                let beneath = beneath.into_iter().filter(Entry::is_directory).map(|e| e.path);
                parents.extend(beneath.filter(is_visible));
            }
            parents.sort();
            let status = crate::Status { is_directory: true, ..Default::default() };
            return Ok(parents.into_iter().map(|path| Entry::new(path, status.clone())).collect());
        }
        let name = Pattern::new(&name).map_err(|e| Error::file("match", pattern, e.msg))?;
        let entries = concurrently(&parents, |parent| self.entries(parent))?.into_iter().flatten();
        Ok(entries.filter(|entry| name.matches_with(&name_of(&entry.path), OPTIONS)).collect())
    }
}

fn name_of(path: &Location) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
