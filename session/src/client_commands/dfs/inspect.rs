//! The `dfs` commands that change nothing.

use std::io::{BufRead, BufReader};
use std::iter::once;
use std::os::unix::fs::MetadataExt;

use jiff::Timestamp;
use skep_store::Entry;
use skep_types::{Error, Result};

use super::{Dfs, failed};
use crate::cursor::mailbox::Lines;

impl Dfs<'_> {
    pub(super) fn list(&mut self) -> Result<()> {
        if self.operands.is_empty() {
            self.operands.push(".");
        }
        for found in self.matches()? {
            let opens = found.is_directory() && !self.has("-d");
            let entries = match opens {
                true if self.recursive() => self.tree(found)?.split_off(1),
                true => self.store.entries(&found.path)?,
                false => vec![found],
            };
            if opens && !entries.is_empty() && !self.recursive() && !self.has("-C") {
                self.output.line(format!("Found {} items", entries.len()).as_bytes())?;
            }
            for entry in entries {
                let details = if self.has("-C") { String::new() } else { self.details(&entry)? };
                self.output.line(format!("{details}{}", entry.path).as_bytes())?;
            }
        }
        Ok(())
    }

    /// Permissions, replicas, owner, group, size and time, as Hadoop lists them.
    fn details(&self, entry: &Entry) -> Result<String> {
        let status = entry.status()?;
        let bits = "rwxrwxrwx".char_indices();
        let mode: String =
            bits.map(|(i, c)| if status.mode & (0o400 >> i) == 0 { '-' } else { c }).collect();
        let (kind, replicas, size) = match status.is_directory {
            true => ('d', "-".into(), 0),
            false => ('-', status.replicas.to_string(), status.bytes),
        };
        let time = Timestamp::from_nanosecond(status.modified.into()).unwrap_or_default();
        let time = self.job.context.time_zone.to_datetime(time).strftime("%F %H:%M");
        let owners = match (status.owners, entry.path.local().and_then(|p| p.metadata().ok())) {
            (Some(names), _) => names.to_string(),
            (None, Some(metadata)) => format!("{} {}", metadata.uid(), metadata.gid()),
            (None, None) => format!("{0} {0}", self.job.context.user),
        };
        Ok(format!("{kind}{mode}   {replicas} {owners} {:>10} {time} ", self.size(size)))
    }

    fn size(&self, bytes: u64) -> String {
        match bytes.checked_ilog2().unwrap_or(0) / 10 {
            power @ 1.. if self.has("-h") => {
                let unit = b" KMGTPE"[power as usize] as char;
                format!("{:.1} {unit}", bytes as f64 / (1u64 << (10 * power)) as f64)
            }
            _ => bytes.to_string(),
        }
    }

    pub(super) fn print(&mut self) -> Result<()> {
        let (store, decompresses) = (self.store.clone(), self.command == "-text");
        let lines_of = move |entry: Entry| -> Result<Lines> {
            let file = store.file(&file_of(&entry)?);
            let text = match decompresses {
                true => skep_formats::open_text(&file),
                false => file.stream().map(|stream| Box::new(BufReader::new(stream)) as _),
            };
            let lines = text.map_err(failed("read", &entry.path))?.split(b'\n');
            Ok(Box::new(lines.map(move |line| line.map_err(failed("read", &entry.path)))))
        };
        let files = self.matches()?.into_iter().map(lines_of);
        self.output.lines(files.flat_map(|lines| lines.unwrap_or_else(|e| Box::new(once(Err(e))))));
        Ok(())
    }

    pub(super) fn sizes(&mut self) -> Result<()> {
        for found in self.matches()? {
            for entry in if self.has("-s") { vec![found] } else { self.content(found)? } {
                let size = self.size(self.totals(&entry)?[2]);
                self.output.line(format!("{size}  {size}  {}", entry.path).as_bytes())?;
            }
        }
        Ok(())
    }

    pub(super) fn count(&mut self) -> Result<()> {
        for entry in self.matches()? {
            let [folders, files, bytes] = self.totals(&entry)?.map(|total| self.size(total));
            let line = format!("{folders:>12} {files:>12} {bytes:>18} {}", entry.path);
            self.output.line(line.as_bytes())?;
        }
        Ok(())
    }

    pub(super) fn test(&mut self) -> Result<()> {
        for entry in self.matches()? {
            for flag in &self.flags {
                let holds = match *flag {
                    "-d" => entry.is_directory(),
                    "-f" => entry.status().is_ok_and(|s| !s.is_directory && !s.is_special),
                    "-s" | "-z" => (self.totals(&entry)?[2] > 0) == (*flag == "-s"),
                    _ => true,
                };
                if !holds {
                    return Err(Error::execution(format!("{} fails the test {flag}", entry.path)));
                }
            }
        }
        Ok(())
    }

    /// The folders, files and bytes at and beneath `top`.
    fn totals(&self, top: &Entry) -> Result<[u64; 3]> {
        self.tree(top.clone())?.iter().try_fold([0; 3], |[folders, files, bytes], entry| {
            Ok(match entry.status()? {
                folder if folder.is_directory => [folders + 1, files, bytes],
                file => [folders, files + 1, bytes + file.bytes],
            })
        })
    }
}

pub(super) fn file_of(entry: &Entry) -> Result<skep_types::DataFile> {
    match entry.status()? {
        status if status.is_directory => Err(Error::file("read", &entry.path, "it is a directory")),
        status => Ok(status.file(entry.path.clone())),
    }
}
