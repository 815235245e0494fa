//! `examples/README.md`, step by step, with an MCP client as the agent.

use serde_json::json;

use super::{equip, outcome};
use crate::cluster::bed::{Local, site};
use crate::support::column;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");
const CART: &str = "clusters/local/shop/cart.yaml";

#[test]
fn an_agent_takes_a_change_to_the_shop_from_check_to_status() {
    let mut shop = Local(site(&[]));
    equip(&mut shop.0);
    shop.sh(&format!("cp -R '{EXAMPLES}/shop/.' . && git add -A && git commit -qm 'Open the shop'"));
    for line in ["use local", "up", "deploy"] {
        shop.ok(line);
    }
    shop.sh(&format!("git apply --index '{EXAMPLES}/bigger-carts.patch'"));
    let agent = shop.agent("destructive");

    let clutter = || agent.call("gates_check", json!({"project": ".", "gate_id": "ide_artifact_tracked"}));
    let fix = agent.call("findings_remediate", json!({"id": clutter()["findings"][0]["id"]}));
    shop.sandbox.apply(&fix["remediation"]["recipe"]);
    assert_eq!(clutter()["total"], 0);
    assert_eq!(agent.call("lint", json!({}))["by_severity"]["error"], 0);
    assert_eq!(agent.call("diff", json!({}))["ok"], true, "a dry run sees nothing wrong");

    let rehearse = || {
        let replies = std::iter::successors(Some(agent.call("rehearse", json!({}))), |reply| {
            reply["verdict"].is_null().then(|| agent.call("rehearse", json!({"resume": reply["id"]})))
        });
        replies.last().unwrap()
    };
    let failed = rehearse();
    assert_eq!(outcome(&failed), ["failed", "quota"], "{failed:#}");
    let finding = &failed["findings"][0];
    let line = shop.read(CART).lines().nth(finding["line"].as_u64().unwrap() as usize - 1).map(str::to_owned);
    assert_eq!((&finding["file_path"], line.unwrap().trim()), (&json!(CART), "memory: 256Mi"));
    let advice = agent.call("findings_remediate", json!({"id": finding["id"]}));
    assert!(advice["remediation"]["summary"].as_str().unwrap().starts_with("Lower the requests"));

    shop.write(CART, shop.read(CART).replace("256Mi", "128Mi"));
    let passed = rehearse();
    assert_eq!(outcome(&passed), ["passed"], "{passed:#}");
    let resolved = agent.call("findings_list", json!({"gate": "rehearsal", "status": "resolved"}));
    assert_eq!(resolved["findings"][0]["id"], finding["id"]);

    let diff = agent.call("diff", json!({}));
    assert_eq!((&diff["plan"], &diff["by_action"]["change"]), (&passed["plan"], &json!(1)));
    assert_eq!(agent.call("deploy", json!({"plan": passed["plan"]}))["ok"], true);
    let status = agent.call("status", json!({}));
    assert_eq!(
        (&status["ok"], column(&status["workloads"], "name")),
        (&json!(true), vec!["cart".into(), "web".into()])
    );
}
