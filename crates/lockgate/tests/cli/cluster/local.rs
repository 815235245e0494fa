//! The `Local` driver.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::bed::*;
use crate::project::site::{assert_has, assert_lacks, config_map};
use crate::support::Ran;

const SERVERS: [&str; 4] = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

fn folder(local: &Local) -> PathBuf {
    let entries = local.sandbox.state.join("clusters").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap()
}

fn record(local: &Local, server: &str) -> (PathBuf, Value) {
    let file = folder(local).join(format!("{server}.pid"));
    let record = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    (file, record)
}

fn is_alive(pid: &Value) -> bool {
    std::fs::read_link(format!("/proc/{pid}/cwd")).is_ok()
}

fn crash(local: &Local, server: &str) {
    let (_, record) = record(local, server);
    local.sh(&format!("kill -KILL {}", record["pid"]));
    eventually(|| !is_alive(&record["pid"]));
}

#[test]
fn from_an_empty_folder_to_a_deployed_app_and_back() {
    let local = Local::new(&[]);
    assert_has(&local.refused("deploy"), "run `lockgate up`");
    assert_eq!(local.run("status").code, 1);
    let files = local.files();
    for line in ["up", "deploy", "status"] {
        assert_has(&local.ok(line), "This cluster has no node");
    }
    assert_eq!(local.json("up")["started"], false);
    let (kubeconfig, pids) =
        (local.ok("kubeconfig"), SERVERS.map(|server| record(&local, server).1["pid"].take()));

    assert_has(&local.ok("down"), "Its data is kept");
    assert!(!pids.iter().any(is_alive));
    assert_eq!(local.json("down")["changed"], false);
    assert_eq!(local.json("status")["problem"]["hint"], "run `lockgate up`");
    local.ok("up");
    assert_eq!(local.json("deploy")["by_outcome"], json!({"unchanged": 3}));
    assert_eq!(local.ok("kubeconfig"), kubeconfig);

    let folder = folder(&local);
    assert_has(&local.refused("destroy"), "add --force");
    assert_eq!(local.at_terminal("destroy", "\n").code, 1);
    assert_eq!(local.json("status")["ok"], true);
    assert_has(&local.at_terminal("destroy", "y\n").stdout, "Its data is gone");
    assert!(!folder.exists() && !local.sandbox.home.join(".kube").exists() && files == local.files());
    assert_eq!(local.json("destroy")["changed"], false);
}

#[test]
fn up_recovers_from_crashes_and_no_stranger_is_signalled() {
    let local = Local::new(&[]);
    local.ok("up");
    local.kubectl("create configmap kept");
    crash(&local, "kube-controller-manager");
    let ran = local.run("status");
    assert!(ran.code == 1 && ran.stdout.contains("kube-controller-manager has stopped"), "{ran:?}");
    assert_eq!(local.json("up")["started"], true);
    assert_eq!(local.json("status")["ok"], true);

    // After a reboot, the recorded ids and the port are someone else's.
    let server = local.json("status")["cluster"]["server"].as_str().unwrap().replace("https://", "");
    SERVERS.iter().for_each(|server| crash(&local, server));
    let mut stranger = local.program("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    for (file, record) in SERVERS.map(|server| record(&local, server)) {
        std::fs::write(file, with(record, "pid", stranger.id()).to_string()).unwrap();
    }
    let mut squatter = None;
    eventually(|| {
        squatter = std::net::TcpListener::bind(&server).ok();
        squatter.is_some()
    });
    assert_eq!(local.json("down")["changed"], false);
    assert_lacks(&local.ok("up"), &server);
    local.kubectl("get configmap kept");
    local.ok("destroy --force");
    assert!(stranger.try_wait().unwrap().is_none());
    drop(stranger.stdin.take());
    stranger.wait().unwrap();
}

#[test]
fn clusters_of_tool_calls_outlive_them_run_side_by_side_and_admit_no_stranger() {
    let locals = [Local::new(&[]), Local::new(&[])];
    for local in &locals {
        let agent = local.agent("destructive");
        // On a busy machine the first call may be cut short.
        eventually(|| agent.try_call("up", json!({})).unwrap()["exitCode"] == 0);
        assert_has(&agent.error("destroy", json!({})), "was not destroyed");
    }
    locals[0].kubectl("create configmap only-here");
    assert_lacks(&locals[1].kubectl("get configmaps"), "only-here");

    let local = &locals[0];
    let pids = SERVERS.map(|server| format!("pid={},", record(local, server).1["pid"]));
    let sockets = local.sh("ss --no-header --listening --tcp --numeric --processes");
    let ours = sockets.lines().filter(|line| pids.iter().any(|pid| line.contains(pid)));
    let addresses: Vec<_> = ours.map(|line| line.split_whitespace().nth(3).unwrap()).collect();
    assert_eq!(addresses.len(), 3, "{sockets}");
    for (address, scheme) in addresses.iter().flat_map(|address| [(address, "http"), (address, "https")]) {
        assert!(address.starts_with("127.0.0.1:"), "{address}");
        let mut curl = local.program("curl");
        let ran = Ran::of(curl.args([
            "--insecure",
            "--fail",
            "--silent",
            &format!("{scheme}://{address}/version"),
        ]));
        assert!(ran.code != 0 && ran.stdout.is_empty(), "{scheme}://{address}: {ran:?}");
    }
}

#[test]
fn bootstrap_folders_are_applied_in_order_and_never_pruned() {
    let bed = Bed::new("bootstrapped");
    let inside = with(settings("b", "1"), "metadata/namespace", "bootstrapped-new");
    bed.write("clusters/test/z-first/all.yaml", stream(&[namespace("bootstrapped-new")]));
    bed.write("base/all.yaml", stream(&[inside]));
    bed.write(".lok8s/addons/extra/all.yaml", config_map("c", "x"));
    let bootstrap = |entries| {
        bed.write(SPEC, spec("Existing", &json!({"kubeconfig": bed.kubeconfig, "bootstrap": entries})))
    };
    let applied =
        || bed.json("up")["bootstrap"].as_array().unwrap().iter().flat_map(summary).collect::<Vec<_>>();

    bootstrap(json!(["./z-first", "cilium"]));
    assert_has(&bed.refused("up"), "cannot apply the bootstrap entry `cilium`");
    bootstrap(json!(["/base", "./z-first"]));
    assert_eq!((applied(), bed.run("up").code), (vec!["failed b".into()], 1));
    bootstrap(json!(["./z-first", "/base", {"extra": {"wait": false}}]));
    assert_eq!(applied(), ["created bootstrapped-new", "created b", "created c"]);
    assert_eq!(applied(), ["unchanged bootstrapped-new", "unchanged b", "unchanged c"]);

    bed.deploys(&[settings("c", "x")]);
    bed.builds(&[settings("d", "x")]);
    assert_eq!(summary(&bed.json("deploy --prune --force")), ["created d", "kept c"]);
}

#[test]
fn a_spec_that_names_no_driver_or_two_clusters_is_refused() {
    let local = Local::new(&[]);
    for (kind, settings, message) in [
        ("Locl", json!({}), "did you mean `Local`?"),
        ("local", json!({"context": "prod"}), "names two clusters"),
    ] {
        local.write("clusters/local/cluster.yaml", spec(kind, &settings));
        assert_has(&local.refused("up"), message);
    }
    assert_has(&site(&[]).refused("up"), "run `lockgate init`");
}
