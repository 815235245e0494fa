use clap::Command;
use lockgate_mcp::{Options, Outcome, Tier, undeclared};
use serde_json::json;

use crate::support::{Toy, catalog, tree};

fn names(options: &Options) -> Vec<String> {
    catalog(options).unwrap().served().map(|entry| entry.name.clone()).collect()
}

fn has_force(options: &Options, tool: &str) -> bool {
    let definitions = catalog(options).unwrap().definitions();
    definitions.iter().find(|found| found.name == tool).unwrap().input_schema["properties"]
        .get("force")
        .is_some()
}

#[test]
fn each_tier_adds_to_the_one_below() {
    assert_eq!(names(&Options::default()), ["run"]);
    assert_eq!(
        names(&Options { allow_mutating: true, ..Options::default() }),
        ["run", "replica_create", "edit_file"]
    );
    assert_eq!(
        names(&Options { allow_destructive: true, ..Options::default() }),
        ["run", "replica_create", "replica_delete", "edit_file", "deploy"]
    );
}

#[test]
fn allow_write_opens_the_disposable_toolset_and_nothing_else() {
    let options = Options { allow_write: true, ..Options::default() };
    assert_eq!(names(&options), ["run", "replica_create", "replica_delete"]);
    assert!(!has_force(&options, "replica_delete"));
    assert_eq!(names(&Options { toolsets: vec!["local".into()], ..options }), ["run"]);
}

#[test]
fn force_exists_only_in_the_destructive_tier() {
    assert!(!has_force(&Options { allow_mutating: true, ..Options::default() }, "run"));
    assert!(has_force(&Options { allow_destructive: true, ..Options::default() }, "run"));
}

#[test]
fn the_highest_of_flags_and_variables_applies() {
    let mutating = Options { allow_mutating: true, ..Options::default() };
    let tier = |name: &str, value: &str| mutating.tier(|asked| (asked == name).then(|| value.into()));
    assert_eq!(tier("LOCKGATE_MCP_ALLOW", "readonly"), Ok(Tier::Mutating));
    assert_eq!(tier("LOCKGATE_MCP_ALLOW", ""), Ok(Tier::Mutating));
    assert_eq!(tier("LO_MCP_ALLOW", "destructive"), Ok(Tier::Destructive));
}

#[test]
fn a_command_that_names_no_tier_is_found() {
    assert!(undeclared(tree()).is_empty());
    let forgotten = tree().mut_subcommand("replica", |replica| replica.subcommand(Command::new("purge")));
    assert_eq!(undeclared(forgotten), ["replica purge"]);
}

#[test]
fn a_prefix_renames_tools_where_descriptions_name_them() {
    let definitions =
        catalog(&Options { tool_prefix: Some("lo_".into()), ..Options::default() }).unwrap().definitions();
    assert_eq!(definitions[0].name, "lo_run");
    assert_eq!(
        definitions[0].description.as_deref(),
        Some("Run the script. Then run `lo_deploy`, or lo_replica_create to deploy a copy.")
    );
}

#[test]
fn annotations_say_the_most_that_a_tool_can_do_on_this_server() {
    let hints = |allow_destructive, name: &str| {
        let options = Options { allow_mutating: true, allow_destructive, ..Options::default() };
        let tool = catalog(&options).unwrap().definitions().into_iter().find(|tool| tool.name == name);
        let hints = tool.unwrap().annotations.unwrap();
        [hints.read_only_hint, hints.destructive_hint, hints.idempotent_hint, hints.open_world_hint]
            .map(Option::unwrap)
    };
    assert_eq!(hints(false, "run"), [true, false, true, false]);
    assert_eq!(hints(true, "run"), [false, true, true, false]);
    assert_eq!(hints(false, "edit_file"), [false, false, false, false]);
    assert_eq!(hints(true, "edit_file"), [false, false, false, true]);
    assert_eq!(hints(true, "deploy"), [false, true, false, true]);
}

#[tokio::test]
async fn what_is_not_listed_cannot_be_called() {
    let toy = Toy::new("echo '{}'");
    let client = toy.connect(&Options { allow_write: true, ..Options::default() }).await;
    let unlisted = ["deploy", "edit_file", "admin_show", "secret", "replica", "run; deploy", "help"];
    for tool in unlisted {
        assert!(client.try_call(tool, json!({})).await.is_err(), "{tool}");
    }
    assert_eq!(client.call("replica_delete", json!({"force": true})).await["exitCode"], 2);
    assert!(!toy.has_run());
    assert_eq!(toy.log().iter().filter(|call| call.outcome == Outcome::Refused).count(), unlisted.len() + 1);
    assert_eq!(client.call("replica_delete", json!({})).await["exitCode"], 0);
}
