//! The files and directories that a location with wildcards stands for.

use std::borrow::Cow;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use skep_types::{Access, Error, Location, Result};

use crate::{Entry, Store, concurrently};

/// As in a shell, a wildcard does not match a leading dot.
const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: false,
    require_literal_leading_dot: true,
};

/// Each pair of braces multiplies the patterns that are tried.
const MAX_ALTERNATIVES: usize = 10_000;

impl Store {
    /// What a location with Hadoop's `*`, `?`, `[...]` or `{a,b}` matches, in order and once each.
    /// The session must be allowed to read all of it.
    pub fn glob(&self, pattern: &Location) -> Result<Vec<Entry>> {
        self.policy().check_path(pattern, Access::Read)?;
        let mut entries = self.matches(pattern)?;
        if self.policy().confines_paths() {
            // Not even an error may tell what `.*` finds by way of `..`.
            entries.retain(|entry| entry.path.within_root().iter().all(|name| name != ".."));
            entries
                .iter()
                .try_for_each(|entry| self.policy().check_path(&entry.path, Access::Read))?;
        }
        Ok(entries)
    }

    fn matches(&self, pattern: &Location) -> Result<Vec<Entry>> {
        let literal = match pattern.local() {
            Some(path) if path.symlink_metadata().is_ok() => {
                return Ok(vec![Entry::local(path.into())]);
            }
            // The working directory or a mount may have such characters in its own name.
            Some(path) => path.ancestors().find(|folder| folder.is_dir()).map(Location::from),
            None => pattern.ancestors().last(),
        };
        let literal = literal.unwrap_or_default();
        let rest =
            pattern.strip_prefix(&literal).unwrap_or(pattern.within_root()).to_string_lossy();
        let plain = alternatives(&rest).map_err(|reason| Error::file("match", pattern, reason));
        let is_as_written = plain.as_ref().is_ok_and(|plain| *plain == [&*rest]);
        if pattern.is_remote()
            && !is_as_written
            && let Some(status) = self.status(pattern)?
        {
            return Ok(vec![Entry::new(pattern.clone(), status)]);
        }
        let mut entries = Vec::new();
        for rest in plain? {
            self.check_cancelled()?;
            self.policy().check_path(&literal.join(rest.trim_start_matches('/')), Access::Read)?;
            entries.extend(match literal.local() {
                Some(folder) => Self::glob_local(folder, &rest)?,
                None => self.glob_remote(&literal.join(rest.trim_start_matches('/')))?,
            });
        }
        if !is_as_written {
            entries.sort_by(|a, b| a.path.cmp(&b.path));
            entries.dedup_by(|a, b| a.path == b.path);
        }
        Ok(entries)
    }

    fn glob_local(folder: &Path, rest: &str) -> Result<Vec<Entry>> {
        let text = format!("{}/{rest}", Pattern::escape(&folder.to_string_lossy()));
        let path = &folder.join(rest);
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

/// One of Hadoop's patterns as those of the `glob` crate, which has no braces, `\` or `[^`.
fn alternatives(pattern: &str) -> Result<Vec<String>, &'static str> {
    // For each open brace, what may come before it and its finished alternatives.
    let mut open: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let (mut current, mut rest) = (vec![String::new()], pattern);
    while let Some(c) = take_char(&mut rest) {
        let text = match (c, open.last_mut()) {
            ('{', _) => {
                open.push((std::mem::replace(&mut current, vec![String::new()]), Vec::new()));
                continue;
            }
            (',', Some((_, finished))) => {
                finished.extend(std::mem::replace(&mut current, vec![String::new()]));
                continue;
            }
            ('}', Some((before, finished))) => {
                finished.append(&mut current);
                if before.len() * finished.len() > MAX_ALTERNATIVES {
                    return Err("its braces give too many alternatives");
                }
                let endings = |start| finished.iter().map(move |end| format!("{start}{end}"));
                current = before.iter().flat_map(endings).collect();
                open.pop();
                continue;
            }
            ('\\', _) => Pattern::escape(&take_char(&mut rest).unwrap_or(c).to_string()),
            ('[', _) => {
                let (class, after) = rest.split_once(']').ok_or("a '[' is not closed")?;
                rest = after;
                class.strip_prefix('^').map_or(format!("[{class}]"), |class| format!("[!{class}]"))
            }
            _ => c.to_string(),
        };
        current.iter_mut().for_each(|alternative| *alternative += &text);
    }
    if open.is_empty() { Ok(current) } else { Err("a '{' is not closed") }
}

fn take_char(text: &mut &str) -> Option<char> {
    let first = text.chars().next()?;
    *text = &text[first.len_utf8()..];
    Some(first)
}
