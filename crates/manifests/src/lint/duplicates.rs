//! Objects that are defined twice.

use foldhash::{HashMap, HashSet};
use lockgate_findings::Severity;

use crate::build::Build;
use crate::files::folder_of;
use crate::flaw::{Flaws, rules};
use crate::object::Object;

rules! {
    DUPLICATE = "duplicate_object", Error, "Object is defined twice",
        "Remove or rename one of the two. Whichever is applied last silently replaces the other.";
}

/// A folder's files are applied together, unless they are alternatives, which only their owner knows.
pub(super) fn check<'a, 's>(build: &Build<'a>, source: impl Fn(usize) -> &'s str, flaws: &mut Flaws<'a>) {
    let id = |object: &Object<'a>| {
        (folder_of(source(object.index)), object.group, object.kind, object.namespace, object.name)
    };
    let named = || build.objects.iter().filter(|object| !object.name.is_empty());
    let mut sources: HashMap<_, Vec<&str>> = HashMap::default();
    for object in named() {
        let (here, earlier) = (source(object.index), sources.entry(id(object)).or_default());
        if earlier.last() == Some(&here) {
            flaws.add(
                &DUPLICATE,
                object,
                object.node,
                "metadata.name",
                "it is a duplicate of an earlier object",
            );
        } else {
            earlier.push(here);
        }
    }
    let mut pairs = HashSet::default();
    for object in named() {
        let (here, all) = (source(object.index), &sources[&id(object)]);
        if all[0] != here && pairs.insert((all[0], here)) {
            let message = format!("it is a duplicate of the one in {}", all[0]);
            let severity = if all.len() > 2 { Severity::Info } else { Severity::Warning };
            flaws.add(&DUPLICATE, object, object.node, "metadata.name", message).graded(severity);
        }
    }
}
