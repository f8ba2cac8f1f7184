//! Finds the values of several paths in one pass over a document.
//!
//! The keys with which the paths start make a tree: `$.a.b`, `$.a.c` and `$.d[0]` give the nodes
//! `a`, `a.b`, `a.c` and `d`. The pass descends into the objects of nodes that have children, skips
//! all else, and notes where each node's value is. What is left of a path is followed from there.
//!
//! The documents of a column mostly have the same names in the same order. So each name remembers
//! which came after it the last time, and one comparison with that guess both skips the next name
//! and says which node it leads to.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use skep_types::json::{Invalid, Name, Reader, Syntax};
use skep_types::text::Chars;

use super::document::Json;
use super::path::{Step, extract, follow};

const ROOT: usize = 0;
/// Names that meet in one place of the table take it in turns.
const REMEMBERED_NAMES: usize = 512;

#[derive(Clone, Default)]
struct Node {
    children: Vec<(String, usize)>,
}

#[derive(Clone)]
struct Path {
    steps: Vec<Step>,
    /// The node of each of its leading keys.
    nodes: Vec<usize>,
}

/// A name that was met in the object of the node `parent`.
#[derive(Clone)]
struct Met {
    name: Name,
    parent: u32,
    /// [`ROOT`] if no path wants it.
    child: u32,
}

#[derive(Clone)]
pub struct Selection {
    nodes: Vec<Node>,
    paths: Vec<Option<Path>>,
    /// For each node, its value in the last document. Empty if there was none.
    values: Vec<Range<usize>>,
    met: Box<[Met; REMEMBERED_NAMES]>,
    /// For each name, and then for the start of a document, the name that came next.
    successors: Box<[u16; REMEMBERED_NAMES + 1]>,
}

impl Selection {
    /// An invalid path is `None`.
    pub fn new(paths: impl IntoIterator<Item = Option<Vec<Step>>>) -> Self {
        let mut nodes = vec![Node::default()];
        let mut add = |steps: Vec<Step>| {
            let mut passed = Vec::new();
            for step in &steps {
                let Step::Key(key) = step else { break };
                let (next, parent) = (nodes.len(), *passed.last().unwrap_or(&ROOT));
                let children = &mut nodes[parent].children;
                let known = children.iter().find(|(known, _)| known == key).map(|child| child.1);
                if known.is_none() {
                    children.push((key.clone(), next));
                    nodes.push(Node::default());
                }
                passed.push(known.unwrap_or(next));
            }
            Path { steps, nodes: passed }
        };
        let paths = paths.into_iter().map(|steps| steps.map(&mut add)).collect();
        let unmet = Met { name: Name::new(b"\"\""), parent: u32::MAX, child: ROOT as u32 };
        Self {
            values: vec![0..0; nodes.len()],
            nodes,
            paths,
            met: Box::new(std::array::from_fn(|_| unmet.clone())),
            successors: Box::new([0; _]),
        }
    }

    /// Makes the pass that [`Self::value`] needs.
    #[inline]
    pub fn read(&mut self, text: Chars) {
        self.values.iter_mut().for_each(|value| value.end = 0);
        let reader = Reader::within(text.room(), 0..text.len(), Syntax::Lenient);
        if self.read_object(reader, text, ROOT, &mut { REMEMBERED_NAMES }).is_err() {
            self.values.fill(0..0);
        }
    }

    /// The reader is passed as a value, so that it can stay in registers.
    fn read_object<'a>(
        &mut self,
        mut reader: Reader<'a>,
        text: Chars,
        node: usize,
        last_name: &mut usize,
    ) -> Result<Reader<'a>, Invalid> {
        let mut previous = *last_name;
        reader.members(
            #[inline(always)]
            |reader| {
                let guess = usize::from(self.successors[previous]) % REMEMBERED_NAMES;
                let met = &self.met[guess];
                previous = match met.parent as usize == node && reader.take_name(&met.name) {
                    true => guess,
                    false => self.meet(&text.as_str()[reader.name()?], node, previous),
                };
                let child = self.met[previous].child as usize;
                if child == ROOT {
                    return reader.value().map(drop);
                }
                self.values[child] =
                    if !self.nodes[child].children.is_empty() && reader.peek() == Some(b'{') {
                        let (start, mut last_name) = (reader.position(), previous);
                        *reader = self.read_object(reader.clone(), text, child, &mut last_name)?;
                        previous = last_name;
                        start..reader.position()
                    } else {
                        reader.value()?
                    };
                Ok(())
            },
        )?;
        *last_name = previous;
        Ok(reader)
    }

    /// Remembers a name that was not guessed, and gives its place.
    #[inline(never)]
    fn meet(&mut self, quoted: &str, node: usize, previous: usize) -> usize {
        let place = FixedState::with_seed(node as u64).hash_one(quoted) as usize % REMEMBERED_NAMES;
        let key = Json::checked(quoted).unescaped();
        let child = self.nodes[node].children.iter().find(|(known, _)| *known == key);
        let child = child.map_or(ROOT, |child| child.1) as u32;
        self.met[place] = Met { name: Name::new(quoted.as_bytes()), parent: node as u32, child };
        self.successors[previous] = place as u16;
        place
    }

    /// What a path finds in the text that was read last.
    #[inline(always)]
    pub fn value<'a>(&self, text: Chars<'a>, path: usize) -> Option<Cow<'a, str>> {
        let Path { steps, nodes } = self.paths[path].as_ref()?;
        let Some((&first, others)) = nodes.split_first() else {
            return extract(text.as_str(), steps);
        };
        let mut value = Some(self.values[first].clone()).filter(|value| !value.is_empty())?;
        let mut taken = 1;
        for &node in others {
            if text.get(value.start) != Some(b'{') {
                break;
            }
            // A value outside its parent's was under an earlier repeat of the parent's key.
            let inner = self.values[node].clone();
            value = Some(inner).filter(|inner| !inner.is_empty() && inner.start > value.start)?;
            taken += 1;
        }
        let found = Json::checked(text.slice(value).as_str());
        if taken == steps.len() { found.text() } else { follow(found, &steps[taken..]) }
    }
}
