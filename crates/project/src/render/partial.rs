//! Makes what is left of a kustomization render, once parts of it have been left out.

use std::path::Path;

use lockgate_common::text;
use serde_json::{Value, json};

use super::configs::as_kustomize_reads;
use super::kustomization::{Fields, is_inline};
use super::snapshot::Snapshot;
use super::{GapKind, blame};
use crate::discover::KUSTOMIZATION_FILES;
use crate::files::{file_name, normalize};

fn lacks_objects(snapshot: &Snapshot) -> bool {
    snapshot.gaps.iter().any(|gap| gap.kind != GapKind::Encrypted)
}

fn each_layer(snapshot: &mut Snapshot, mut change: impl FnMut(&mut Fields, &dyn Fn(&str) -> Option<String>)) {
    for (file, rewritten) in
        snapshot.rewritten.iter_mut().filter(|(file, _)| KUSTOMIZATION_FILES.contains(&file_name(file)))
    {
        let folder = file.parent().unwrap_or(Path::new(""));
        let read = |entry: &str| {
            Some(text::decode(snapshot.files.get(&normalize(&folder.join(entry)))?).into_owned())
        };
        if let Some(Value::Object(fields)) = rewritten.documents.first_mut() {
            change(fields, &read);
        }
    }
}

/// A patch without a `target` fails if its object is absent; one with a `target` does not. So give each one.
pub(super) fn tolerate_gaps(snapshot: &mut Snapshot) {
    if !lacks_objects(snapshot) {
        return;
    }
    each_layer(snapshot, |fields, read| {
        let mut take = |field| {
            fields.get_mut(field).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
        };
        let legacy = take("patchesStrategicMerge").into_iter().map(|entry| {
            match entry.as_str().is_some_and(is_inline) {
                true => json!({ "patch": entry }),
                false => json!({ "path": entry }),
            }
        });
        let mut patches = Vec::new();
        for patch in legacy.chain(take("patches")) {
            let text = patch["patch"].as_str().map(str::to_owned).or_else(|| read(patch["path"].as_str()?));
            match text.filter(|_| patch["target"].is_null()).and_then(|text| targeted(&text)) {
                Some(targeted) => patches.extend(targeted),
                None => patches.push(patch),
            }
        }
        fields.insert("patches".into(), patches.into());
    });
}

fn targeted(text: &str) -> Option<Vec<Value>> {
    let documents = lockgate_yaml::parse(text).ok()?;
    let patches = documents.iter().filter(|document| !document.is_null()).map(|document| {
        let exactly = |path: &[&str]| document.at(path)?.text().map(regex::escape);
        let target = json!({
            "kind": exactly(&["kind"])?,
            "name": exactly(&["metadata", "name"])?,
            "namespace": exactly(&["metadata", "namespace"]).unwrap_or_default(),
        });
        Some(json!({ "patch": super::snapshot::to_yaml(&[as_kustomize_reads(document)]), "target": target }))
    });
    patches.collect()
}

/// After a failure, leaves out files that are not YAML, and else the steps that need an absent object.
/// Says whether another try is worth it.
pub(super) fn salvage(snapshot: &mut Snapshot) -> bool {
    if snapshot.fatal.is_some() || snapshot.rewritten.is_empty() {
        return false;
    }
    for (file, gap) in blame::syntax_errors(snapshot) {
        snapshot.files.insert(file, Vec::new());
        snapshot.gaps.push(gap);
    }
    if !lacks_objects(snapshot) {
        return false;
    }
    tolerate_gaps(snapshot);
    each_layer(snapshot, |fields, _| {
        fields.retain(|field, _| !["replacements", "replicas", "vars"].contains(&field.as_str()));
        for field in ["configMapGenerator", "secretGenerator"] {
            if let Some(Value::Array(generators)) = fields.get_mut(field) {
                generators.retain(|generator| {
                    generator["behavior"] != "merge" && generator["behavior"] != "replace"
                });
            }
        }
    });
    true
}
