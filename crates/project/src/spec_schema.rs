//! The JSON Schema of a domain's spec, for editors.

use serde_json::{Value, json};

pub const SPEC_KINDS: [&str; 8] = ["Local", "Existing", "Deploy", "Lo", "KubeOne", "Capi", "Kkp", "Kubehz"];

/// The fields that Lockgate reads. lok8s has more, so others are allowed.
pub fn spec_schema() -> Value {
    let text = |description: &str| json!({"description": description, "type": "string"});
    let whole = |description: &str| json!({"description": description, "type": "integer", "minimum": 0});
    let fields = [
        ("apiVersion", json!({"type": "string", "default": "cluster.lok8s.dev/v1beta1"})),
        ("kind", json!({"description": "The cluster's driver", "type": "string", "examples": SPEC_KINDS})),
        ("metadata.name", text("The cluster's name")),
        ("spec.context", text("For `Existing`: the context in the kubeconfig")),
        ("spec.kubeconfig", text("For `Existing`: the kubeconfig, from the project's root")),
        ("spec.clusterRef.domain", text("For `Deploy`: the domain whose cluster is used")),
        (
            "spec.kubernetes.version",
            json!({"description": "The release that `lint` and `audit` judge by", "type": ["string", "number"]}),
        ),
        (
            "spec.bootstrap",
            json!({
                "description": "Folders or addons that `up` applies, in order",
                "type": ["array", "null"],
                "items": {"type": ["string", "object"], "minProperties": 1, "maxProperties": 1},
            }),
        ),
        (
            "spec.build.artifacts",
            json!({"description": "Whether `build` also writes a file per object", "enum": ["single", "split"]}),
        ),
        ("spec.owner", text("Says whose objects `deploy --prune` may delete, in place of the git remote")),
        ("spec.nodes.controlPlane", whole("For `Lo`: how many control-plane nodes")),
        ("spec.nodes.workers", whole("For `Lo`: how many workers")),
        ("spec.tilt.port", whole("The port of Tilt's page")),
        ("spec.gitops.provider", text("Makes builds split, and fit for that controller")),
        (
            "spec.gitops.age",
            json!({
                "description": "To whom the Secrets of a split build are encrypted",
                "type": ["array", "string"],
                "items": {"type": "string"},
            }),
        ),
    ];
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Lockgate domain's spec",
        "required": ["apiVersion", "kind", "metadata"],
    });
    for (path, field) in fields {
        let place = path.split('.').fold(&mut schema, |parent, name| {
            parent["type"] = "object".into();
            &mut parent["properties"][name]
        });
        *place = field;
    }
    schema["properties"]["metadata"]["required"] = json!(["name"]);
    schema
}
