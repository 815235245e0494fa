//! What `lint` says that the API server refuses, a real one does.

use std::collections::BTreeSet;

use lockgate_cluster::testing;

use super::report;
use crate::support::{Ran, Sandbox};

const OBJECTS: &str = include_str!("../../../../manifests/fixtures/constraints.yaml");

#[test]
fn an_object_has_an_error_if_and_only_if_the_server_refuses_it() {
    let sandbox = Sandbox::new();
    sandbox.write("all.yaml", OBJECTS);
    let kubectl = |arguments: &str| {
        let mut kubectl = testing::kubectl(testing::shared());
        Ran::of(kubectl.current_dir(&sandbox.root).arg("--namespace=constraints").args(arguments.split(' ')))
    };
    kubectl("create namespace constraints");
    assert_eq!(kubectl("wait --for=create --timeout=120s serviceaccount/default").code, 0);
    let answer = kubectl("create --dry-run=server --output=name --filename=all.yaml");
    let accepted: BTreeSet<_> = answer.stdout.lines().map(|line| line.split_once('/').unwrap().1).collect();

    let names = OBJECTS.lines().filter_map(|line| line.strip_prefix("metadata: {name: ")?.strip_suffix('}'));
    let (mut clean, lint): (BTreeSet<_>, _) = (names.collect(), report(&sandbox, &["lint"]));
    for finding in lint["findings"].as_array().unwrap().iter().filter(|it| it["severity"] == "error") {
        clean.remove(finding["message"].as_str().unwrap().split('`').nth(1).unwrap());
    }
    assert!(!clean.is_empty());
    assert_eq!(clean, accepted, "{}", answer.stderr);
}
