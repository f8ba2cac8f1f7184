//! Finds the values of several paths in one pass over a document.
//!
//! The keys and indexes with which the paths start make a tree: `$.a[0]`, `$.a[1]` and `$.d[*]` give
//! the nodes `a`, `a[0]`, `a[1]` and `d`. The pass notes where each node's value is, and what is left
//! of a path is followed from there. It is made by [`Shapes`] if that knows the way, and otherwise by
//! a full parser, which teaches it.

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
/// A deeper object or array is taken as one value.
const DEEPEST: u8 = 16;
/// A column that has needed the full parser so often has no few shapes.
const MOST_LESSONS: usize = 2000;

/// An element further on is looked for in its whole array.
const MOST_INDEX: usize = 15;

#[derive(Clone, Default)]
struct Node {
    members: Vec<(String, usize)>,
    elements: Vec<(usize, usize)>,
    /// A path needs its value as a whole.
    is_whole: bool,
}

#[derive(Clone)]
struct Path {
    steps: Vec<Step>,
    /// The node of each of its leading steps.
    nodes: Vec<usize>,
}

#[derive(Clone)]
pub struct Selection {
    nodes: Vec<Node>,
    paths: Vec<Option<Path>>,
    /// For each node, from the last document.
    notes: Vec<Note>,
    shapes: Shapes,
    /// The state of each value, by that of its object or array and its place there.
    states: foldhash::HashMap<(u16, Place), u16>,
    lessons: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    /// By its name as it is written.
    Member(String),
    /// All that come after the last wanted one share a place.
    Element(usize),
}

/// The gap that the full parser is in.
struct Lesson {
    /// It is `None` once nothing more can be taught.
    from: Option<u16>,
    start: usize,
    opened: usize,
}

/// A value that is being read.
#[derive(Clone, Copy)]
struct Value {
    node: Option<usize>,
    state: Option<u16>,
    /// How many objects and arrays are around it.
    depth: u8,
}

impl Selection {
    /// An invalid path is `None`.
    pub fn new(paths: impl IntoIterator<Item = Option<Vec<Step>>>) -> Self {
        let mut nodes = vec![Node::default()];
        let mut add = |steps: Vec<Step>| {
            let (mut passed, mut node) = (Vec::new(), ROOT);
            for step in &steps {
                let (next, Node { members, elements, .. }) = (nodes.len(), &mut nodes[node]);
                node = match step {
                    Step::Key(key) => child_or(members, key, next),
                    Step::Indices(indices) if node != ROOT => match indices[..] {
                        [Some(index @ ..=MOST_INDEX)] => child_or(elements, &index, next),
                        _ => break,
                    },
                    _ => break,
                };
                nodes.resize_with(next.max(node + 1), Node::default);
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
        let root = Value { node: Some(ROOT), state: from, depth: 0 };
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
        object: Value,
        lesson: &mut Lesson,
    ) -> Result<(), Invalid> {
        reader.object(|reader, name| {
            let name = &text.as_str()[name];
            let key = Json::checked(name).unescaped();
            let node = object.node.and_then(|parent| child(&self.nodes[parent].members, &*key));
            let parent = lesson.from.and(object.state);
            let state = parent.and_then(|parent| self.state_of(parent, Place::Member(name.into())));
            self.parse_value(reader, text, Value { node, state, depth: object.depth + 1 }, lesson)
        })
    }

    fn parse_array(
        &mut self,
        reader: &mut Reader,
        text: Chars,
        array: Value,
        lesson: &mut Lesson,
    ) -> Result<(), Invalid> {
        let wanted = array.node.iter().flat_map(|&node| &self.nodes[node].elements);
        let (rest, mut index) = (wanted.map(|(index, _)| index + 1).max().unwrap_or(0), 0);
        reader.array(|reader| {
            let node = array.node.and_then(|parent| child(&self.nodes[parent].elements, &index));
            let (parent, place) = (lesson.from.and(array.state), Place::Element(index.min(rest)));
            let state = parent.and_then(|parent| self.state_of(parent, place));
            index += 1;
            self.parse_value(reader, text, Value { node, state, depth: array.depth + 1 }, lesson)
        })
    }

    fn parse_value(
        &mut self,
        reader: &mut Reader,
        text: Chars,
        value: Value,
        lesson: &mut Lesson,
    ) -> Result<(), Invalid> {
        let (Value { node, state, depth }, first) = (value, reader.peek());
        let inside = text.bytes().get(reader.position() + 1..).unwrap_or_default();
        let second = inside.trim_ascii_start().first();
        // A step that does not suit the value, such as a key of an array, is left to `follow`.
        let is_entered = match (first, second, node.map(|node| &self.nodes[node])) {
            (_, Some(b'}' | b']'), _) | (_, _, Some(Node { is_whole: true, .. })) => false,
            (Some(b'{'), _, Some(node)) => node.elements.is_empty(),
            (Some(b'['), _, Some(node)) => node.members.is_empty(),
            (Some(b'{'), ..) | (Some(b'['), Some(b'{' | b'['), _) => state.is_some(),
            _ => false,
        };
        let note = node.unwrap_or(ROOT);
        if is_entered && depth < DEEPEST {
            self.notes[note].opened = reader.position() as u32;
            if lesson.opened == ROOT {
                lesson.opened = note;
            }
            let parse = if first == Some(b'{') { Self::parse_object } else { Self::parse_array };
            return parse(self, reader, text, value, lesson);
        }
        let (place, opened) = (reader.value()?, lesson.opened as u16);
        self.notes[note].set_value(place.clone(), false);
        let arrival =
            |state| Arrival { then: Then::Value, state, opened, value: note as u16, depth };
        self.teach(lesson, text, place, state.map(arrival));
        Ok(())
    }

    fn state_of(&mut self, parent: u16, place: Place) -> Option<u16> {
        Some(match self.states.entry((parent, place)) {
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

fn child<K: PartialEq<Q>, Q: ?Sized>(children: &[(K, usize)], wanted: &Q) -> Option<usize> {
    children.iter().find(|(known, _)| known == wanted).map(|child| child.1)
}

/// Adds it as the node `new`, if it is not there.
fn child_or<K: Clone + PartialEq>(children: &mut Vec<(K, usize)>, wanted: &K, new: usize) -> usize {
    child(children, wanted).unwrap_or_else(|| children.push_mut((wanted.clone(), new)).1)
}
