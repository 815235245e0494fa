//! A rehearsal that outlasts its call, is kept, or is cut short.

use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{equip, outcome};
use crate::cluster::bed::{eventually, settings, site, stream};
use crate::project::site::Site;
use crate::support::Ran;

fn project() -> Site {
    let mut site = site(&[]);
    equip(&mut site);
    site.write("a.yaml", stream(&[settings("a", "one")]));
    site
}

/// How many processes run in the state folder, as a copy's servers do.
pub fn servers(site: &Site) -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let folders = processes.filter_map(|process| std::fs::read_link(process.path().join("cwd")).ok());
    folders.filter(|folder| folder.starts_with(&site.sandbox.state)).count()
}

fn is_gone(site: &Site) -> bool {
    servers(site) == 0 && !site.sandbox.stored().contains("PRIVATE KEY")
}

fn under_way(site: &Site, line: &str) -> Child {
    let child = site.lockgate(line).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| servers(site) >= 2);
    child
}

#[test]
fn a_call_that_runs_out_of_time_gives_an_id_to_resume_within_its_roots() {
    let site = project();
    let agent = site.agent("mutating");
    let early = agent.try_call("rehearse", json!({"path": "a.yaml", "empty": true, "wait": 0})).unwrap();
    assert_eq!((&early["exitCode"], &early["stdout"]["verdict"]), (&json!(1), &json!(null)));
    let id = early["stdout"]["id"].as_str().unwrap();
    let resume = || agent.call("rehearse", json!({"resume": id}));
    eventually(|| resume()["running"].is_null());
    assert_eq!(outcome(&resume()), ["passed"]);
    assert!(site.ok(&format!("rehearse --resume {id}")).contains("Rehearsal passed; the copy is gone"));
    assert!(is_gone(&site));

    let mut stranger = project();
    stranger.environment.insert("LOCKGATE_HOME", site.sandbox.state.clone().into());
    assert!(stranger.agent("mutating").error("rehearse", json!({"resume": id})).contains("no rehearsal"));
}

#[test]
fn no_tool_call_runs_a_command_or_keeps_a_copy() {
    let site = project();
    let parameters = |tier| {
        let tools = site.agent(tier).tools();
        let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "rehearse").cloned();
        tool.map(|tool| tool["inputSchema"]["properties"].clone())
    };
    site.sh("printf '#!/bin/sh\\ntouch ../ran\\n' > run.yaml && chmod +x run.yaml");
    let refusal = site.agent("destructive").error("rehearse", json!({"path": "run.yaml", "empty": true}));
    assert!(refusal.contains("not a Kubernetes object") && !site.path("../ran").exists(), "{refusal}");
    assert_eq!(parameters("readonly"), None);
    let (mutating, destructive) = (parameters("mutating").unwrap(), parameters("destructive").unwrap());
    assert!(["command", "keep", "ttl", "kubeconfig"].iter().all(|name| destructive[name].is_null()));
    assert!(
        ["force", "allow_plugins"]
            .iter()
            .all(|name| mutating[name].is_null() && destructive[name].is_object())
    );
}

#[test]
fn an_interrupt_a_kill_and_a_cancelled_call_leave_nothing() {
    let site = project();
    // With --wait it is the caller of a worker that dies, as when a tool call is cancelled.
    for (signal, flags) in [("INT", ""), ("KILL", ""), ("KILL", " --wait 1h")] {
        let mut child = under_way(&site, &format!("rehearse a.yaml --empty{flags}"));
        Ran::of(Command::new("sh").args(["-c", &format!("kill -s {signal} {}", child.id())]));
        child.wait().unwrap();
        eventually(|| is_gone(&site));
    }
}

#[test]
fn the_next_run_removes_what_a_power_cut_left() {
    let site = project();
    site.write(
        "../state/rehearsals/0123456789ab/project.json",
        json!({"version": 1, "content": site.path("")}).to_string(),
    );
    site.write("../state/rehearsals/0123456789ab/lockgate-plane-x/plane/pki/ca.key", "PRIVATE KEY");
    assert!(site.refused("rehearse --resume 0123456789ab").contains("was interrupted"));
    site.refused("rehearse absent.yaml --empty");
    assert!(is_gone(&site));
}

#[test]
fn a_kept_copy_outlasts_the_next_run_and_ends_with_its_ttl() {
    let (kept, brief) = (project(), project());
    let receipt = kept.json("rehearse a.yaml --empty --keep --ttl 10m")["receipt"].take();
    assert_eq!(receipt["complete"], false);
    kept.refused("rehearse absent.yaml --empty");
    let file = receipt["kubeconfig"].as_str().unwrap();
    assert_eq!(
        kept.sh(&format!("kubectl --kubeconfig '{file}' get configmap a -o jsonpath={{.data.key}}")),
        "one"
    );
    // As the docs say to end it early.
    std::fs::remove_dir_all(std::path::Path::new(file).parent().unwrap()).unwrap();

    brief.ok("rehearse a.yaml --empty --keep --ttl 1s");
    eventually(|| is_gone(&kept) && is_gone(&brief));
}
