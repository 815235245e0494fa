//! Each file of rules against its fixture, in which `# <- RULE[:SEVERITY] …` marks every line to be reported.

use std::collections::BTreeSet;
use std::sync::Arc;

use lockgate_findings::{Rule, Source};

use crate::audit::exposure::{BALANCER, NODE_PORT, OVERRIDE, PLAINTEXT, ROUTE};
use crate::build::Build;
use crate::files::File;
use crate::flaw::Flaws;
use crate::object::objects_in;
use crate::trace::{Origin, trace};
use crate::{Gate, Version, audit, lint, wiring};

/// The line and the mark of all that `rules` find in `text`.
fn found(rules: &[&Rule], text: &str, target: Option<Version>) -> BTreeSet<(usize, String)> {
    let file = Arc::new(File { path: "a.yaml".into(), text: text.into() });
    let documents = lockgate_yaml::parse(&file.text).unwrap();
    let (build, mut flaws) =
        (Build::new(documents.iter().flat_map(objects_in), target, false), Flaws::default());
    lint::apis::removed(&build, &mut flaws);
    wiring::check(&build, &mut flaws);
    lint::check(&build, |_| "a.yaml", &mut flaws);
    audit::check(&build, true, &mut flaws);
    flaws.0.retain(|flaw| rules.iter().any(|rule| rule.id == flaw.rule.id));
    let traced =
        flaws.0.chunks(1).flat_map(|it| trace(Origin::Written(&file), &build.objects[it[0].object], it));
    traced
        .map(|it| {
            let grade = if it.severity == it.rule.severity {
                String::new()
            } else {
                format!(":{}", it.severity.as_str())
            };
            (Source::new("", text).site(it.spot.place.span).line as usize, format!("{}{grade}", it.rule.id))
        })
        .collect()
}

#[track_caller]
fn assert_fixture(rules: &[&Rule], text: &str) {
    let marks =
        text.lines().zip(1..).filter_map(|(line, number)| Some((number, line.split_once("# <- ")?.1)));
    let marked: BTreeSet<_> =
        marks.flat_map(|(line, marks)| marks.split(' ').map(move |it| (line, it.to_owned()))).collect();
    let found = found(rules, text, None);
    let (missed, unmarked): (Vec<_>, Vec<_>) =
        (marked.difference(&found).collect(), found.difference(&marked).collect());
    assert!(missed.is_empty() && unmarked.is_empty(), "missed {missed:?}, but found {unmarked:?}");
    for rule in rules {
        assert!(
            marked.iter().any(|(_, mark)| mark.split(':').next() == Some(rule.id)),
            "no case of {}",
            rule.id
        );
    }
}

macro_rules! fixtures {
    ($($name:ident: $rules:expr,)+) => {$(
        #[test]
        fn $name() {
            assert_fixture($rules, include_str!(concat!("../fixtures/", stringify!($name), ".yaml")));
        }
    )+};
}

fixtures! {
    types: lint::types::RULES,
    names: lint::names::RULES,
    constraints: lint::constraints::RULES,
    apis: lint::apis::RULES,
    duplicates: lint::duplicates::RULES,
    selectors: wiring::selectors::RULES,
    ports: wiring::ports::RULES,
    references: wiring::references::RULES,
    workloads: audit::workloads::RULES,
    budgets: audit::budgets::RULES,
    rbac: audit::rbac::RULES,
    exposure: &[&NODE_PORT, &ROUTE, &BALANCER, &PLAINTEXT],
    gateway: &[&OVERRIDE],
}

fn marks(gate: Gate, text: &str, release: &str) -> Vec<String> {
    found(gate.about().rules, text, Some(release.parse().unwrap()))
        .into_iter()
        .map(|(_, mark)| mark)
        .collect()
}

#[test]
fn an_api_is_removed_from_its_release_on() {
    let budget = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: a}}";
    assert_eq!(marks(Gate::Lint, budget, "1.20"), ["deprecated_api:info"]);
    assert_eq!(marks(Gate::Lint, budget, "1.24"), ["deprecated_api"]);
    assert_eq!(marks(Gate::Lint, budget, "v1.25.3"), ["removed_api"]);
}

#[test]
fn a_field_of_a_later_release_is_unknown_before_it() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {workloadRef: {}, containers: []}}";
    assert_eq!(marks(Gate::Lint, pod, "1.34"), ["unknown_field"]);
    assert_eq!(marks(Gate::Lint, pod, "1.35"), [""; 0]);
}

#[test]
fn a_user_namespace_relaxes_pod_security_from_1_35() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {hostUsers: false, containers: [
        {name: a, securityContext: {procMount: Unmasked, runAsUser: 0}}]}}";
    let relevant = |release| {
        let is_relevant =
            |mark: &String| mark.starts_with("pss_") && (mark.contains("proc") || mark.contains("run_as"));
        marks(Gate::Audit, pod, release).into_iter().filter(is_relevant).collect::<Vec<_>>()
    };
    assert_eq!(
        relevant("1.34"),
        ["pss_baseline_proc_mount", "pss_restricted_run_as_non_root", "pss_restricted_run_as_user"]
    );
    assert_eq!(relevant("1.35"), ["pss_restricted_proc_mount"]);
}

#[test]
fn no_gate_has_two_rules_of_one_id() {
    for gate in [Gate::Lint, Gate::Audit] {
        let ids: BTreeSet<_> = gate.about().rules.iter().map(|rule| rule.id).collect();
        assert_eq!(ids.len(), gate.about().rules.len());
    }
}

/// Rules meet whatever was written, so no value of any type in any place may trip one.
#[test]
fn a_wrong_type_anywhere_is_survived() {
    let texts = [
        include_str!("../fixtures/workloads.yaml"),
        include_str!("../fixtures/references.yaml"),
        include_str!("../fixtures/budgets.yaml"),
        include_str!("../fixtures/constraints.yaml"),
    ];
    for (text, odd) in
        texts.iter().flat_map(|text| ["[[]]", "{é: {}}", "-9223372036854775808", "é%"].map(|odd| (text, odd)))
    {
        for document in text.split("---\n") {
            let parsed = lockgate_yaml::parse(document).unwrap();
            let mut pending: Vec<_> = parsed.iter().collect();
            while let Some(node) = pending.pop() {
                pending.extend(node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)));
                let changed = [&document[..node.offset()], odd, &document[node.span().end..]].concat();
                if lockgate_yaml::parse(&changed).is_ok() {
                    let lines = 1..=changed.lines().count();
                    assert!(
                        found(Gate::Lint.about().rules, &changed, None)
                            .iter()
                            .all(|(line, _)| lines.contains(line))
                    );
                }
            }
        }
    }
}
