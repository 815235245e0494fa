//! Changes that break a deploy, and changes that only look as if they might.
//!
//! Every case has a namespace and a file of its own, so that one build, and one rehearsal, can hold them all.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::cluster::bed::{Bed, with};

const IN_EVERY_CASE: usize = 5;
const SHORTHANDS: [(&str, &str); 3] = [
    ("main/", "pod/containers/0/"),
    ("pod/", "spec/template/spec/"),
    ("fields/", "spec/versions/0/schema/openAPIV3Schema/properties/spec/"),
];

/// Values by their path, for each kind.
type Edits = BTreeMap<String, Map<String, Value>>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub change: String,
    pub report: Option<String>,
    /// `None` if it is harmless.
    pub rule: Option<String>,
    pub line: Option<String>,
    pub needs_pods: bool,
    is_new: bool,
    before: Edits,
    others: Edits,
    kubectl: Option<String>,
    after: Edits,
}

fn documents(yaml: &str) -> Vec<Value> {
    lockgate_yaml::parse(yaml).unwrap().iter().map(lockgate_yaml::Node::to_json).collect()
}

pub fn cases() -> Vec<Case> {
    let all = [include_str!("breaking.yaml"), include_str!("harmless.yaml")].into_iter().flat_map(documents);
    all.map(|case| serde_json::from_value(case).unwrap()).collect()
}

impl Case {
    pub fn file(&self) -> String {
        format!("clusters/test/{}.yaml", self.name)
    }

    /// The first `base` objects and those that `layers` name, edited by each layer in turn, a field to a line.
    fn yaml(&self, base: usize, layers: &[&Edits]) -> String {
        let mut yaml = String::new();
        for (index, mut object) in documents(include_str!("objects.yaml")).into_iter().enumerate() {
            let edits: Vec<_> =
                layers.iter().filter_map(|layer| layer.get(object["kind"].as_str()?)).collect();
            if index < base || !edits.is_empty() {
                object = edits
                    .into_iter()
                    .flatten()
                    .fold(object, |object, (path, value)| edit(object, path, value));
                yaml += &format!("---\n{object:#}\n");
            }
        }
        yaml.replace("CASE", &self.name)
    }
}

/// A null removes the field.
fn edit(mut object: Value, path: &str, value: &Value) -> Value {
    let expand = |path: String, (short, long): &(&str, &str)| {
        path.strip_prefix(short).map_or(path.clone(), |rest| format!("{long}{rest}"))
    };
    let path = SHORTHANDS.iter().fold(path.to_owned(), expand);
    let Some((parent, key)) = path.rsplit_once('/').filter(|_| value.is_null()) else {
        return with(object, &path, value.clone());
    };
    object.pointer_mut(&format!("/{parent}")).unwrap().as_object_mut().unwrap().shift_remove(key).unwrap();
    object
}

fn build<'a>(bed: &Bed, cases: impl Iterator<Item = &'a Case>, yaml: impl Fn(&Case) -> String) {
    let mut kustomization = "resources:\n".to_owned();
    for case in cases {
        bed.write(&case.file(), yaml(case));
        kustomization += &format!("- {}.yaml\n", case.name);
    }
    bed.write("clusters/test/kustomization.yaml", kustomization);
}

/// Brings about the state that the changes start from.
pub fn make_live(bed: &Bed, cases: &[Case]) {
    build(bed, cases.iter().filter(|case| !case.is_new), |case| case.yaml(IN_EVERY_CASE, &[&case.before]));
    bed.ok("deploy --timeout 10m");
    let others: String = cases.iter().map(|case| case.yaml(0, &[&case.others])).collect();
    if !others.is_empty() {
        bed.write("../others.yaml", others);
        bed.kubectl("apply --server-side -f ../others.yaml");
    }
    for (case, line) in cases.iter().filter_map(|case| Some((case, case.kubectl.as_ref()?))) {
        bed.kubectl(&line.replace("CASE", &case.name));
    }
}

/// Puts the changes in the working tree.
pub fn change<'a>(bed: &Bed, cases: impl IntoIterator<Item = &'a Case>) {
    build(bed, cases.into_iter(), |case| case.yaml(IN_EVERY_CASE, &[&case.before, &case.after]));
}

/// The errors that a rehearsal found in a case's file.
pub fn errors<'a>(report: &'a Value, case: &Case) -> Vec<&'a Value> {
    let findings = report["findings"].as_array().unwrap_or_else(|| panic!("{report}")).iter();
    findings.filter(|it| it["severity"] == "error" && it["file_path"] == case.file()).collect()
}

/// What is wrong with the findings of a rehearsal without Pods, a line for each case.
pub fn misjudged(bed: &Bed, report: &Value, cases: &[Case]) -> Vec<String> {
    let misjudged = |case: &Case| {
        let (errors, source) = (errors(report, case), bed.sandbox.read(&case.file()));
        let line = |finding: &Value| source.lines().nth(finding["line"].as_u64()? as usize - 1);
        let is_expected = |finding: &&Value| {
            finding["rule"].as_str() == case.rule.as_deref()
                && line(finding).is_some_and(|line| line.contains(case.line.as_deref().unwrap_or_default()))
        };
        let is_right = match case.rule {
            Some(_) if case.needs_pods => {
                let unrun =
                    report["not_verified"].as_array().unwrap().iter().find(|gap| gap["topic"] == "pods");
                errors.is_empty()
                    && unrun.unwrap()["names"].to_string().contains(&format!("Deployment {}/web", case.name))
            }
            Some(_) => !errors.is_empty() && errors.iter().all(is_expected),
            None => errors.is_empty(),
        };
        let found: Vec<_> =
            errors.iter().map(|it| format!("{} {} at {:?}", it["rule"], it["message"], line(it))).collect();
        (!is_right).then(|| format!("{}: {found:#?}", case.name))
    };
    cases.iter().filter_map(misjudged).collect()
}
