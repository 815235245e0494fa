//! Points a copy at the other copies, and away from the source.

use std::collections::BTreeMap;

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;
use serde_json::{Value, json};

use super::sanitise::Changes;
use super::{each, template_path};

/// The name of each source namespace's copy.
pub type Namespaces = BTreeMap<String, String>;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(crate) fn remap(object: &mut Value, map: &Namespaces) -> Changes {
    let mut changes = Changes::default();
    rename(object.pointer_mut("/metadata/namespace"), map);
    let mut texts: Vec<&mut Value> = Vec::new();
    match Id::of(object).builtin() {
        "RoleBinding" | "ClusterRoleBinding" => {
            if let Some(Value::Array(subjects)) = object.get_mut("subjects") {
                let before = subjects.len();
                subjects.retain_mut(|subject| remap_subject(subject, map));
                changes.note(subjects.len() < before, "subjects outside the replica removed");
                changes.note(!subjects.is_empty(), "subjects remapped");
            }
        }
        "NetworkPolicy" => {
            confine_rules(object, map);
            changes.note(true, "peers remapped and confined to the replica");
        }
        "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" => {
            for hook in each(object, "/webhooks") {
                rename(hook.pointer_mut("/clientConfig/service/namespace"), map);
                confine(&mut hook["namespaceSelector"], map);
                each(hook, "/rules").for_each(|rule| rule["scope"] = "Namespaced".into());
            }
            changes.note(true, "confined to the replica");
        }
        "CustomResourceDefinition" => {
            rename(object.pointer_mut("/spec/conversion/webhook/clientConfig/service/namespace"), map);
        }
        "ConfigMap" => texts.extend(object.get_mut("data")),
        "Service" => texts.extend(object.pointer_mut("/spec/externalName")),
        _ => {
            let spec = template_path(object).and_then(|path| object.pointer_mut(&format!("{path}/spec")));
            texts.extend(spec);
        }
    }
    for text in texts {
        changes.note(redirect(text, map), "Service addresses remapped");
    }
    changes
}

/// Returns whether it named a source.
fn rename(name: Option<&mut Value>, map: &Namespaces) -> bool {
    let renamed = name.and_then(|name| Some((map.get(name.as_str()?)?, name)));
    renamed.map(|(copy, name)| *name = copy.as_str().into()).is_some()
}

/// Returns whether it is of the replica.
fn remap_subject(subject: &mut Value, map: &Namespaces) -> bool {
    if subject["kind"] == "ServiceAccount" {
        // In a RoleBinding, it then is the binding's own.
        return subject.text("/namespace").is_empty() || rename(subject.get_mut("namespace"), map);
    }
    let mut parts: Vec<_> = subject.text("/name").split(':').collect();
    let ["system", "serviceaccount" | "serviceaccounts", source, ..] = parts[..] else { return false };
    let Some(copy) = map.get(source) else { return false };
    parts[2] = copy;
    subject["name"] = parts.join(":").into();
    true
}

/// NetworkPolicies add up, so a copied rule that reached outside would open the replica.
fn confine_rules(policy: &mut Value, map: &Namespaces) {
    for (direction, side) in [("/spec/ingress", "from"), ("/spec/egress", "to")] {
        let Some(Value::Array(rules)) = policy.pointer_mut(direction) else { continue };
        rules.retain(Value::is_object);
        rules.retain_mut(|rule| {
            let mut peers = rule[side].as_array().cloned().unwrap_or_default();
            if peers.is_empty() {
                peers.push(json!({"namespaceSelector": {}}));
            }
            peers.retain(|peer| peer["ipBlock"].is_null());
            peers
                .iter_mut()
                .filter_map(|peer| peer.get_mut("namespaceSelector").filter(|it| it.is_object()))
                .for_each(|it| confine(it, map));
            // A rule without peers would allow everything.
            let has_peers = !peers.is_empty();
            rule[side] = peers.into();
            has_peers
        });
    }
}

/// Makes a namespace selector name the copies, and select no other.
fn confine(selector: &mut Value, map: &Namespaces) {
    rename(selector.get_mut("matchLabels").and_then(|labels| labels.get_mut(NAME_LABEL)), map);
    for term in each(selector, "/matchExpressions").filter(|term| term["key"] == NAME_LABEL) {
        each(term, "/values").for_each(|name| _ = rename(Some(name), map));
    }
    let mut terms = selector.list("/matchExpressions").to_vec();
    terms.push(json!({"key": NAME_LABEL, "operator": "In", "values": Vec::from_iter(map.values())}));
    selector["matchExpressions"] = terms.into();
}

/// Rewrites each `SERVICE.SOURCE.svc` in any string of `value`. Returns whether there was one.
fn redirect(value: &mut Value, map: &Namespaces) -> bool {
    match value {
        Value::Array(items) => items.iter_mut().fold(false, |any, item| redirect(item, map) | any),
        Value::Object(fields) => fields.values_mut().fold(false, |any, field| redirect(field, map) | any),
        Value::String(text) if text.contains(".svc") => {
            let mut labels: Vec<&str> = text.split('.').collect();
            for index in 1..labels.len() - 1 {
                let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
                if labels[index + 1].strip_prefix("svc").is_some_and(|rest| !goes_on(rest)) {
                    labels[index] = map.get(labels[index]).map_or(labels[index], String::as_str);
                }
            }
            let redirected = labels.join(".");
            std::mem::replace(text, redirected) != *text
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn map() -> Namespaces {
        [("shop".into(), "copy".into())].into()
    }

    #[test]
    fn only_the_namespace_of_a_service_address_is_rewritten() {
        for (text, expected) in [
            ("pg://db.shop.svc:5432/shop", "pg://db.copy.svc:5432/shop"),
            ("a.shop.svc.cluster.local,shop.shop.svc", "a.copy.svc.cluster.local,shop.copy.svc"),
            ("shop.svc", "shop.svc"),
            (
                "db.workshop.svc db.shop.svcs db.shop.example.com",
                "db.workshop.svc db.shop.svcs db.shop.example.com",
            ),
        ] {
            let mut value = json!([{"a": text}]);
            assert_eq!(redirect(&mut value, &map()), text != expected);
            assert_eq!(value[0]["a"], expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_copied_network_policy_reaches_outside(rules in prop::collection::vec(prop::collection::vec(0..4usize, 0..3), 0..4)) {
            let peers = [
                json!({"ipBlock": {"cidr": "0.0.0.0/0"}}),
                json!({"podSelector": {}}),
                json!({"namespaceSelector": {}}),
                json!({"namespaceSelector": {"matchLabels": {"team": "a"}}, "podSelector": {}}),
            ];
            let rules: Value = rules.iter().map(|rule| json!({"to": rule.iter().map(|&it| peers[it].clone()).collect::<Value>()})).collect();
            let mut policy = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "spec": {"egress": rules}});
            remap(&mut policy, &map());
            for rule in policy.list("/spec/egress") {
                prop_assert!(!rule.list("/to").is_empty());
                for peer in rule.list("/to") {
                    let is_confined = peer.list("/namespaceSelector/matchExpressions").iter().any(|term| term["values"] == json!(["copy"]));
                    prop_assert!(is_confined || *peer == peers[1], "{}", peer);
                }
            }
        }
    }
}
