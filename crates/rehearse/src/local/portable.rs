//! Which objects of the build a private control plane can take, and in what form.

use lockgate_cluster::api::{Kinds, Resource};
use lockgate_cluster::json::{self, Fields};
use lockgate_cluster::object::Id;
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::gaps::{Gaps, Topic};
use crate::live::blind::{UNCONVERTED, has_converter};
use crate::rules;
use crate::world::{Build, DEFINITION, World};

#[derive(Default)]
pub(super) struct Sorted {
    pub deployed: Build,
    /// Only validated. Applied, they would have the copy's API server call an address of the build's choosing.
    pub hooks: Vec<Value>,
    pub faults: Vec<Fault>,
}

/// `source` is what the live cluster serves, if there is one, and `copy` what the copy does.
pub(super) fn sort(
    build: &Build,
    before: &World,
    source: Option<&Kinds>,
    copy: &Kinds,
    gaps: &mut Gaps,
) -> Sorted {
    let defined: Vec<_> = build.all(DEFINITION).flat_map(|(_, it)| Resource::defined_by(it)).collect();
    let mut sorted = Sorted::default();
    for (id, object) in &build.0 {
        let (api_version, mut object) = (object.text("/apiVersion"), object.clone());
        let serves = |kinds: &Kinds| kinds.find(api_version, &id.kind).is_some();
        let is_defined = defined.iter().any(|it| it.kind == id.kind && it.api_version() == api_version);
        match source
            .filter(|_| !is_defined)
            .map(|source| (serves(source) || source.unavailable.contains_key(api_version), serves(copy)))
        {
            Some((true, false)) => {
                gaps.add(
                    Topic::NotDeployed,
                    "The copy does not serve the kinds of these, so they were not tried",
                    [id],
                );
                continue;
            }
            Some((false, true)) => {
                let message = format!(
                    "cannot be applied: the cluster does not serve the kind {} in {api_version}",
                    id.kind
                );
                sorted.faults.push(Fault {
                    is_observed: true,
                    ..Fault::new(&rules::REFUSED, id, message).near(["apiVersion"])
                });
                continue;
            }
            _ => {}
        }
        match id.builtin() {
            "ValidatingWebhookConfiguration" | "MutatingWebhookConfiguration" | "APIService" => {
                gaps.add(
                    Topic::Webhooks,
                    "These of the build were only validated, since nothing would answer them",
                    [id],
                );
                sorted.hooks.push(object);
                continue;
            }
            DEFINITION if has_converter(&object) => {
                gaps.add(Topic::Webhooks, UNCONVERTED, [id]);
                unhook(&mut object);
            }
            "Service" => release_address(id, &mut object, before, gaps),
            _ => {}
        }
        sorted.deployed.0.push((id.clone(), object));
    }
    sorted
}

pub(super) fn unhook(definition: &mut Value) {
    if has_converter(definition) {
        definition["spec"]["conversion"] = json!({"strategy": "None"});
    }
}

/// The copy has a range of its own. An address that differs from the live one stays, and is refused as it would be.
fn release_address(id: &Id, service: &mut Value, before: &World, gaps: &mut Gaps) {
    let (asked, live) =
        (service.text("/spec/clusterIP"), before.get(id).map(|it| it.text("/spec/clusterIP")));
    if matches!(asked, "" | "None") || live.is_some_and(|live| live != asked) {
        return;
    }
    gaps.add(
        Topic::Network,
        "The cluster IPs that these ask for may be taken, or out of range",
        live.is_none().then_some(id),
    );
    json::remove(service, "/spec", &["clusterIP", "clusterIPs"]);
}
