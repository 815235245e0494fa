//! The way from an object's top to a flaw.

use foldhash::HashMap;
use lockgate_yaml::Node;

use crate::fields::{Fields, keys};
use crate::flaw::Flaw;

#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    /// A list's item. Its index in a source may differ, so the item comes along to be recognised.
    Item(usize, &'a Node<'a>),
}

/// The fields that tell the items of a list apart, most telling first.
pub(super) const IDENTIFIERS: [&str; 4] = ["mountPath", "containerPort", "name", "port"];

pub(crate) struct Trail<'a> {
    pub steps: Vec<Step<'a>>,
    /// How many steps lead to the node that the rule named. The rest lead to the field below it.
    pub anchor: usize,
    /// The value at the end. `None` if the flaw is that there is none.
    pub value: Option<&'a Node<'a>>,
    pub in_key: bool,
}

impl<'a> Trail<'a> {
    /// The trail of each flaw of one object, found in one pass over it.
    pub fn all(top: &'a Node<'a>, flaws: &[Flaw<'a>]) -> Vec<Self> {
        let mut wanted: HashMap<*const Node, Option<Vec<Step>>> =
            flaws.iter().map(|flaw| (flaw.node as _, None)).collect();
        search(top, &mut Vec::new(), &mut wanted);
        let trail = |flaw: &Flaw<'a>| {
            let steps = wanted[&(flaw.node as _)].clone().unwrap_or_default();
            Self { in_key: flaw.in_key, ..Self::new(steps, flaw.node, flaw.below) }
        };
        flaws.iter().map(trail).collect()
    }

    /// The trail to the field `below` a `node`.
    pub fn to(top: &'a Node<'a>, node: &'a Node<'a>, below: &'a str) -> Self {
        let mut wanted = HashMap::from_iter([(node as _, None)]);
        search(top, &mut Vec::new(), &mut wanted);
        Self::new(wanted.into_values().flatten().next().unwrap_or_default(), node, below)
    }

    fn new(mut steps: Vec<Step<'a>>, node: &'a Node<'a>, below: &'a str) -> Self {
        let anchor = steps.len();
        steps.extend(keys(below).map(Step::Key));
        Self { steps, anchor, value: node.field(below), in_key: false }
    }

    /// The path with items by name where they have one, so that it outlasts their reordering.
    pub fn identity(&self) -> String {
        let mut path = String::new();
        for (depth, step) in self.steps.iter().enumerate() {
            path.push('/');
            match step {
                Step::Key(key) => path.push_str(key),
                // Overlays rename the objects that a binding's subjects name.
                Step::Item(index, _) if matches!(self.steps[..depth], [Step::Key("subjects")]) => {
                    path += &index.to_string()
                }
                Step::Item(index, item) => {
                    match IDENTIFIERS.iter().find_map(|key| item.field(key)).unwrap_or(item).text() {
                        Some(name) => path.push_str(name),
                        None => path += &index.to_string(),
                    }
                }
            }
        }
        path
    }
}

fn search<'a>(
    node: &'a Node<'a>,
    steps: &mut Vec<Step<'a>>,
    wanted: &mut HashMap<*const Node<'a>, Option<Vec<Step<'a>>>>,
) {
    if let Some(found) = wanted.get_mut(&(node as _)) {
        found.get_or_insert_with(|| steps.clone());
    }
    let items = node.items().iter().enumerate().map(|(index, item)| (Step::Item(index, item), item));
    for (step, child) in
        items.chain(node.entries().iter().map(|entry| (Step::Key(entry.name()), &entry.value)))
    {
        steps.push(step);
        search(child, steps, wanted);
        steps.pop();
    }
}
