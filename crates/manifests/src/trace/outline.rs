//! The keys of a Helm template, nested by their indentation. A template is not YAML, so no parser reads it.

use std::ops::Range;

use lockgate_yaml::Node;

use super::trail::Step;
use crate::fields::Fields;

/// The key of a list's item.
const ITEM: &str = "-";

#[derive(Default)]
pub(super) struct Outline {
    key: String,
    /// Twice the column plus 1, or plus 2 for a dash, which may stand in its key's column. The top has 0.
    depth: usize,
    pub span: Range<usize>,
    value: String,
    /// The paths under `.Values` from which its value comes.
    pub values: Vec<String>,
    children: Vec<Outline>,
}

impl Outline {
    /// One for each document of the template.
    pub fn all(text: &str) -> Vec<Self> {
        let mut documents = Vec::new();
        let mut open = vec![Self::default()];
        // What `.` means, by the last `with` or `range`.
        let mut scope = Vec::new();
        let mut end = 0;
        for whole in text.split_inclusive('\n') {
            end += whole.len();
            let line = whole.trim();
            let mut column = whole.len() - whole.trim_start().len();
            if whole.starts_with("---") {
                close(&mut open, 0);
                documents.push(std::mem::take(&mut open[0]));
            } else if let Some(action) = line.strip_prefix("{{").map(|it| it.trim_start_matches(['-', ' '])) {
                match action.split(' ').next() {
                    Some("with" | "range") => scope = values_in(action),
                    Some("if" | "else" | "end") => {}
                    _ => {
                        let indent = action
                            .rsplit_once("indent ")
                            .and_then(|(_, it)| it.split([' ', '}']).next()?.parse().ok());
                        let depth = indent.unwrap_or(column).saturating_mul(2).saturating_add(1);
                        let named = Some(values_in(action))
                            .filter(|it| !it.is_empty())
                            .unwrap_or_else(|| scope.clone());
                        // A list may stand in its key's column, so a key that has nothing else yet takes it too.
                        let owns = |it: &&mut Self| {
                            it.depth < depth
                                || it.depth == depth && it.value.is_empty() && it.children.is_empty()
                        };
                        if let Some(owner) = open.iter_mut().rfind(owns) {
                            owner.values.extend(named);
                        }
                    }
                }
            } else if !line.is_empty() && !line.starts_with('#') {
                let mut rest = line;
                while !rest.is_empty() && open.len() < lockgate_yaml::MAX_DEPTH {
                    let start = end - whole.len() + column;
                    let span = start..start + rest.len();
                    let item = rest.strip_prefix("- ").or(rest.strip_prefix('-').filter(|it| it.is_empty()));
                    let entry = rest.split_once(": ").or(rest.strip_suffix(':').map(|key| (key, "")));
                    let (key, value, depth) = match (item, entry) {
                        (Some(item), _) => (ITEM, item, column * 2 + 2),
                        (None, Some((key, value))) => (key, value, column * 2 + 1),
                        (None, None) => break,
                    };
                    close(&mut open, depth);
                    let text = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
                    let values =
                        if item.is_some() && entry.is_some() { Vec::new() } else { values_in(value) };
                    open.push(Self {
                        key: key.trim_matches('"').to_owned(),
                        depth,
                        span,
                        value: text.to_owned(),
                        values,
                        children: Vec::new(),
                    });
                    let next = item.unwrap_or_default().trim_start();
                    column += rest.len() - next.len();
                    rest = next;
                }
            }
        }
        close(&mut open, 0);
        documents.append(&mut open);
        documents
    }

    fn child(&self, key: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.key == key)
    }

    /// Whether it agrees with `rendered`. `None` if the template computes it.
    fn spells(&self, rendered: &str) -> Option<bool> {
        (!self.value.contains("{{")).then(|| self.value == rendered)
    }

    /// How well this document fits the object. `None` if it is of another kind.
    pub fn likeness(&self, object: &Node) -> Option<usize> {
        let same_kind = self.child("kind")?.spells(object.word("kind"));
        let name = self.child("metadata").and_then(|it| it.child("name"));
        let spelt = name
            .and_then(|it| it.value.rsplit("}}").next())
            .filter(|end| object.word("metadata.name").ends_with(end));
        (same_kind != Some(false))
            .then(|| usize::from(same_kind.is_some()) + spelt.map_or(0, |end| 1 + end.len()))
    }

    /// The lines that best match `steps`, which end in `value`, and how well they do.
    pub fn follow(&self, steps: &[Step], value: Option<&Node>) -> (usize, Vec<&Self>) {
        let Some((step, rest)) = steps.split_first() else {
            return (usize::from(value.and_then(|it| self.spells(it.text()?)) == Some(true)), Vec::new());
        };
        let key = if let Step::Key(key) = step { key } else { ITEM };
        let ways = self.children.iter().filter(|child| child.key == key).enumerate().filter_map(
            |(position, child)| {
                let bonus = match *step {
                    Step::Key(_) => 0,
                    Step::Item(index, item) => {
                        let same = match item.text() {
                            Some(text) => child.spells(text),
                            None => child.child("name").and_then(|name| name.spells(item.word("name"))),
                        };
                        (same != Some(false)).then_some(if same.is_some() {
                            100
                        } else {
                            usize::from(position == index)
                        })?
                    }
                };
                let (score, mut way) = child.follow(rest, value);
                way.insert(0, child);
                Some((score + 2 + bonus, way))
            },
        );
        ways.reduce(|best, way| if way.0 > best.0 { way } else { best }).unwrap_or_default()
    }
}

/// Ends the open lines that are at least `depth` deep.
fn close(open: &mut Vec<Outline>, depth: usize) {
    while open.len() > 1
        && let Some(done) = open.pop_if(|last| last.depth >= depth)
        && let Some(parent) = open.last_mut()
    {
        parent.children.push(done);
    }
}

fn values_in(action: &str) -> Vec<String> {
    let path = |rest: &str| {
        rest.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next().map(str::to_owned)
    };
    action.split(".Values.").skip(1).filter_map(path).collect()
}
