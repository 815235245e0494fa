//! Pod Security verdicts against those of a real API server, on generated Pods.

use std::collections::{BTreeMap, BTreeSet};

use lockgate_cluster::api::side_by_side;
use lockgate_cluster::{block_on, testing};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use super::report;
use crate::support::Sandbox;

const PODS: usize = 1500;
const LEVELS: [&str; 2] = ["baseline", "restricted"];
/// Each release in which a check changed, and the one before it.
const VERSIONS: [&str; 16] = [
    "v1.18", "v1.19", "v1.21", "v1.22", "v1.23", "v1.24", "v1.25", "v1.26", "v1.27", "v1.28", "v1.29",
    "v1.30", "v1.31", "v1.32", "v1.33", "latest",
];

/// Each of our rules, and words of the server's reason.
const REASONS: [(&str, &str); 18] = [
    ("pss_baseline_app_armor", "forbidden AppArmor profile"),
    ("pss_baseline_capabilities", "non-default capabilities"),
    ("pss_baseline_host_namespaces", "host namespaces"),
    ("pss_baseline_host_path_volumes", "hostPath volumes"),
    ("pss_baseline_host_ports", "hostPort"),
    ("pss_baseline_host_probes", "probe or lifecycle host"),
    ("pss_baseline_host_process", "hostProcess"),
    ("pss_baseline_privileged", "privileged"),
    ("pss_baseline_proc_mount", "procMount"),
    ("pss_baseline_se_linux", "seLinuxOptions"),
    ("pss_baseline_seccomp", "seccompProfile"),
    ("pss_baseline_sysctls", "forbidden sysctls"),
    ("pss_restricted_allow_privilege_escalation", "allowPrivilegeEscalation != false"),
    ("pss_restricted_capabilities", "unrestricted capabilities"),
    ("pss_restricted_run_as_non_root", "runAsNonRoot != true"),
    ("pss_restricted_run_as_user", "runAsUser=0"),
    ("pss_restricted_seccomp", "seccompProfile"),
    ("pss_restricted_volumes", "restricted volume types"),
];

/// The server gives no baseline reason where a restricted check says the same.
const SUPERSEDED: [(&str, &str); 2] = [
    ("pss_baseline_capabilities", "pss_restricted_capabilities"),
    ("pss_baseline_host_path_volumes", "pss_restricted_volumes"),
];

/// A Pod that the restricted level admits.
fn compliant() -> Value {
    let container = |name| {
        let security = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
        json!({"name": name, "image": "web:1", "securityContext": security})
    };
    json!({"apiVersion": "v1", "kind": "Pod", "spec": {
        "serviceAccountName": "web",
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "initContainers": [container("init")],
        "containers": [container("web"), container("side")],
    }})
}

/// Fields to set together, by their paths.
type Change = Vec<(String, Value)>;

