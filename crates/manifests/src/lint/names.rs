//! Names and labels that the API server refuses.

use lockgate_yaml::Node;

use crate::build::Build;
use crate::fields::{Fields, is_placeholder};
use crate::flaw::{Flaws, rules};
use crate::object::Object;

rules! {
    NAME = "invalid_name", Error, "Name that Kubernetes does not take",
        "Use lower-case letters, digits and `-`, begin and end with a letter or digit, and keep to the length in the message.";
    LABEL = "invalid_label", Error, "Label value that Kubernetes does not take",
        "Use at most 63 letters, digits, `-`, `_` and `.`, and begin and end with a letter or digit. Free text goes in an annotation.";
}

/// What a name may hold beside lower-case letters and digits, and how long it may be.
type Form = (&'static str, usize);
const DNS_LABEL: Form = ("-", 63);
const DNS_SUBDOMAIN: Form = ("-.", 253);

pub(super) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for object in build.objects.iter().filter(|object| object.is_built_in()) {
        let own = form_of(object).map(|form| (object.node.field("metadata.name"), form));
        let volumes = object.pod.iter().flat_map(|pod| pod.containers().chain(pod.spec.list("volumes")));
        let others = volumes.map(|it| it.field("name")).chain([object.node.field("metadata.namespace")]);
        for (name, (marks, limit)) in own.into_iter().chain(others.map(|name| (name, DNS_LABEL))) {
            if let Some(name) = name.filter(|name| is_refused(name, marks, limit, u8::is_ascii_lowercase)) {
                let message = format!(
                    "the name `{}` must be at most {limit} of a-z, 0-9 and inner `{marks}`",
                    name.word("")
                );
                flaws.add(&NAME, object, name, "", message);
            }
        }
        let of_pods = object.pod.filter(|_| object.kind != "Pod").and_then(|pod| pod.labels());
        for label in object.node.field("metadata.labels").into_iter().chain(of_pods).flat_map(Node::entries) {
            if is_refused(&label.value, "-_.", 63, u8::is_ascii_alphabetic) {
                let message =
                    format!("label `{}` must be at most 63 letters, digits and inner `-_.`", label.name());
                flaws.add(&LABEL, object, &label.value, "", message);
            }
        }
    }
}

/// `None` for the kinds that take more, as roles do.
fn form_of(object: &Object) -> Option<Form> {
    match (object.group, object.kind) {
        ("", "Service" | "Namespace") => Some(DNS_LABEL),
        // Its Jobs' names are 11 characters longer.
        ("batch", "CronJob") => Some((DNS_SUBDOMAIN.0, 52)),
        (
            "",
            "Pod" | "ConfigMap" | "Secret" | "ServiceAccount" | "PersistentVolume" | "PersistentVolumeClaim",
        )
        | ("networking.k8s.io", "Ingress" | "NetworkPolicy")
        | ("apps" | "batch", _) => Some(DNS_SUBDOMAIN),
        _ => None,
    }
}

fn is_refused(node: &Node, marks: &str, limit: usize, is_letter: fn(&u8) -> bool) -> bool {
    let Some(text) = node.as_str().filter(|_| !is_placeholder(node)) else { return false };
    let is_mark = |c: char| marks.contains(c);
    text.len() > limit
        || text.trim_matches(is_mark) != text
        || !text.bytes().all(|byte| is_letter(&byte) || byte.is_ascii_digit() || is_mark(byte.into()))
}
