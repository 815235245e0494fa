//! The `Lo` driver, as far as the real kind goes without a Docker engine.

use std::ffi::OsString;

use serde_json::json;

use super::bed::{site, spec};
use crate::project::site::{Site, assert_has};

/// Has no container and every image, and can start nothing.
const DOCKER: &str = r#"echo "$*" >>"$HOME/docker.log"
case $1 in
  info) echo '{}' ;;
  run) echo "no engine here" >&2; exit 125 ;;
  network) [ "$2" != ls ] || echo 1; [ "$2" != inspect ] || echo '[{"Id": "1"}]' ;;
esac"#;

fn project() -> Site {
    let site = site(&["kind"]);
    site.ok("init");
    let settings = json!({"kubernetes": {"version": "1.34.0"}, "nodes": {"workers": 1}});
    site.write("clusters/local/cluster.yaml", spec("Lo", &settings));
    site
}

#[test]
fn kind_accepts_the_configuration_and_its_failure_is_passed_on() {
    let mut site = project();
    site.script("../bin/docker", DOCKER);
    site.prepend_to_path("bin");
    assert_has(&site.refused("up"), "no engine here");
    let calls = std::fs::read_to_string(site.sandbox.home.join("docker.log")).unwrap();
    let started = calls.lines().find(|call| call.starts_with("run --name lockgate-local-")).unwrap();
    assert_has(started, ":/etc/containerd/certs.d");
    assert_has(started, "kindest/node:v1.34.0");

    assert_has(&site.refused("registry up"), "run `lockgate up` first");
    assert_eq!(site.json("destroy --force")["changed"], true);
    assert!(!site.sandbox.home.join(".kube").exists());
    assert_eq!(site.agent("destructive").error("up", json!({})), "clusters/local is not trusted");
}

#[test]
fn without_docker_the_error_names_the_way_out() {
    let mut site = project();
    site.environment.insert("PATH", OsString::new());
    assert_has(&site.refused("up"), "install Docker, or write `kind: Local` in the spec");
    assert_eq!(site.run("status").code, 1);
}
