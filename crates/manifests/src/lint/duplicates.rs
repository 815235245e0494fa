//! Objects that are defined twice.

use foldhash::HashMap;
use lockgate_findings::Severity;

use crate::build::Build;
use crate::files::folder_of;
use crate::flaw::{Flaws, rules};

rules! {
    DUPLICATE = "duplicate_object", Error, "Object is defined twice",
        "Remove or rename one of the two. Whichever is applied last silently replaces the other.";
}

/// A folder's files are applied together.
pub(super) fn check<'a, 's>(build: &Build<'a>, source: impl Fn(usize) -> &'s str, flaws: &mut Flaws<'a>) {
    let mut seen = HashMap::default();
    for object in build.objects.iter().filter(|object| !object.name.is_empty()) {
        let here = source(object.index);
        let id = (folder_of(here), object.group, object.kind, object.namespace, object.name);
        match seen.insert(id, here) {
            None => {}
            Some(before) if before == here => {
                flaws.add(
                    &DUPLICATE,
                    object,
                    object.node,
                    "metadata.name",
                    "it is a duplicate of an earlier object",
                );
            }
            // Files side by side may be alternatives.
            Some(before) => {
                let message = format!("it is a duplicate of the one in {before}");
                flaws
                    .add(&DUPLICATE, object, object.node, "metadata.name", message)
                    .graded(Severity::Warning);
            }
        }
    }
}
