//! Turns what kustomize or helm said into a file, a line and a next step.

use std::path::{Path, PathBuf};

use lockgate_common::{Error, text};
use regex::Regex;

use super::snapshot::Snapshot;
use super::{Gap, GapKind, Target, redact};
use crate::discover::{CHART_FILE, kustomization_file};
use crate::files::{file_name, line_at, normalize};

const MAX_CAUSE: usize = 600;

pub(super) fn invalid_yaml(error: &lockgate_yaml::Error) -> Error {
    Error::new("not valid YAML").cause(&error.message).hint("mend that line")
}

/// The manifests, patches and values that do not parse.
pub(super) fn syntax_errors(snapshot: &Snapshot) -> Vec<(PathBuf, Gap)> {
    let broken = snapshot.manifests.iter().filter_map(|file| {
        let error = lockgate_yaml::validate(&text::decode(snapshot.files.get(file)?)).err()?;
        Some((file.clone(), broken(snapshot, file, error.line, invalid_yaml(&error))))
    });
    broken.collect()
}

fn broken(snapshot: &Snapshot, file: &Path, line: usize, error: Error) -> Gap {
    Gap { kind: GapKind::Broken, file: snapshot.bounds.name(file), line, error, digest: None }
}

pub(super) fn main_file(target: &Target) -> PathBuf {
    match target {
        Target::Kustomization(folder) => kustomization_file(folder).unwrap_or_else(|| folder.clone()),
        Target::Chart(chart) => chart.folder.join(CHART_FILE),
        Target::Manifest(file) => file.clone(),
    }
}

pub(super) fn explain(target: &Target, snapshot: &Snapshot, stderr: &str, store: Option<&Path>) -> Gap {
    if let Some((_, gap)) = syntax_errors(snapshot).into_iter().next() {
        return gap;
    }
    let said = stderr
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with("# Warning") && !line.contains("--debug flag"));
    let said = said.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    let (file, line) = in_template(snapshot, &said)
        .or_else(|| in_kustomization(target, snapshot, &said))
        .unwrap_or_else(|| (main_file(target), 1));
    let cause = innermost(&said).replace(&format!("{}/", snapshot.bounds.root().display()), "");
    let cause = redact::secrets(snapshot, store, &cause);
    let program = if matches!(target, Target::Chart(_)) { "helm" } else { "kustomize" };
    let hint = if said.contains("missing in charts/ directory") {
        "run `helm dependency build` in the chart's folder"
    } else if said.contains("find unique target for patch") {
        "give the patch the kind, name and namespace of an object in `resources`"
    } else if said.contains("already registered id") {
        "include that object once, and change it with a patch"
    } else if said.contains("unable to find plugin root") || said.contains("unable to load exec plugin") {
        "install the plugin under .kustomize, or set KUSTOMIZE_PLUGIN_HOME"
    } else {
        "mend that, then try again"
    };
    let error = Error::new(format!("{program} cannot render this"))
        .cause(text::shorten(&cause, MAX_CAUSE))
        .hint(hint);
    broken(snapshot, &file, line, error)
}

/// The reason, without the chain of folders that kustomize wraps it in and the command line that it appends.
fn innermost(said: &str) -> &str {
    let said = said.split(": unable to run: '").next().unwrap_or(said);
    let folders =
        Regex::new(r#"recursed (accumulation of|merging from) path '[^']*': "#).expect("a valid pattern");
    let said = folders.find_iter(said).last().map_or(said, |last| &said[last.end()..]);
    let said = said.trim_start_matches("Error: ").trim_start_matches("accumulating resources: ");
    // A file that fails is tried again as a folder, and that error only misleads.
    let said = said.split("': must build at directory").next().unwrap_or(said);
    said.trim_start_matches("accumulation err='").trim()
}

/// helm names a template from the chart's name on: `shop/templates/app.yaml:12`.
fn in_template(snapshot: &Snapshot, said: &str) -> Option<(PathBuf, usize)> {
    let mention =
        Regex::new(r"[^\s(/]+/([^\s():]*templates/[^\s():]+)(?::([0-9]+))?").expect("a valid pattern");
    let found = mention.captures(said)?;
    let file = snapshot.files.keys().find(|file| file.ends_with(&found[1]))?;
    Some((file.clone(), found.get(2).and_then(|line| line.as_str().parse().ok()).unwrap_or(1)))
}

/// The deepest kustomization that is mentioned, and in it the entry that is.
fn in_kustomization(target: &Target, snapshot: &Snapshot, said: &str) -> Option<(PathBuf, usize)> {
    let mentioned = |file: &&PathBuf| said.rfind(&format!("path '{}'", file.parent()?.display()));
    let deepest = snapshot.rewritten.keys().filter(|file| mentioned(file).is_some()).max_by_key(mentioned);
    let file = deepest.cloned().unwrap_or_else(|| main_file(target));
    let rewritten = snapshot.rewritten.get(&file)?;
    let reason = innermost(said);
    let document = lockgate_yaml::documents(&rewritten.source).next()?.ok()?;
    let patches = ["patches", "patchesStrategicMerge"].map(|field| document.get(field));
    for patch in patches.iter().flatten().flat_map(|list| list.items()) {
        let node = patch.get("path").or(patch.get("patch")).unwrap_or(patch);
        let written = node.text().unwrap_or_default();
        let content =
            snapshot.files.get(&normalize(&file.with_file_name(written))).map(|bytes| text::decode(bytes));
        if is_unmatched(content.as_deref().unwrap_or(written), reason) {
            return Some((file, line_at(&rewritten.source, patch.offset())));
        }
    }
    // Else the longest word of the file that the reason quotes: a path, a field's name or an object's.
    let words: Vec<&str> = reason.split(|c: char| c.is_whitespace() || "'\"`:,()[]".contains(c)).collect();
    let is_quoted = |written: &str| {
        let field = |word: &str| {
            word.rsplit_once('.')
                .is_some_and(|(owner, name)| owner.starts_with("Kustomization") && name == written)
        };
        words.iter().any(|word| {
            field(word) || word.contains('/') && file_name(Path::new(word)) == file_name(Path::new(written))
        }) || reason.contains(&format!("\"{written}\""))
    };
    let mut pending = vec![&document];
    let mut best = None;
    while let Some(node) = pending.pop() {
        pending.extend(
            node.items().iter().chain(node.entries().iter().flat_map(|entry| [&entry.key, &entry.value])),
        );
        if let Some(written) = node.text().filter(|written| !written.is_empty() && is_quoted(written)) {
            best = best.max(Some((written.len(), node.offset())));
        }
    }
    Some((file, best.map_or(1, |(_, offset)| line_at(&rewritten.source, offset))))
}

/// Whether `reason` is about the object that `patch` is for, which kustomize writes `Kind.v1.group/name.namespace`.
fn is_unmatched(patch: &str, reason: &str) -> bool {
    lockgate_yaml::documents(patch).flatten().any(|patch| {
        let named = patch
            .get("kind")
            .and_then(|kind| kind.text())
            .zip(patch.at(&["metadata", "name"]).and_then(|name| name.text()));
        named.is_some_and(|(kind, name)| {
            reason.contains("patch")
                && reason.contains(&format!("{kind}."))
                && reason.contains(&format!("/{name}."))
        })
    })
}
