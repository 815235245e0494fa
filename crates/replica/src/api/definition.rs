//! CustomResourceDefinitions, from the types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::{
    AccessSpec, ApprovalSpec, GROUP, GrantSpec, Kind, MirrorSpec, ReceiptSpec, ReplicaSpec, RunSpec,
};

pub fn definitions() -> Vec<Value> {
    vec![
        definition::<GrantSpec>(),
        definition::<ReplicaSpec>(),
        definition::<ApprovalSpec>(),
        definition::<AccessSpec>(),
        definition::<MirrorSpec>(),
        definition::<RunSpec>(),
        definition::<ReceiptSpec>(),
    ]
}

fn definition<K: Kind>() -> Value {
    let (resource, spec, status) = (K::resource(), schema::<K>(), schema::<K::Status>());
    let columns =
        K::COLUMNS.iter().map(|(name, path)| json!({"name": name, "type": "string", "jsonPath": path}));
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let mut version = json!({
        "name": resource.version,
        "served": true,
        "storage": true,
        "additionalPrinterColumns": columns.chain([age]).collect::<Value>(),
        "schema": {"openAPIV3Schema": {
            "type": "object",
            "description": spec["description"],
            "required": ["spec"],
            "properties": {"spec": spec},
        }},
    });
    if status.get("properties").is_some() {
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = status;
        version["subresources"] = json!({"status": {}});
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.qualified()},
        "spec": {
            "group": GROUP,
            "scope": if K::IS_NAMESPACED { "Namespaced" } else { "Cluster" },
            "names": {"kind": K::KIND, "plural": resource.plural, "shortNames": K::SHORT_NAMES, "categories": ["lockgate"]},
            "versions": [version],
        },
    })
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let generator = settings.with_transform(RecursiveTransform(fit_kubernetes)).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// The server then takes a null for an absent field, and fills in only the defaults that say something.
fn fit_kubernetes(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, value| match keyword.as_str() {
        "title" | "format" | "nullable" => false,
        "default" => value.is_number() || value.as_str().is_some_and(|text| !text.is_empty()),
        _ => true,
    });
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}
