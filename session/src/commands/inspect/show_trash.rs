//! SHOW TRASH.

use skep_tables::{Item, Loss};
use skep_types::Result;

use super::show::matching;
use crate::RowSink;
use crate::commands::Command;

const COLUMNS: [&str; 8] =
    ["entry", "time", "user", "what", "name", "partition", "bytes", "folder"];

impl Command<'_> {
    /// A pattern may match a name with its database or without.
    pub(super) fn show_trash(&self, pattern: Option<&str>, rows: &mut dyn RowSink) -> Result<()> {
        let (trash, mut listed) = (self.site.trash(), Vec::new());
        let names = trash.iter().flat_map(|entry| &entry.items);
        let names = names.flat_map(|item| [name_of(item), item.name.table.clone()]);
        let wanted = matching(names.collect(), pattern)?;
        let is_wanted = |name: &String| wanted.binary_search(name).is_ok();
        for entry in trash {
            let time =
                entry.time().map(|time| time.to_zoned_datetime(self.context.time_zone.clone()));
            let time = time.map(|time| time.strftime("%Y-%m-%d %H:%M:%S").to_string());
            let files =
                entry.files.as_ref().map(|(folder, bytes)| (folder.display().to_string(), *bytes));
            let (folder, bytes) = files.unwrap_or_default();
            let row = |what: &str, name: String, partition: String| {
                let (own, time) = (entry.name.clone(), time.clone().unwrap_or_default());
                [
                    own,
                    time,
                    entry.user.clone(),
                    what.into(),
                    name,
                    partition,
                    bytes.to_string(),
                    folder.clone(),
                ]
            };
            if entry.items.is_empty() && pattern.is_none() {
                listed.push(row("files", String::new(), String::new()));
            }
            let items = entry.items.iter();
            let items =
                items.filter(|item| is_wanted(&name_of(item)) || is_wanted(&item.name.table));
            listed.extend(
                items.map(|item| row(word(item.loss), name_of(item), item.partition.clone())),
            );
        }
        rows.send_text(&COLUMNS, &listed, self.context)
    }
}

fn name_of(item: &Item) -> String {
    match item.loss {
        Loss::DroppedDatabase => item.name.database.clone(),
        _ => item.name.to_string(),
    }
}

fn word(loss: Loss) -> &'static str {
    match loss {
        Loss::DroppedDatabase => "dropped database",
        Loss::DroppedTable => "dropped table",
        Loss::DroppedView => "dropped view",
        Loss::DroppedPartition => "dropped partition",
        Loss::Overwritten => "overwritten",
        Loss::Truncated => "truncated",
    }
}
