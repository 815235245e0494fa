//! A domain's spec.

use lockgate_project::{Domain, Project, SPEC_KINDS};

use super::is_made_of;
use crate::fields::{Fields, misspelt};
use crate::files::name_of;
use crate::flaw::rules;
use crate::notes::{Notes, Sheet};

rules! {
    SPEC = "invalid_spec", Error, "Domain's spec is missing or wrong",
        "Give the domain a `cluster.yaml` of one document with `apiVersion`, `kind` and `metadata.name`, and mend what the message names.";
    CLUSTER_REF = "invalid_cluster_ref", Error, "Deploy spec names no cluster",
        "Set `spec.clusterRef.domain` to a domain that has a cluster's spec.";
}

const DEPLOY_FILE: &str = "deploy.lok8s.yaml";
/// Kubernetes' limit on a Pod's search list.
const MAX_SEARCH_DOMAINS: usize = 32;

pub(crate) fn is_deploy(spec: Sheet) -> bool {
    spec.kind() == "deploy" || name_of(&spec.file.path) == DEPLOY_FILE
}

/// Whether the domain describes a cluster, and does not just deploy to another's.
pub(super) fn has_cluster(project: &Project, domain: &Domain) -> bool {
    domain.spec_file.as_ref().is_some_and(|file| !file.ends_with(DEPLOY_FILE))
        && !project.spec(domain).is_ok_and(|spec| spec.is("Deploy"))
}

pub(crate) fn check(project: &Project, domain: &Domain, spec: Sheet, notes: &mut Notes) {
    let top = spec.top;
    for field in
        ["apiVersion", "kind", "metadata.name"].into_iter().filter(|field| top.word(field).is_empty())
    {
        notes.add(&SPEC, spec, top, field, format!("the required field `{field}` is missing"));
    }
    if let Err(error) = project.spec(domain) {
        let problem = error.message.split_once(": ").map_or(&*error.message, |(_, problem)| problem);
        notes.add(
            &SPEC,
            spec,
            top,
            "spec.build.artifacts",
            format!("{problem}; {}", error.hint.unwrap_or_default()),
        );
    }
    // lok8s takes any kind for which the project has a driver.
    let kind = top.word("kind");
    if let Some(meant) = misspelt(kind, SPEC_KINDS)
        .filter(|_| !SPEC_KINDS.iter().any(|known| known.eq_ignore_ascii_case(kind)))
    {
        notes.add(&SPEC, spec, top, "kind", format!("there is no kind `{kind}`; did you mean `{meant}`?"));
    }
    if is_deploy(spec) {
        let (path, name) = ("spec.clusterRef.domain", top.word("spec.clusterRef.domain"));
        let problem = match project.domain(name) {
            _ if name.is_empty() => format!("the required field `{path}` is missing"),
            Err(_) => format!("clusterRef names the domain `{name}`, which does not exist"),
            Ok(other) if !has_cluster(project, &other) => {
                format!("clusterRef names the domain `{name}`, which has no cluster's spec")
            }
            Ok(_) => return,
        };
        notes.add(&CLUSTER_REF, spec, top, path, problem);
    } else if spec.kind() == "lo" {
        node_image(spec, notes);
        search_domains(spec, notes);
    }
}

/// The version is the tag of kind's node image.
fn node_image(spec: Sheet, notes: &mut Notes) {
    let Some(version) = spec.top.field("spec.kubernetes.version") else { return };
    let text = version.word("");
    let (tag, digest) = text.split_once("@sha256:").map_or((text, None), |(tag, digest)| (tag, Some(digest)));
    let is_tag = is_made_of(tag, "_.-") && !tag.starts_with(['.', '-']) && tag.len() <= 128;
    let is_digest =
        |hex: &str| hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if !is_tag || !digest.is_none_or(is_digest) {
        notes.add(
            &SPEC,
            spec,
            version,
            "",
            "`kubernetes.version` must be an image tag such as `v1.35.0`, with or without `@sha256:…`",
        );
    }
}

fn search_domains(spec: Sheet, notes: &mut Notes) {
    let Some(list) = spec.top.field("spec.network.dnsSearch") else { return };
    if !list.is_sequence() || list.items().len() > MAX_SEARCH_DOMAINS {
        notes.add(
            &SPEC,
            spec,
            list,
            "",
            format!("`dnsSearch` must be a list of at most {MAX_SEARCH_DOMAINS} DNS names"),
        );
        return;
    }
    let is_label =
        |label: &str| is_made_of(label, "-") && label.len() <= 63 && label.trim_matches('-') == label;
    for item in list.items() {
        let name = item.as_str().map(|name| name.strip_suffix('.').unwrap_or(name));
        if !name.is_some_and(|name| name.len() <= 253 && name.split('.').all(is_label)) {
            notes.add(&SPEC, spec, item, "", format!("`{}` in `dnsSearch` is not a DNS name", item.word("")));
        }
    }
}
