//! The JSON Schema of the configuration, made from the same tables that it is read by.

use lockgate_findings::{About, Severity};
use serde_json::{Map, Value, json};

use super::options::{SHARED, SKIP_SWITCHES};
use super::{Config, nameable};

impl Config {
    /// For this crate's gates, and `others`.
    pub fn schema(others: &[&'static About]) -> Value {
        let gates = nameable(others);
        let ids: Vec<&str> = gates.iter().map(|(about, _)| about.id).collect();
        let options: Map<String, Value> =
            gates.iter().map(|(about, own)| (about.id.to_owned(), gate(about, own))).collect();
        let switches = SKIP_SWITCHES.map(|(key, _)| key);
        let mut shared: Map<String, Value> =
            switches.iter().map(|key| (key.to_string(), switch(key))).collect();
        shared.insert("gate".to_owned(), json!({"enum": ids}));
        json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": "Lockgate's configuration",
            "type": "object",
            "additionalProperties": false,
            "allowComments": true,
            "allowTrailingCommas": true,
            "properties": {
                "$schema": {"type": "string"},
                "ignore": list("Gates that do not run", json!({"$ref": "#/definitions/gate"})),
                "severity": {
                    "description": "One severity for all of a gate's findings",
                    "type": "object",
                    "propertyNames": {"$ref": "#/definitions/gate"},
                    "additionalProperties": {"enum": Severity::ALL},
                },
                "exclude_paths": list("Globs, from the project root, that no gate reads", json!({"type": "string"})),
                "gate_options": {"type": "object", "additionalProperties": false, "properties": options},
            },
            "definitions": shared,
        })
    }
}

fn gate(about: &About, own: &[&str]) -> Value {
    let options = SHARED.iter().chain(own).map(|key| (key.to_string(), option(about, key)));
    let switches =
        SKIP_SWITCHES.map(|(key, _)| (key.to_owned(), json!({"$ref": format!("#/definitions/{key}")})));
    let properties: Map<String, Value> = options.chain(switches).collect();
    json!({"description": about.description, "type": "object", "additionalProperties": false, "properties": properties})
}

fn option(about: &About, key: &str) -> Value {
    let rules = || json!({"enum": about.rules.iter().map(|rule| rule.id).collect::<Vec<_>>()});
    let flag = |description: &str| json!({"description": description, "type": "boolean"});
    let amount =
        |description: &str, kind: &str| json!({"description": description, "type": kind, "minimum": 0});
    match key {
        "enabled" => flag("Turns the gate on or off"),
        "exclude_paths" => {
            list("Globs, from the project root, that it does not read", json!({"type": "string"}))
        }
        "disabled_rules" => list("Rules that report nothing", rules()),
        "enabled_rules" => list("Rules to turn on", rules()),
        "disabled_patterns" => list(
            "Patterns to pass over",
            json!({"type": "string", "examples": crate::gates::patterns_of(about)}),
        ),
        "additional_orchestrator_images" => {
            list("Images that mount the Docker socket by design", json!({"type": "string"}))
        }
        "suggest_when_missing" => flag("Report a project with no such file"),
        "report_loopback" => flag("Also report loopback addresses"),
        "report_unspecified" => flag("Also report the unspecified address"),
        "max_blobs" => amount("How many blobs to read; 0 for all", "integer"),
        "max_blob_size_mb" => amount("The largest blob to read, in MiB; 0 for any", "number"),
        "threshold_mb" => amount("The size that is too large, in MiB", "number"),
        _ => unreachable!("the option {key} has no schema"),
    }
}

fn switch(key: &str) -> Value {
    let paths = key.trim_start_matches("skip_default_").replace('_', " ");
    json!({"description": format!("Whether to pass over {paths}"), "type": "boolean"})
}

fn list(description: &str, items: Value) -> Value {
    json!({"description": description, "type": "array", "items": items})
}
