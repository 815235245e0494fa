use lockgate_cluster::testing;
use serde_json::json;

use super::suite::{self, Case};
use super::{bed, outcome};
use crate::cluster::bed::{container, deployment, settings, with};
use crate::support::column;

#[test]
fn every_change_of_the_suite_is_judged_rightly_and_the_harmless_ones_deploy_by_their_plan() {
    let (plane, cases) = (testing::private(&[]), suite::cases());
    let bed = bed(&plane, "suite");
    suite::make_live(&bed, &cases);
    suite::change(&bed, &cases);
    let report = bed.json("rehearse");
    let misjudged = suite::misjudged(&bed, &report, &cases);
    assert!(misjudged.is_empty(), "{}", misjudged.join("\n"));
    assert_eq!((&report["verdict"], &report["pods_run"]), (&json!("failed"), &json!(false)));

    let harmless: Vec<&Case> = cases.iter().filter(|case| case.rule.is_none()).collect();
    assert!(harmless.len() >= 10 && cases.len() - harmless.len() >= 25);
    suite::change(&bed, harmless);
    let report = bed.json("rehearse");
    assert_eq!(outcome(&report), ["passed"], "{report:#}");
    assert_eq!((&report["receipt"]["complete"], &report["preexisting"]), (&json!(true), &json!([])));
    assert_eq!(bed.json("findings list --gate rehearsal")["total"], 0);
    bed.ok(&format!("deploy --no-wait --plan {}", report["plan"].as_str().unwrap()));
}

#[test]
fn an_old_fault_is_reported_apart_and_a_prune_is_rehearsed_only_when_asked_for() {
    let bed = bed(testing::shared(), "rehearse-prune");
    let user = |name, map: &str| {
        with(deployment(name, "web"), &container("envFrom"), json!([{"configMapRef": {"name": map}}]))
    };
    let broken = user("broken", "never-made");
    bed.builds(&[broken.clone(), settings("shared", "a")]);
    bed.ok("deploy --no-wait");
    bed.feed("apply", &[user("neighbour", "shared")]);
    bed.builds(&[with(broken, &container("image"), "web:2")]);

    let report = bed.json("rehearse");
    assert_eq!(outcome(&report), ["passed"], "{report:#}");
    assert_eq!(
        column(&report["preexisting"], "message"),
        ["Deployment rehearse-prune/broken needs ConfigMap rehearse-prune/never-made, which does not exist"]
    );
    assert!(report["notes"][0].as_str().unwrap().contains("--prune"));
    assert_eq!(report["plan"], bed.json("diff")["plan"]);

    let ran = bed.run("rehearse --prune");
    assert_eq!(ran.code, 1);
    // Other tests put webhooks on the same cluster.
    let lines: Vec<_> = ran.stdout.lines().filter(|line| !line.starts_with("not verified: These")).collect();
    insta::assert_snapshot!("prune", lines.join("\n"));
    assert!(!bed.live("configmap/shared").is_null());
}

#[test]
fn ignoring_a_refusal_does_not_make_it_pass_and_force_does() {
    let bed = bed(testing::shared(), "rehearse-force");
    bed.deploys(&[settings("a", "one")]);
    bed.feed("apply --server-side --field-manager=rival --force-conflicts", &[settings("a", "theirs")]);
    bed.builds(&[settings("a", "two")]);
    bed.write(".lockgate.json", r#"{"gate_options": {"rehearsal": {"disabled_rules": ["field_conflict"]}}}"#);
    let ran = bed.run("--output json rehearse");
    assert_eq!((ran.code, outcome(&ran.json())), (1, vec!["failed".to_owned()]), "{ran:?}");
    assert_eq!(outcome(&bed.json("rehearse --force")), ["passed"]);
    assert_eq!(bed.live("configmap/a")["data"]["key"], "theirs");
}
