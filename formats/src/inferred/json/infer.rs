//! Finds the columns of JSON files: every key of the sample, each in a type that holds its values.
//!
//! An object is a struct of all the keys that it was seen with, unless they are so many that they must
//! be data, and then it is a map. What is an object here and a number there is a STRING of JSON.

use foldhash::HashMap;
use skep_store::StoredFile;
use skep_types::json::{Invalid, Reader};
use skep_types::{Error, Field, HiveType, Result, Storage};

use super::members::{folded, unescaped};
use super::records;
use crate::caveats::Caveat;
use crate::file_options::Mark;
use crate::inferred::sample;
use crate::inferred::table::{Table, column_names};
use crate::inferred::values::{Cell, Customs, Source, Spelling, Tally, Verdict};

const MOST_MEMBERS: usize = 200;
const MOST_COLUMNS: usize = 10_000;
/// What lies deeper stays JSON.
const DEEPEST: usize = 30;

/// All that one place in the records has held.
#[derive(Default)]
struct Node {
    scalars: Tally,
    has_scalars: bool,
    elements: Option<Box<Node>>,
    object: Option<Object>,
}

enum Object {
    Struct(Struct),
    Map(Box<Node>),
}

#[derive(Default)]
struct Struct {
    members: Vec<Member>,
    /// By each key as it was written, in its quotes.
    by_text: HashMap<Vec<u8>, usize>,
    objects: usize,
}

struct Member {
    key: String,
    node: Node,
    /// The last object that had it, and the key that it had it under.
    last_seen: (usize, Vec<u8>),
}

struct Walk<'a> {
    bytes: &'a [u8],
    table: &'a Table,
    /// Some struct has become a map, whose earlier values must be examined again.
    has_new_map: bool,
}

impl Struct {
    /// Keys that differ in letter case are one member, unless one object has both.
    fn member(&mut self, quoted: &[u8]) -> &mut Node {
        let known = self.by_text.get(quoted).copied().or_else(|| {
            let key = folded(&unescaped(quoted));
            let alike = self.members.iter().position(|member| folded(&member.key) == key)?;
            self.by_text.insert(quoted.into(), alike);
            Some(alike)
        });
        let mut index = known.unwrap_or(self.members.len());
        let twin = self
            .members
            .get(index)
            .filter(|member| member.last_seen.0 == self.objects && member.last_seen.1 != quoted);
        let twin = twin.map(|member| {
            if unescaped(quoted) == member.key { member.last_seen.1.clone() } else { quoted.into() }
        });
        if let Some(new) = twin.or_else(|| known.is_none().then(|| quoted.into())) {
            index = if new == quoted { self.members.len() } else { index };
            self.members.push(Member {
                key: unescaped(&new),
                node: Node::default(),
                last_seen: (0, Vec::new()),
            });
            self.by_text.insert(new, self.members.len() - 1);
        }
        let member = &mut self.members[index];
        member.last_seen.0 = self.objects;
        quoted.clone_into(&mut member.last_seen.1);
        &mut member.node
    }
}

impl Node {
    fn add(&mut self, reader: &mut Reader, depth: usize, walk: &mut Walk) -> Result<(), Invalid> {
        match reader.peek() {
            Some(b'[') if depth < DEEPEST => {
                let elements = self.elements.get_or_insert_default();
                reader.array(|reader| elements.add(reader, depth + 1, walk))
            }
            Some(b'{') if depth < DEEPEST => self.add_object(reader, depth, walk),
            Some(b'n') => reader.value().map(drop),
            first => {
                let (text, is_quoted) = (&walk.bytes[reader.value()?], first == Some(b'"'));
                let plain = (is_quoted && text.len() < 100 && text.contains(&b'\\'))
                    .then(|| unescaped(text));
                let text = plain.as_ref().map_or(
                    &text[usize::from(is_quoted)..text.len() - usize::from(is_quoted)],
                    String::as_bytes,
                );
                self.scalars.add(
                    Cell { text, is_quoted, source: Source::Json },
                    &walk.table.options,
                    &walk.table.calendar,
                );
                self.has_scalars = true;
                Ok(())
            }
        }
    }

