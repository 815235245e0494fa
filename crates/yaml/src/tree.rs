//! From events to nodes.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use granit_parser::Event;

use crate::events::Events;
use crate::mend::mend;
use crate::node::Content;
use crate::scalar::is_resolved;
use crate::{Entry, Error, Node};

/// The root of each document in `text`. An empty document is a null node; an empty text has none.
pub fn parse(text: &str) -> Result<Vec<Node<'_>>, Error> {
    documents(text).collect()
}

/// Like [`parse`], but one document at a time. An error is the last item.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Node<'_>, Error>> {
    read(text, |text| text).enumerate().flat_map(move |(index, document)| {
        let (document, rest) = match document.map_err(|error| mend(text, error)) {
            Ok(node) => (Some(Ok(node)), Vec::new()),
            Err(Err(error)) => (Some(Err(error)), Vec::new()),
            Err(Ok(mended)) => {
                (None, read(&mended, |text| Cow::Owned(text.into_owned())).skip(index).collect())
            }
        };
        document.into_iter().chain(rest)
    })
}

/// Makes a scalar's text last as long as its node.
type Keep<'t, 'a> = fn(Cow<'t, str>) -> Cow<'a, str>;

fn read<'t, 'a>(text: &'t str, keep: Keep<'t, 'a>) -> impl Iterator<Item = Result<Node<'a>, Error>> {
    let mut events = Some(Events::new(text));
    std::iter::from_fn(move || document(events.as_mut()?, keep).inspect_err(|_| events = None).transpose())
}

/// A collection whose end has not come yet.
struct Open {
    start: usize,
    anchor: usize,
    /// How many nodes were pending when it began. Those after them are its children.
    mark: usize,
}

fn document<'t, 'a>(events: &mut Events<'t>, keep: Keep<'t, 'a>) -> Result<Option<Node<'a>>, Error> {
    let mut anchors: HashMap<usize, Content<'a>> = HashMap::new();
    let mut open: Vec<Open> = Vec::new();
    let mut pending: Vec<Node<'a>> = Vec::new();
    while let Some((event, span)) = events.next()? {
        let (anchor, node) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let content =
                    Content::Scalar { text: keep(value), resolved: is_resolved(style, tag.as_deref()) };
                (anchor_id, Node { span, content })
            }
            Event::Alias { anchor_id, .. } => (0, Node { span, content: anchors[&anchor_id].clone() }),
            Event::MappingStart { anchor_id, .. } | Event::SequenceStart { anchor_id, .. } => {
                open.push(Open { start: span.start, anchor: anchor_id, mark: pending.len() });
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                let Open { start, anchor, mark } = open.pop().expect("the parser ends only what it began");
                let span = collection_span(start, &pending[mark..], span);
                let children = pending.drain(mark..);
                let content = match event {
                    Event::MappingEnd { .. } => Content::Mapping(mapping(children).into()),
                    _ => Content::Sequence(children.collect()),
                };
                (anchor, Node { span, content })
            }
            Event::DocumentEnd { .. } => break,
            _ => continue,
        };
        if anchor != 0 {
            anchors.insert(anchor, node.content.clone());
        }
        pending.push(node);
    }
    Ok(pending.pop())
}

/// A flow collection ends with its bracket, a block collection with its last child.
fn collection_span(start: usize, children: &[Node], closer: Range<usize>) -> Range<usize> {
    let end = children.last().filter(|_| closer.is_empty()).map_or(closer.end, |last| last.span.end);
    start.min(children.first().map_or(start, Node::offset))..end.max(start)
}

fn mapping<'a>(mut children: impl ExactSizeIterator<Item = Node<'a>>) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        let sources = if value.is_sequence() { value.items() } else { std::slice::from_ref(&value) };
        let is_merge = matches!(&key.content, Content::Scalar { text, resolved: true } if text == "<<");
        if is_merge && sources.iter().all(Node::is_mapping) {
            merged.extend(sources.iter().flat_map(Node::entries).cloned());
        } else {
            entries.push(Entry { key, value });
        }
    }
    if merged.is_empty() && is_plainly_distinct(&entries) {
        return entries;
    }
    // The last of the mapping's own keys counts, and the first of the merged ones.
    let mut seen = HashSet::new();
    let mut is_new = |entry: &Entry| entry.key.text().is_none_or(|key| seen.insert(key.to_owned()));
    entries.reverse();
    entries.retain(&mut is_new);
    entries.reverse();
    entries.extend(merged.into_iter().filter(is_new));
    entries
}

/// Spares the usual, small mapping a hash set.
fn is_plainly_distinct(entries: &[Entry]) -> bool {
    entries.len() <= 24
        && entries.iter().enumerate().all(|(i, a)| entries[..i].iter().all(|b| a.key.text() != b.key.text()))
}
