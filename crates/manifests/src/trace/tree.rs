//! A document in which every value knows where it was written.

use std::ops::Range;
use std::sync::Arc;

use lockgate_yaml::Node;

use super::trail::{IDENTIFIERS, Step, Trail};
use crate::fields::{Fields, keys};
use crate::files::{File, Place};

#[derive(Clone)]
pub(super) struct Tree {
    /// From the key to the end of the value.
    pub place: Place,
    pub value: Value,
}

#[derive(Clone)]
pub(super) enum Value {
    Null,
    /// A patch, at this place, took the field away.
    Removed,
    Scalar(String),
    List(Vec<Tree>),
    Map(Vec<(String, Tree)>),
}

/// Where a flaw lies, and where the things that hold it begin in the same file.
pub(crate) struct Spot {
    pub place: Place,
    pub owners: Vec<usize>,
    /// The place is that of the wrong value itself, so one edit mends all hits of a rule that lie there.
    pub is_exact: bool,
}

impl From<Place> for Spot {
    fn from(place: Place) -> Self {
        Self { place, owners: Vec::new(), is_exact: false }
    }
}

impl Tree {
    pub fn of(file: &Arc<File>, node: &Node) -> Self {
        Self::placed(node, node.span(), &|span| file.place(span))
    }

    /// A tree whose spans `place` translates, for text that is not a file of its own.
    pub fn placed(node: &Node, span: Range<usize>, place: &impl Fn(Range<usize>) -> Place) -> Self {
        let value = match node.text() {
            Some(_) if node.is_null() => Value::Null,
            Some(text) => Value::Scalar(text.to_owned()),
            None if node.is_sequence() => {
                Value::List(node.items().iter().map(|it| Self::placed(it, it.span(), place)).collect())
            }
            None => Value::Map(
                (node.entries().iter())
                    .map(|it| {
                        (
                            it.name().to_owned(),
                            Self::placed(&it.value, it.key.offset()..it.value.span().end, place),
                        )
                    })
                    .collect(),
            ),
        };
        Self { place: place(span), value }
    }

    pub fn scalar(place: Place, text: impl Into<String>) -> Self {
        Self { place, value: Value::Scalar(text.into()) }
    }

    pub fn entries(&self) -> &[(String, Tree)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn items(&self) -> &[Tree] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn get(&self, key: &str) -> Option<&Tree> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, child)| child)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Tree> {
        let Value::Map(entries) = &mut self.value else { return None };
        entries.iter_mut().find(|(name, _)| name == key).map(|(_, child)| child)
    }

    pub fn at(&self, path: &str) -> Option<&Tree> {
        keys(path).try_fold(self, Self::get)
    }

    pub fn list(&self, path: &str) -> &[Tree] {
        self.at(path).map_or(&[], Self::items)
    }

    pub fn word(&self, path: &str) -> &str {
        if let Some(Tree { value: Value::Scalar(text), .. }) = self.at(path) { text } else { "" }
    }

    /// Puts `child` under a chain of keys, making the mappings that are missing.
    pub fn set(&mut self, path: &[&str], child: Tree) {
        let Some((key, rest)) = path.split_first() else { return *self = child };
        if let Some(next) = self.get_mut(key) {
            return next.set(rest, child);
        }
        let mut next = Tree { place: child.place.clone(), value: Value::Null };
        next.set(rest, child);
        match &mut self.value {
            Value::Map(entries) => entries.push(((*key).to_owned(), next)),
            other => *other = Value::Map(vec![((*key).to_owned(), next)]),
        }
    }

    /// The values on the way along `steps`, as far as they lead. It begins with this one.
    pub fn follow(&self, steps: &[Step]) -> Vec<&Tree> {
        let mut way = vec![self];
        for step in steps {
            let here = way[way.len() - 1];
            let next = match *step {
                Step::Key(key) => here.get(key),
                Step::Item(index, item) => here.counterpart(index, item),
            };
            let Some(next) = next else { break };
            way.push(next);
        }
        way
    }

    /// The item of this list that became `rendered`.
    fn counterpart(&self, index: usize, rendered: &Node) -> Option<&Tree> {
        let key = IDENTIFIERS.into_iter().find(|key| rendered.has(key)).unwrap_or_default();
        let is_it = |item: &&Tree| item.word(key) == rendered.word(key);
        let same_index = self.items().get(index);
        same_index.filter(is_it).or_else(|| self.items().iter().find(is_it)).or(same_index)
    }

    pub fn locate(&self, trail: &Trail) -> Spot {
        let mut way = self.follow(&trail.steps);
        // A missing field lies with its owner, which all overlays share, unless a patch removed it.
        if trail.value.is_none() && !matches!(way[way.len() - 1].value, Value::Removed) {
            way.truncate(trail.anchor + 1);
        }
        let end = if way.len() == 1 { self.get("kind").unwrap_or(self) } else { way[way.len() - 1] };
        let beside = way
            .iter()
            .copied()
            .chain(self.get("kind"))
            .filter(|owner| owner.place.file.path == end.place.file.path);
        let owners = beside.map(|owner| owner.place.span.start).collect();
        Spot {
            place: end.place.clone(),
            owners,
            is_exact: way.len() > trail.steps.len() && !end.place.is(&self.place),
        }
    }
}