    fn add_object(
        &mut self,
        reader: &mut Reader,
        depth: usize,
        walk: &mut Walk,
    ) -> Result<(), Invalid> {
        let object = self.object.get_or_insert_with(|| Object::Struct(Struct::default()));
        if let Object::Struct(known) = object {
            known.objects += 1;
        }
        reader.object(|reader, name| {
            if matches!(object, Object::Struct(known) if known.members.len() > if depth == 0 { MOST_COLUMNS } else { MOST_MEMBERS }) {
                (*object, walk.has_new_map) = (Object::Map(Box::default()), true);
            }
            match object {
                Object::Struct(known) => known.member(&walk.bytes[name]).add(reader, depth + 1, walk),
                Object::Map(values) => values.add(reader, depth + 1, walk),
            }
        })
    }

    fn members(&self) -> &[Member] {
        if let Some(Object::Struct(known)) = &self.object { &known.members } else { &[] }
    }

    /// `path` names the place for messages, and starts with the table's `column`.
    fn verdict(
        &self,
        path: &str,
        column: &str,
        declared: Option<&HiveType>,
        customs: &Customs,
    ) -> Verdict {
        let kinds = usize::from(self.has_scalars)
            + usize::from(self.elements.is_some())
            + usize::from(self.object.is_some());
        let text = Verdict {
            ty: HiveType::String,
            spelling: Spelling::default(),
            caveat: None,
            is_open: false,
        };
        let none = Node::default();
        let mut inner = Vec::new();
        let ty = match (declared, &self.elements, &self.object) {
            (Some(ty), ..) if !ty.is_complex() => {
                return self.scalars.verdict(path, column, declared, customs);
            }
            (Some(ty), elements, object) => {
                let mut add = |node: &Node, path: &str, ty, key| {
                    inner.push((key, node.verdict(path, column, Some(ty), customs)))
                };
                match (ty, object) {
                    (HiveType::Array(ty), _) => {
                        add(elements.as_deref().unwrap_or(&none), path, ty, None)
                    }
                    (HiveType::Map(_, ty), Some(Object::Map(values))) => {
                        add(values, path, ty, None)
                    }
                    (HiveType::Struct(fields), _) => {
                        for Field { name, ty } in fields.iter() {
                            let member =
                                self.members().iter().find(|member| folded(&member.key) == *name);
                            add(
                                member.map_or(&none, |member| &member.node),
                                &format!("{path}.{name}"),
                                ty,
                                None,
                            );
                        }
                    }
                    _ => {}
                }
                ty.clone()
            }
            _ if kinds > 1 => return text,
            (None, Some(elements), _) => {
                inner.push((None, elements.verdict(path, column, None, customs)));
                HiveType::array(inner[0].1.ty.clone())
            }
            (None, _, Some(Object::Map(values))) => {
                inner.push((None, values.verdict(path, column, None, customs)));
                HiveType::map(HiveType::String, inner[0].1.ty.clone())
            }
            (None, _, Some(_)) if self.members().is_empty() => {
                HiveType::map(HiveType::String, HiveType::String)
            }
            (None, _, Some(_)) => {
                // A type's name must be able to hold them.
                let keys = Vec::from_iter(
                    self.members()
                        .iter()
                        .map(|member| member.key.replace([',', '<', '>', '(', ')', '`'], "_")),
                );
                let names = column_names(keys.iter().map(String::as_str));
                for (member, name) in self.members().iter().zip(&names) {
                    inner.push((
                        Some(member.key.clone()),
                        member.node.verdict(&format!("{path}.{name}"), column, None, customs),
                    ));
                }
                HiveType::Struct(
                    names
                        .iter()
                        .zip(&inner)
                        .map(|(name, (_, verdict))| Field::new(name, verdict.ty.clone()))
                        .collect(),
                )
            }
            (None, None, None) => return self.scalars.verdict(path, column, None, customs),
        };
        let caveats = || inner.iter().filter_map(|(_, verdict)| verdict.caveat.as_ref());
        let caveat = caveats()
            .find(|caveat| matches!(caveat, Caveat::Unreadable(_)))
            .or(caveats().next())
            .cloned();
        let is_open = inner.iter().any(|(_, verdict)| verdict.is_open);
        let members =
            inner.into_iter().map(|(key, verdict)| Spelling { key, ..verdict.spelling }).collect();
        Verdict {
            ty,
            spelling: Spelling { is_declared: declared.is_some(), members, ..text.spelling },
            caveat,
            is_open,
        }
    }

