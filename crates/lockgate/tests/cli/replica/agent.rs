use serde_json::{Value, json};

use super::Host;
use crate::cluster::bed::eventually;
use crate::mcp::clients::{Agent, Era};
use crate::support::{Ran, column};

fn ready(agent: &Agent, name: &str) -> Value {
    loop {
        let waited = agent.call("replica_wait", json!({"name": name}));
        if waited["timed_out"] == false {
            assert_eq!(waited["phase"], "Ready", "{waited:#}");
            return waited;
        }
    }
}

/// One test, since a control plane is dear.
#[test]
fn an_agent_and_a_person_use_replicas_and_mirrors_within_their_own_rights() {
    let host = Host::new(&["operator", "install"]);
    let operator = host.operator("log");
    let agent = Agent::connect(host.lockgate("mcp --allow-write"), Era::Handshake);
    through_tools(&host, &agent);
    mirrors(&agent);
    at_the_command_line(&host);

    // The flag opens tools, and grants nothing at the API server.
    let stranger = Agent::connect(host.lockgate("mcp --allow-write -n shop"), Era::Handshake);
    let refusal = stranger.error("replica_create", json!({"name": "a", "grant": "shop"}));
    assert_eq!(refusal, "cannot create clusterreplicas in namespace `shop`");
    let kept = operator.log() + &host.sandbox.stored();
    assert!(!kept.contains("swordfish") && !kept.contains("eyJhbGci"));
}

fn through_tools(host: &Host, agent: &Agent) {
    assert_eq!(agent.call("replica_grants", json!({}))["grants"][0]["source_namespaces"], json!(["shop"]));
    let created =
        agent.call("replica_create", json!({"name": "fix", "grant": "shop", "from": ["shop"], "ttl": "1h"}));
    let exact = json!({"name": "fix", "uid": created["uid"]});
    let replica = ready(agent, "fix");
    assert_eq!((&replica["uid"], &replica["network_isolation"]), (&created["uid"], &json!("unverified")));
    let copy = replica["namespaces"]["shop"].as_str().unwrap();
    let plan = agent.call("replica_plan", json!({"name": "fix"}));
    assert_eq!(column(&plan["copied"], "name"), ["settings", "default", "web"]);
    assert_eq!(column(&plan["left_out"], "reason"), ["the grant does not cover this Secret"]);

    let request = json!({"name": "fix", "uid": created["uid"], "role": "deployer", "duration_seconds": 600});
    let access = agent.call("replica_access_request", request);
    let fetch = format!(
        "replica access kubeconfig {} --timeout 300 --file ../guest",
        access["name"].as_str().unwrap()
    );
    assert_eq!((host.json(&fetch).0, host.json(&fetch).0), (0, 2), "a file is never overwritten");
    let guest = host.sandbox.top.join("guest");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&guest.metadata().unwrap()) & 0o777, 0o600);
    let as_guest = |words: &str| host.kubectl(&format!("--kubeconfig {} {words}", guest.display()));
    assert_eq!(as_guest("get configmap settings -o jsonpath={.metadata.namespace}"), copy);
    let listed = agent.call("replica_list", json!({}));
    assert_eq!(column(&listed["replicas"][0]["accesses"], "phase"), ["Ready"]);
    assert!(!json!([access, listed]).to_string().contains("eyJ"));
    agent.call("replica_access_revoke", json!({"name": access["name"], "uid": access["uid"]}));

    assert!(
        agent
            .error("replica_delete", json!({"name": "fix", "uid": access["uid"]}))
            .contains("does not have the UID")
    );
    assert_eq!(agent.try_call("replica_receipt", json!({"uid": created["uid"]})).unwrap()["exitCode"], 1);
    assert!(agent.call("replica_delete", exact)["message"].as_str().unwrap().contains("is requested"));
    eventually(|| {
        agent.call("replica_receipt", json!({"uid": created["uid"], "wait": 30}))["complete"] == true
    });
    assert!(!host.kubectl("get namespaces").contains(copy));
}

fn mirrors(agent: &Agent) {
    let created = agent.call("mirror_create", json!({"name": "daily", "grant": "shop"}));
    let exact = json!({"name": "daily", "uid": created["uid"]});
    let mut generations = vec![ready(agent, "daily")["active_replica"]["uid"].take()];
    for tool in ["mirror_sync", "mirror_reset"] {
        assert!(agent.error(tool, json!({"name": "daily", "uid": "0"})).contains("does not have the UID"));
        agent.call(tool, exact.clone());
        let generation = ready(agent, "daily")["active_replica"]["uid"].take();
        assert!(!generations.contains(&generation));
        generations.push(generation);
    }
    let runs = agent.call("mirror_list", json!({}))["mirrors"][0]["runs"].take();
    assert_eq!(column(&runs, "action"), ["Sync", "Sync", "Reset"]);
    agent.call("mirror_delete", exact);
}

fn at_the_command_line(host: &Host) {
    let patch =
        "\u{feff}# Fewer.\r\npatches:\r\n- {kind: Deployment, name: web, patch: {spec: {replicas: 0}}}\r\n";
    host.sandbox.write("small.yaml", patch);
    assert_eq!(host.json("replica create small --grant shop --manual --replication-file small.yaml").0, 0);
    let (code, waited) = host.json("replica wait small --timeout 300");
    assert_eq!((code, &waited["phase"]), (1, &json!("AwaitingApproval")));
    let shown = Ran::of(&mut host.lockgate("replica plan small")).stdout;
    assert!(
        shown.contains("changed   Deployment shop/web") && shown.contains("replica approve small --revision"),
        "{shown}"
    );

    let approve = format!("replica approve small --revision {}", waited["revision"].as_str().unwrap());
    assert_eq!(
        host.json(&approve).1["error"]["message"],
        "cannot create replicaapprovals in namespace `replica-lab`"
    );
    let as_owner = format!("{approve} -n replica-lab --kubeconfig {}", host.plane.kubeconfig().display());
    assert_eq!(host.json(&as_owner).0, 0);
    eventually(|| host.json("replica wait small").0 == 0);

    host.json("replica create greedy --grant shop --from shop kube-system");
    let (code, waited) = host.json("replica wait greedy --timeout 300");
    assert_eq!((code, &waited["reason"]), (1, &json!("SourceNotGranted")));
    assert_eq!(host.json("replica wait smal").1["error"]["hint"], "did you mean `small`?");
}
