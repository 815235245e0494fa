//! The real Tilt and the real registry.

use serde_json::json;

use super::bed::*;
use crate::project::site::{Server, assert_has, config_map};
use crate::support::{Ran, column};

#[test]
fn tilt_deploys_to_the_domains_cluster_and_reports_its_errors() {
    let (mut local, nowhere) = (Local::new(&["tilt"]), Server::new(String::new()));
    // Tilt looks for Docker and for a newer version of itself.
    let socket = format!("unix://{}/docker.sock", local.sandbox.top.display());
    local.0.environment.extend([("DOCKER_HOST", socket.into()), ("HTTPS_PROXY", nowhere.url.into())]);
    local.ok("up");
    assert_has(&local.refused("tilt up"), "has no Tiltfile");
    local.write("Tiltfile", "k8s_yaml('a.yaml')\nlocal_resource('job', 'test -f a.yaml')\n");
    local.write("a.yaml", config_map("a", "x"));
    assert_eq!(local.agent("destructive").error("tilt_up", json!({})), "Tiltfile is not trusted");
    assert_eq!(local.run("tilt status").code, 1);

    let files = local.files();
    assert_eq!(local.json("tilt up")["changed"], true);
    eventually(|| column(&local.json("tilt status")["resources"], "update") == ["ok"; 3]);
    local.kubectl("get configmap a");
    assert_eq!(local.json("tilt up")["changed"], false);
    assert!(files == local.files() && !local.sandbox.home.join(".tilt-dev").exists());

    local.write("Tiltfile", "fail('on purpose')\n");
    eventually(|| local.run("tilt status").stdout.contains("on purpose"));
    assert_eq!(local.agent("readonly").call("tilt_status", json!({}))["ok"], false);
    assert_eq!(local.json("tilt down")["changed"], true);
    assert_eq!(local.json("tilt status")["running"], false);
    local.kubectl("get configmap a");
}

#[test]
fn an_image_that_was_pushed_can_be_pulled_after_a_restart() {
    let local = Local::new(&[]);
    assert_eq!(local.run("registry status").code, 1);
    let address = local.agent("mutating").call("registry_up", json!({}))["address"].take();
    let image = format!("docker://{}/shop/web:1", address.as_str().unwrap());
    assert!(image.starts_with("docker://127.0.0.1:"));
    let copy = "skopeo --insecure-policy copy --src-tls-verify=false --dest-tls-verify=false";
    local.sh(&format!(
        "cd .. && echo hello >greeting && tar -czf layer.tgz greeting && {copy} tarball:layer.tgz {image}"
    ));
    assert_eq!(local.json("registry up")["changed"], false);

    assert_has(&local.ok("registry down"), "Its images are kept");
    let pull = format!("{copy} {image} dir:../pulled");
    assert_ne!(Ran::of(local.program("sh").args(["-c", &pull])).code, 0);
    assert_eq!(local.json("registry up")["address"], address);
    local.sh(&pull);
    assert_eq!(local.sh("tar -xzOf ../pulled/$(sha256sum <../layer.tgz | cut -c-64)"), "hello\n");
}
