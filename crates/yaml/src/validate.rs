//! Checking without a tree.

use std::borrow::Cow;
use std::ops::Range;

use granit_parser::Event;

use crate::events::Events;
use crate::mend::mend;
use crate::scalar::is_resolved;
use crate::{Error, Scalar};

/// A key that its mapping already has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DuplicateKey {
    pub key: String,
    /// The bytes of the repetition.
    pub span: Range<usize>,
    /// Where the key was written before.
    pub previous: usize,
}

struct Key<'a> {
    text: Cow<'a, str>,
    span: Range<usize>,
    resolved: bool,
}

impl Key<'_> {
    /// `1` and `"1"` are different keys.
    fn repeats(&self, other: &Self) -> bool {
        self.text == other.text
            && (self.resolved == other.resolved || matches!(Scalar::resolve(&self.text), Scalar::Str(_)))
    }
}

/// What the innermost open collection expects next.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Item,
    Key,
    Value,
}

/// Checks the syntax of every document in `text`, and lists the repeated keys in order.
///
/// Only the keys of the mappings that are open at one time are kept in memory.
pub fn validate(text: &str) -> Result<Vec<DuplicateKey>, Error> {
    check(text).or_else(|error| check(&mend(text, error)?))
}

fn check(text: &str) -> Result<Vec<DuplicateKey>, Error> {
    let mut events = Events::new(text);
    let mut duplicates = Vec::new();
    let mut keys: Vec<Key> = Vec::new();
    // For each open collection: what its parent expects after it, and where its keys begin.
    let mut open: Vec<(Slot, usize)> = Vec::new();
    let mut slot = Slot::Item;
    while let Some((event, span)) = events.next()? {
        let following = match slot {
            Slot::Item => Slot::Item,
            Slot::Key => Slot::Value,
            Slot::Value => Slot::Key,
        };
        slot = match event {
            Event::Scalar { value, style, tag, .. } => {
                // Most readers take several merge keys, and a tag can make equal texts differ.
                if slot == Slot::Key && value != "<<" && tag.is_none() {
                    keys.push(Key { text: value, span, resolved: is_resolved(style, None) });
                }
                following
            }
            Event::Alias { .. } => following,
            Event::MappingStart { .. } => {
                open.push((following, keys.len()));
                Slot::Key
            }
            Event::SequenceStart { .. } => {
                open.push((following, keys.len()));
                Slot::Item
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let (outer, mark) = open.pop().expect("the parser ends only what it began");
                find_duplicates(&mut keys[mark..], &mut duplicates);
                keys.truncate(mark);
                outer
            }
            _ => slot,
        };
    }
    duplicates.sort_unstable_by_key(|duplicate| duplicate.span.start);
    Ok(duplicates)
}

fn find_duplicates(keys: &mut [Key], duplicates: &mut Vec<DuplicateKey>) {
    keys.sort_unstable_by(|a, b| {
        a.text
            .len()
            .cmp(&b.text.len())
            .then_with(|| a.text.cmp(&b.text))
            .then(a.span.start.cmp(&b.span.start))
    });
    duplicates.extend(keys.windows(2).filter(|pair| pair[1].repeats(&pair[0])).map(|pair| DuplicateKey {
        key: pair[1].text.to_string(),
        span: pair[1].span.clone(),
        previous: pair[0].span.start,
    }));
}
