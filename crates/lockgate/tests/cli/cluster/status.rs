use lockgate_cluster::api::side_by_side;
use lockgate_cluster::{block_on, testing};
use serde_json::json;

use super::bed::*;
use super::identity::Decoy;
use crate::project::site::{assert_has, assert_lacks};
use crate::support::column;

#[test]
fn sick_workloads_come_first_with_their_causes() {
    let bed = Bed::new("sick");
    let needy =
        with(deployment("needy", "a:1"), &container("envFrom"), json!([{"secretRef": {"name": "db"}}]));
    bed.deploys(&[deployment("fine", "a:1"), needy]);
    bed.feed("create", &[with(deployment("stray", "a:1"), "spec/template/spec/priorityClassName", "none")]);
    eventually(|| entry(&bed.json("status -n sick"), "stray")["reason"] == "refused_at_admission");
    let (report, ran) = (bed.json("status -n sick"), bed.run("status -n sick"));
    assert_eq!(column(&report["workloads"], "name"), ["stray", "fine", "needy"]);
    assert_eq!(entry(&report, "needy")["reason"], "missing_secret");
    // The sick one is not the domain's.
    assert_eq!(ran.code, 0);
    insta::assert_snapshot!(ran.stdout.replace(report["cluster"]["server"].as_str().unwrap(), "SERVER"));
    assert_eq!(site(&[]).run(&format!("status -n sick --kubeconfig {}", bed.kubeconfig.display())).code, 1);

    let page = bed.json("status -n sick --limit 1 --offset 1");
    assert_eq!((column(&page["workloads"], "name"), &page["next_offset"]), (vec!["fine".into()], &json!(2)));
}

#[test]
fn a_cluster_that_does_not_answer_is_a_verdict() {
    let (plain, silent) = (site(&[]), Decoy::new());
    std::fs::write(plain.sandbox.top.join("silent"), &silent.kubeconfig).unwrap();
    let ran = plain.run("status --kubeconfig ../silent -o json");
    assert_eq!((ran.code, &ran.json()["reachable"]), (1, &json!(false)));
    assert_eq!(ran.json()["problem"]["cause"], "no answer within 4 s");
    assert_lacks(&ran.stdout, "opensesame");
}

#[test]
fn ten_thousand_pods_give_a_bounded_reply() {
    let plane = testing::start(|servers| {
        servers.has_scheduler = false;
        servers.controller_flags.push("--controllers=serviceaccount-controller".into());
        servers.api_server_flags.push("--disable-admission-plugins=ServiceAccount".into());
    });
    let bed = Bed::on(&plane, "crowd");
    block_on(async {
        let api = plane.api()?;
        let create = async |n| {
            let pod = object(
                "v1",
                "Pod",
                &format!("p{n}"),
                json!({"spec": {"containers": [{"name": "a", "image": "a"}]}}),
            );
            api.create("/api/v1/namespaces/crowd/pods", &pod).await.unwrap();
        };
        Ok(side_by_side((0..10_000).map(create)).await)
    })
    .unwrap();
    // The client checks the size of every reply.
    let report = bed.agent("readonly").call("status", json!({"limit": 100_000}));
    assert_eq!((&report["total"], &report["pods_by_phase"]), (&json!(10_000), &json!({"Pending": 10_000})));
    assert_eq!(report["next_offset"], report["workloads"].as_array().unwrap().len());
}

#[test]
fn logs_are_only_for_the_domains_workloads() {
    let bed = Bed::new("logless");
    bed.deploys(&[deployment("web", "a:1")]);
    bed.feed("create", &[deployment("stray", "a:1")]);
    for name in ["web", "deploy/web", "logless/web", "logless/Deployment/web"] {
        assert_has(&bed.ok(&format!("logs {name}")), "no Pod runs");
    }
    assert_has(&bed.refused("logs stray"), "only the workloads that this domain deployed");
    assert_has(&bed.refused("logs web -c mian"), "did you mean `main`?");
    assert_eq!(bed.run("logs web --tail 10001").code, 2);
}