    /// For the node of whole records.
    fn columns(&self, table: &Table, place: &str) -> (Vec<String>, Vec<Verdict>) {
        let (options, none) = (&table.options, Node::default());
        let shown = Tally::common_mark(self.members().iter().map(|member| &member.node.scalars));
        let customs = Customs {
            options,
            mark: shown.or(Some(Mark::Point)),
            is_mark_shown: shown.is_some(),
            order: table.calendar.order,
            place,
        };
        if self.has_scalars
            || self.elements.is_some()
            || matches!(self.object, Some(Object::Map(_)))
        {
            return (
                vec!["value".into()],
                vec![self.verdict("value", "value", options.type_of("value"), &customs)],
            );
        }
        let mut names = column_names(self.members().iter().map(|member| member.key.as_str()));
        for name in options.types.iter().flat_map(|(name, _)| name) {
            names.extend((!names.contains(name)).then(|| name.clone()));
        }
        let verdict = |(index, name): (usize, &String)| {
            let (key, node) = self
                .members()
                .get(index)
                .map_or((name, &none), |member| (&member.key, &member.node));
            let mut verdict = node.verdict(name, name, options.type_of(name), &customs);
            verdict.spelling.key = Some(key.clone());
            verdict
        };
        let verdicts = names.iter().enumerate().map(verdict).collect();
        (names, verdicts)
    }
}

pub fn infer(files: &[StoredFile], mut table: Table) -> Result<(Vec<Field>, Storage)> {
    let takes = ["skip", "encoding", "date_format", "decimal", "null", "types", "sample", "union"];
    table.options.check_apply(&takes, "JSON")?;
    let (place, mut root) = (sample::described(files), Node::default());
    while examine(files, &mut table, &mut root, &place)? {}
    let verdicts;
    (table.names, verdicts) = root.columns(&table, &place);
    if verdicts.is_empty() {
        return Err(Error::file(
            "read",
            &files[0],
            "no row has a key, so there are no columns. An option such as (types='id BIGINT') gives some",
        ));
    }
    table.options.check_typed_columns(&table.names)?;
    table.finish(verdicts)
}

/// Adds the sample to `root`. True if it must be examined again.
fn examine(files: &[StoredFile], table: &mut Table, root: &mut Node, place: &str) -> Result<bool> {
    let (mut bytes, mut rows, mut has_new_map) = (0, 0, false);
    let is_settled = |root: &Node| {
        let (names, verdicts) = root.columns(table, place);
        !names.is_empty() && !verdicts.iter().any(|verdict| verdict.is_open)
    };
    for (file, mut share) in sample::shares(files, &table.options) {
        if share.is_spent() && is_settled(root) {
            break;
        }
        let (records, mut blocks) = records::open(file, table)?;
        while !(share.is_spent() && is_settled(root))
            && let Some(block) = records.next(&mut blocks)?
        {
            table.context.check_cancelled()?;
            let mut walk = Walk { bytes: &block.bytes, table, has_new_map };
            let (most, mut taken) = (if share.is_spent() { usize::MAX } else { share.rows }, 0);
            records.walk(&block, true, |reader| {
                root.add(reader, 0, &mut walk)?;
                taken += 1;
                Ok(taken < most)
            })?;
            share.spend(block.bytes.len(), taken);
            (bytes, rows, has_new_map) =
                (bytes + block.bytes.len(), rows + taken, walk.has_new_map);
        }
    }
    table.row_bytes = (bytes / rows.max(1)) as u64;
    Ok(has_new_map)
}