/// Changes on both sides of each check, grouped by subject so that each subject is as likely as any other.
fn subjects() -> Vec<Vec<Change>> {
    let vary = |places: &[&str], field: &str, values: Value| -> Vec<Change> {
        let values = values.as_array().unwrap();
        let at = |place| values.iter().map(move |value| vec![(format!("{place} {field}"), value.clone())]);
        places.iter().flat_map(at).collect()
    };
    let with = |changes: Vec<Change>, others: &[(&str, Value)]| -> Vec<Change> {
        let others = others.iter().map(|(path, value)| ((*path).to_owned(), value.clone()));
        changes.into_iter().map(|change| others.clone().chain(change).collect()).collect()
    };
    let (pod, annotations) = (&["spec"][..], &["metadata annotations"][..]);
    let all = &["spec", "spec initContainers 0", "spec containers 0", "spec containers 1"][..];
    let (containers, main) = (&all[1..], &all[2..]);
    let switch = || json!([true, false, null]);
    let profiles = || json!([{"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "own"}, null]);
    let handlers = || {
        json!([{"httpGet": {"port": 80}}, {"httpGet": {"port": 80, "host": "db"}}, {"tcpSocket": {"port": 80, "host": "db"}},
               {"tcpSocket": {"port": 80, "host": ""}}])
    };
    let each = |words: &str, make: fn(&str) -> Value| words.split_whitespace().map(make).collect::<Value>();
    let capabilities = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP \
                        SETUID SYS_CHROOT NET_RAW NET_ADMIN SYS_ADMIN ALL CAP_CHOWN chown net_bind_service";
    let sysctls = "kernel.shm_rmid_forced kernel.msgmax kernel/shm_rmid_forced net.core.somaxconn \
                   net.ipv4.ip_local_port_range net.ipv4.ip_local_reserved_ports net.ipv4.ip_unprivileged_port_start \
                   net.ipv4.ping_group_range net.ipv4.tcp_syncookies net.ipv4.tcp_fin_timeout \
                   net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time \
                   net.ipv4.tcp_rmem net.ipv4.tcp_wmem net.ipv4.tcp_notsent_lowat";
    let claim =
        json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    let volumes = json!([
        [{"name": "a"}], [{"name": "a", "emptyDir": {}}], [{"name": "a", "configMap": {"name": "a"}}],
        [{"name": "a", "secret": {"secretName": "a"}}], [{"name": "a", "csi": {"driver": "a"}}],
        [{"name": "a", "downwardAPI": {}}], [{"name": "a", "projected": {}}],
        [{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}],
        [{"name": "a", "ephemeral": {"volumeClaimTemplate": claim}}], [{"name": "a", "hostPath": null}],
        [{"name": "a", "hostPath": {"path": "/srv"}}], [{"name": "a"}, {"name": "b", "hostPath": {"path": "/"}}],
        [{"name": "a", "nfs": {"server": "a", "path": "/"}}], [{"name": "a", "gitRepo": {"repository": "a"}}],
    ]);
    let se_linux = json!([
        {"type": "container_t"}, {"type": "container_init_t"}, {"type": "container_kvm_t"}, {"type": "spc_t"},
        {"type": "container_engine_t"}, {"user": "root"}, {"role": "sysadm_r"}, {"level": "s0"}, {"user": ""},
    ]);
    let ports = json!([[{"containerPort": 80}], [{"containerPort": 81, "hostPort": 81}], [{"containerPort": 82, "hostPort": 0}]]);
    let old_profiles = || json!(["unconfined", "runtime/default", "localhost/own", "docker/default", ""]);
    let escalating = [("spec containers 0 securityContext allowPrivilegeEscalation", json!(null))];
    let windows: Vec<_> = (all.iter().map(|place| format!("{place} securityContext")))
        .map(|path| (path, json!(null)))
        .chain([("spec os name".to_owned(), json!("windows"))])
        .collect();
    vec![
        ["hostNetwork", "hostPID", "hostIPC", "hostUsers"].map(|field| vary(pod, field, switch())).concat(),
        vary(pod, "volumes", volumes),
        vary(containers, "ports", ports.clone()),
        with(vary(containers, "ports", ports), &[("spec hostNetwork", json!(true))]),
        ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle postStart", "lifecycle preStop"]
            .map(|field| vary(main, field, handlers()))
            .concat(),
        with(vary(&main[..1], "securityContext privileged", switch()), &escalating),
        vary(containers, "securityContext allowPrivilegeEscalation", switch()),
        vary(containers, "securityContext capabilities add", each(capabilities, |name| json!([name]))),
        vary(
            containers,
            "securityContext capabilities drop",
            json!([[], ["all"], ["NET_RAW"], ["KILL", "ALL"], null]),
        ),
        vary(all, "securityContext", json!([null, {}])),
        vary(all, "securityContext runAsNonRoot", switch()),
        with(
            vary(containers, "securityContext runAsNonRoot", switch()),
            &[("spec securityContext runAsNonRoot", json!(null))],
        ),
        vary(all, "securityContext runAsUser", json!([0, 1000])),
        vary(all, "securityContext seccompProfile", profiles()),
        vary(all, "securityContext appArmorProfile", profiles()),
        vary(all, "securityContext seLinuxOptions", se_linux),
        vary(pod, "securityContext sysctls", each(sysctls, |name| json!([{"name": name, "value": "1"}]))),
        with(
            vary(containers, "securityContext procMount", json!(["Default", "Unmasked"])),
            &[("spec hostUsers", json!(false))],
        ),
        with(
            vary(pod, "securityContext windowsOptions hostProcess", switch()),
            &[("spec hostNetwork", json!(true))],
        ),
        vary(annotations, "container.apparmor.security.beta.kubernetes.io/web", old_profiles()),
        [
            "seccomp.security.alpha.kubernetes.io/pod",
            "container.seccomp.security.alpha.kubernetes.io/web",
            "container.seccomp.security.alpha.kubernetes.io/absent",
        ]
        .map(|key| {
            with(
                vary(annotations, key, old_profiles()),
                &[("spec securityContext seccompProfile", json!(null))],
            )
        })
        .concat(),
        vec![windows, vec![("spec os name".to_owned(), json!("linux"))]],
    ]
}

fn namespace(level: &str, version: &str) -> String {
    format!("pss-{level}-{}", version.replace('.', "-"))
}

fn pods() -> impl Strategy<Value = Value> {
    let changes = prop::collection::vec(select(subjects()).prop_flat_map(select), 0..4);
    let version = prop_oneof![1 => Just("latest"), 3 => select(&VERSIONS[..])];
    (select(&LEVELS[..]), version, changes).prop_map(|(level, version, changes)| {
        let mut pod = compliant();
        pod["metadata"]["namespace"] = namespace(level, version).into();
        for (path, value) in changes.into_iter().flatten() {
            let field = path.split(' ').fold(&mut pod, |parent, key| match key.parse::<usize>() {
                Ok(index) => &mut parent[index],
                Err(_) => &mut parent[key],
            });
            *field = value;
        }
        pod
    })
}

/// The reasons in `… violates PodSecurity "LEVEL": REASON (DETAIL), REASON (DETAIL)`.
fn reasons_in(refusal: &str) -> BTreeSet<&'static str> {
    let (_, list) =
        refusal.split_once("violates PodSecurity").and_then(|(_, it)| it.split_once("\": ")).expect(refusal);
    let known = |reason: &str| {
        let reason = reason.split(" (").next().unwrap();
        REASONS.iter().map(|(_, words)| *words).find(|words| reason.contains(words)).expect(refusal)
    };
    list.split("), ").map(known).collect()
}

#[test]
fn verdicts_equal_the_api_servers() {
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..Default::default() });
    let strategy = pods();
    let mut generate = |number| {
        let mut pod = strategy.new_tree(&mut runner).unwrap().current();
        pod["metadata"]["name"] = format!("pod-{number}").into();
        pod
    };
    let pods: Vec<Value> = (0..PODS).map(&mut generate).collect();
    let policy = |(level, version)| {
        let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace(level, version), "labels": labels}})
    };
    let namespaces: Vec<Value> =
        LEVELS.into_iter().flat_map(|level| VERSIONS.map(|version| (level, version))).map(policy).collect();

    let plane = testing::shared();
    let answers = block_on(async {
        let api = plane.api()?;
        for namespace in &namespaces {
            let accounts = format!(
                "/api/v1/namespaces/{}/serviceaccounts",
                namespace["metadata"]["name"].as_str().unwrap()
            );
            api.create("/api/v1/namespaces", namespace).await.unwrap();
            api.create(&accounts, &json!({"metadata": {"name": "web"}})).await.unwrap();
        }
        let submit = async |pod: &Value| {
            let namespace = pod["metadata"]["namespace"].as_str().unwrap();
            api.create(&format!("/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict"), pod)
                .await
        };
        Ok(side_by_side(pods.iter().map(submit)).await)
    });

    // One object to a line, so that a finding's line says which Pod it is about.
    let sandbox = Sandbox::new();
    let items: Vec<String> = pods.iter().chain(&namespaces).map(Value::to_string).collect();
    sandbox.write(
        "all.json",
        format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}"#, items.join(",\n")),
    );
    let audit = report(&sandbox, &["audit", "--kubernetes", "1.34"]);
    let mut refusals: BTreeMap<usize, BTreeSet<&str>> = BTreeMap::new();
    for finding in audit["findings"].as_array().unwrap() {
        let rule = finding["rule"].as_str().unwrap();
        if rule.starts_with("pss_") && finding["severity"] == "error" {
            refusals.entry(finding["line"].as_u64().unwrap() as usize - 1).or_default().insert(rule);
        }
    }

    let (mut admitted, mut refused, mut seen, mut differences) = (0, 0, BTreeSet::new(), Vec::new());
    for (index, answer) in answers.unwrap().into_iter().enumerate() {
        let theirs = match answer {
            Ok(_) => BTreeSet::new(),
            // Changes that contradict each other never reach admission.
            Err(failure) if failure.code == 422 => continue,
            Err(failure) => reasons_in(&failure.message),
        };
        let rules = refusals.remove(&index).unwrap_or_default();
        let is_given = |rule: &str| {
            rules.contains(rule)
                && !SUPERSEDED.iter().any(|(weak, strict)| *weak == rule && rules.contains(strict))
        };
        let ours: BTreeSet<_> =
            REASONS.iter().filter(|(rule, _)| is_given(rule)).map(|(_, reason)| *reason).collect();
        if ours != theirs {
            differences.push(format!("we say {ours:?} and the server {theirs:?} of {}", pods[index]));
        }
        *if theirs.is_empty() { &mut admitted } else { &mut refused } += 1;
        seen.extend(rules);
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
    assert!(admitted > PODS / 4 && refused > PODS / 4, "{admitted} admitted, {refused} refused");
    assert_eq!(seen, REASONS.map(|(rule, _)| rule).into());
}
