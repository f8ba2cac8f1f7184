//! Finds the values of several paths in one pass over a document.
//!
//! The keys with which the paths start make a tree: `$.a.b`, `$.a.c` and `$.d[0]` give the nodes
//! `a`, `a.b`, `a.c` and `d`. The pass notes where each node's value is, and what is left of a path
//! is followed from there. It is made by [`Shapes`] if that knows the way, and otherwise by a full
//! parser, which teaches it.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::ops::Range;

use skep_types::json::{Invalid, Reader, Syntax};
use skep_types::text::Chars;

use super::document::Json;
use super::path::{Step, extract, follow};
use super::shapes::{Arrival, Note, Shapes, Then};

/// The root also takes the notes on what no path wants, which nobody reads.
const ROOT: usize = 0;
/// A deeper object is taken as one value.
const DEEPEST: u8 = 16;
/// A column that has needed the full parser so often has no few shapes.
const MOST_LESSONS: usize = 2000;

#[derive(Clone, Default)]
struct Node {
    children: Vec<(String, usize)>,
    /// A path needs its value as a whole.
    is_whole: bool,
}

#[derive(Clone)]
struct Path {
    steps: Vec<Step>,
    /// The node of each of its leading keys.
    nodes: Vec<usize>,
}

#[derive(Clone)]
pub struct Selection {
    nodes: Vec<Node>,
    paths: Vec<Option<Path>>,
    /// For each node, from the last document.
    notes: Vec<Note>,
    shapes: Shapes,
    /// The state of each member, by that of its object and its name as it is written.
    states: foldhash::HashMap<(u16, String), u16>,
    lessons: usize,
}

/// The gap that the full parser is in.
struct Lesson {
    /// It is `None` once nothing more can be taught.
    from: Option<u16>,
    start: usize,
    opened: usize,
}

/// An object whose members are being read.
#[derive(Clone, Copy)]
struct Object {
    node: Option<usize>,
    state: Option<u16>,
    depth: u8,
}

impl Selection {
    /// An invalid path is `None`.
    pub fn new(paths: impl IntoIterator<Item = Option<Vec<Step>>>) -> Self {
        let mut nodes = vec![Node::default()];
        let mut add = |steps: Vec<Step>| {
            let (mut passed, mut node) = (Vec::new(), ROOT);
            for step in &steps {
                let Step::Key(key) = step else { break };
                let next = nodes.len();
                let children = &mut nodes[node].children;
                node =
                    children.iter().find(|(known, _)| known == key).map_or(next, |child| child.1);
                if node == next {
                    children.push((key.clone(), next));
                    nodes.push(Node::default());
                }
                passed.push(node);
            }
            nodes[node].is_whole = true;
            Path { steps, nodes: passed }
        };
        let paths = paths.into_iter().map(|steps| steps.map(&mut add)).collect();
        Self {
            notes: vec![Note::default(); nodes.len()],
            lessons: if u16::try_from(nodes.len()).is_ok() { 0 } else { MOST_LESSONS },
            nodes,
            paths,
            shapes: Shapes::new(),
            states: Default::default(),
        }
    }

    /// Makes the pass that [`Self::value`] needs.
    #[inline(always)]
    pub fn read(&mut self, text: Chars) {
        self.notes.fill(Note::default());
        if self.shapes.read(*text, &mut self.notes).is_none() {
            self.parse(text);
        }
    }

    #[inline(never)]
    fn parse(&mut self, text: Chars) {
        self.notes.fill(Note::default());
        // The last document of a buffer fails for lack of padding, and is no news.
        let is_news = text.room().len() >= text.len() + 16 && self.lessons < MOST_LESSONS;
        self.lessons += usize::from(is_news);
        let from = is_news.then_some(Shapes::START);
        let mut lesson = Lesson { from, start: 0, opened: ROOT };
        let mut reader = Reader::within(text.room(), 0..text.len(), Syntax::Lenient);
        let root = Object { node: Some(ROOT), state: from, depth: 1 };
        if self.parse_object(&mut reader, text, root, &mut lesson).is_err() {
            return self.notes.fill(Note::default());
        }
        let end = reader.position();
        self.teach(
            &mut lesson,
            text,
            end..end,
            Some(Arrival { then: Then::End, ..Arrival::default() }),
        );
    }

    fn parse_object(
        &mut self,
        reader: &mut Reader,
        text: Chars,
        object: Object,
        lesson: &mut Lesson,
    ) -> Result<(), Invalid> {
        reader.object(|reader, name| {
            let name = &text.as_str()[name];
            let node = object.node.and_then(|parent| {
                let key = Json::checked(name).unescaped();
                self.nodes[parent]
                    .children
                    .iter()
                    .find(|(known, _)| *known == key)
                    .map(|child| child.1)
            });
            let state = object
                .state
                .filter(|_| lesson.from.is_some())
                .and_then(|parent| self.state_of(parent, name));
            let is_entered = node.map_or(state.is_some(), |node| !self.nodes[node].is_whole);
            let note = node.unwrap_or(ROOT);
            if is_entered && object.depth < DEEPEST && starts_object_with_members(reader, text) {
                self.notes[note].opened = reader.position() as u32;
                if lesson.opened == ROOT {
                    lesson.opened = note;
                }
                return self.parse_object(
                    reader,
                    text,
                    Object { node, state, depth: object.depth + 1 },
                    lesson,
                );
            }
            let value = reader.value()?;
            self.notes[note].set_value(value.clone(), false);
            let (opened, depth) = (lesson.opened as u16, object.depth);
            let arrival =
                |state| Arrival { then: Then::Value, state, opened, value: note as u16, depth };
            self.teach(lesson, text, value, state.map(arrival));
            Ok(())
        })
    }

    fn state_of(&mut self, parent: u16, name: &str) -> Option<u16> {
        Some(match self.states.entry((parent, name.into())) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(place) => *place.insert(self.shapes.new_state()?),
        })
    }

    /// Adds the gap that ends where `value` starts.
    fn teach(
        &mut self,
        lesson: &mut Lesson,
        text: Chars,
        value: Range<usize>,
        arrival: Option<Arrival>,
    ) {
        let gap = &text.bytes()[lesson.start..value.start];
        let from = lesson.from.zip(arrival).and_then(|(from, arrival)| {
            self.shapes.add(from, gap, arrival).map(|()| arrival.state)
        });
        *lesson = Lesson { from, start: value.end, opened: ROOT };
    }

    /// What a path finds in the text that was read last.
    #[inline(always)]
    pub fn value<'a>(&self, text: Chars<'a>, path: usize) -> Option<Cow<'a, str>> {
        let Path { steps, nodes } = self.paths[path].as_ref()?;
        let mut opened = 0;
        for (taken, &node) in (1..).zip(nodes) {
            let note = self.notes[node];
            opened = opened.max(note.opened);
            // A value before its object was last opened was under an earlier repeat of a key.
            if note.end > opened {
                let (start, end) = (note.start as usize, note.end as usize);
                if note.is_verbatim && taken == steps.len() {
                    let quote = usize::from(text.get(start) == Some(b'"'));
                    return Some(text.slice(start + quote..end - quote).as_str().into());
                }
                return follow(Json::checked(&text.as_str()[start..end]), &steps[taken..]);
            }
        }
        if nodes.is_empty() { extract(text.as_str(), steps) } else { None }
    }
}

fn starts_object_with_members(reader: &mut Reader, text: Chars) -> bool {
    reader.peek() == Some(b'{')
        && !text.bytes()[reader.position() + 1..].trim_ascii_start().starts_with(b"}")
}
