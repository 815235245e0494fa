//! The operator is killed at each write of create, sync and delete. The whole of it is dropped,
//! with its requests in flight, and a new one starts from nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use http::{Method, Request};
use kube::client::Body;
use lockgate_cluster::json::Fields;
use lockgate_cluster::{Api, testing};
use lockgate_replica::Endpoint;
use lockgate_replica::api::{Phase, Role};
use lockgate_replica::operator::Operator;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::{LOCKGATE, Lab, SETTINGS, install, kubectl};

const RUNS: usize = 100;
/// The first runs make a replica and an access, and the others a mirror.
const REPLICA_RUNS: usize = 40;
/// Enough to overlap the seconds that a namespace takes to go. Each kill interrupts them all.
const AT_ONCE: usize = 6;

#[derive(Default)]
struct Executioner {
    /// How many writes each run has had.
    writes: BTreeMap<usize, usize>,
    /// The run of each object whose name does not tell.
    names: BTreeMap<String, usize>,
    /// Such as `POST namespaces`.
    killed_at: Vec<String>,
}

impl Executioner {
    /// Whether the operator dies at this write, and if so whether the server gets it first.
    fn judge(&mut self, method: &Method, path: &str, body: &str) -> Option<bool> {
        let named =
            format!("{path} {body}").split_once("run-").and_then(|(_, rest)| rest.get(..2)?.parse().ok());
        let run = named.or_else(|| path.split('/').find_map(|name| self.names.get(name).copied()))?;
        if let Ok(object) = serde_json::from_str::<Value>(body) {
            self.names.extend(
                object["metadata"]["name"].as_str().filter(|it| it.len() > 30).map(|it| (it.to_owned(), run)),
            );
        }
        let count = self.writes.entry(run).or_default();
        *count += 1;
        // Between them, the runs of a kind fall on every write that such a run has.
        let (place, period) =
            if run < REPLICA_RUNS { (run, REPLICA_RUNS) } else { (run - REPLICA_RUNS, RUNS - REPLICA_RUNS) };
        if *count % period != place {
            return None;
        }
        let segments: Vec<_> = path.trim_end_matches("/status").split('/').collect();
        let plural = segments[segments.len() - if method == Method::POST { 1 } else { 2 }];
        self.killed_at.push(format!("{method} {plural}"));
        Some(!blake3::hash(&[run as u8, *count as u8]).as_bytes()[0].is_multiple_of(4))
    }
}

async fn die_and_rise(config: kube::Config, executioner: Arc<Mutex<Executioner>>) {
    let server = Api::new(config.clone()).unwrap().client().clone();
    loop {
        let death = Arc::new(Notify::new());
        let shared = (server.clone(), executioner.clone(), death.clone());
        let service = tower::service_fn(move |request: Request<Body>| {
            let (server, executioner, death) = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = body.collect_bytes().await?.to_vec();
                let is_write = head.method != Method::GET && !head.uri.to_string().contains("dryRun");
                let judge = || {
                    executioner.lock().unwrap().judge(
                        &head.method,
                        head.uri.path(),
                        &String::from_utf8_lossy(&body),
                    )
                };
                let verdict = is_write.then(judge).flatten();
                let request = Request::from_parts(head, Body::from(body));
                let Some(is_delivered) = verdict else { return server.send(request).await };
                if is_delivered {
                    server.send(request).await?;
                }
                death.notify_one();
                std::future::pending().await
            }
        });
        let api = kube::Client::new(service, "default").into();
        let operator = Operator::new(api, Endpoint::of(&config), &|_| {}).await.unwrap();
        tokio::select! {
            () = death.notified() => {}
            () = operator.work() => unreachable!(),
        }
    }
}

async fn one_run(lab: &Lab, run: usize) {
    let (name, template) = (format!("run-{run:02}"), json!({"grantRef": "crash"}));
    let is_whole =
        async |copy: &str| lab.exists(&format!("/api/v1/namespaces/{copy}/configmaps/settings")).await;
    let subject = if run < REPLICA_RUNS {
        let (replica, copy) = lab.replica(&name, template).await;
        let (_, guest) = lab.enter(&replica, Role::Viewer).await;
        guest.get(&format!("/api/v1/namespaces/{copy}/configmaps/settings")).await.unwrap();
        lab.agent.delete(&replica).await.unwrap();
        replica
    } else {
        let mirror = lab
            .agent
            .create_mirror(&name, &json!({"template": template, "retainRevisions": 1}))
            .await
            .unwrap();
        let first = lab.settled(&name).await;
        assert!(first.phase == Phase::Ready && is_whole(&first.namespaces["crash"]).await, "{first:#?}");
        let sync = lab.agent.sync(&mirror).await.unwrap();
        let second = lab.settled(&name).await;
        assert!(second.revisions == [sync] && is_whole(&second.namespaces["crash"]).await, "{second:#?}");
        lab.agent.delete_mirror(&mirror).await.unwrap();
        mirror
    };
    lab.sees_complete(&subject).await;

    // Each new operator would look at every old receipt.
    let receipts = format!("{LOCKGATE}/namespaces/crash-lab/replicareceipts");
    for receipt in lab.admin.get(&receipts).await.unwrap().list("/items") {
        if receipt.text("/spec/name").starts_with(&name) && receipt["status"]["complete"] == true {
            lab.admin.delete(&format!("{receipts}/{}", receipt.name()), receipt.uid()).await.unwrap();
        }
    }
}

#[tokio::test]
async fn killed_at_every_step_it_converges_leaks_nothing_and_deletes_nothing_else() {
    let plane = Box::leak(Box::new(testing::private(&[])));
    let config = install(plane).await;
    let lab = Lab::on(plane, "crash", &[SETTINGS], json!({"resources": [{"kind": "ConfigMap"}]})).await;
    let executioner = Arc::new(Mutex::new(Executioner::default()));
    let inventory = || {
        let kinds = "namespaces,secrets,serviceaccounts,roles,rolebindings,configmaps,crpl,rmirror,rmrun,replicaaccesses";
        let columns = "custom-columns=:kind,:metadata.name,:metadata.uid,:metadata.deletionTimestamp";
        let listed = kubectl(plane, &format!("get {kinds} -A -o {columns}"), "");
        BTreeSet::from_iter(listed.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")))
    };
    let runs = async {
        let (_, bystander) = lab.replica("bystander", json!({})).await;
        for made in ["configmaps/kube-root-ca.crt", "serviceaccounts/default"] {
            let path = format!("/api/v1/namespaces/{bystander}/{made}");
            crate::support::eventually(made, async || lab.exists(&path).await).await;
        }
        let (before, source) = (inventory(), lab.get("crash", "configmap/settings"));

        futures::stream::iter(0..RUNS).for_each_concurrent(AT_ONCE, |run| one_run(&lab, run)).await;
        assert_eq!(Vec::from_iter(inventory().symmetric_difference(&before)), [""; 0]);
        assert_eq!(lab.get("crash", "configmap/settings"), source);
    };
    tokio::select! {
        () = runs => {}
        () = die_and_rise(config, executioner.clone()) => unreachable!(),
    }
    let Executioner { writes, killed_at, .. } = &*executioner.lock().unwrap();
    let steps = BTreeSet::from_iter(killed_at.iter().map(String::as_str));

    assert!(writes.len() == RUNS && killed_at.len() >= RUNS && steps.len() >= 15, "{steps:?}");
    plane.down().unwrap();
}
