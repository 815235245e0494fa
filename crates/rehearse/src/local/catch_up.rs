//! Waits until what was just written is in force. The server and its controllers learn of it from watches,
//! and do not say when.

use lockgate_cluster::Api;
use lockgate_cluster::api::Failure;
use lockgate_cluster::json::Fields;
use lockgate_common::Result;
use lockgate_replica::copy::Item;
use lockgate_replica::copy::restore::{
    MANAGER, NEWBORN_PATIENCE, await_state, create, insist, is_established, is_not_yet, not_yet,
};
use serde_json::{Value, json};

use crate::world::{BINDING, DEFINITION, POLICY};

/// Policies are loaded once a second.
const RELOADS: std::time::Duration = std::time::Duration::from_millis(2500);

/// The quota at `path`, once it has been counted.
pub(super) async fn quota(api: &Api, path: &str) -> Result<Value, Failure> {
    await_state(api, path, |quota| quota.entries("/spec/hard").eq(quota.entries("/status/hard"))).await
}

/// A policy that is made after the others, and refuses only an object of its own name, tells.
pub(super) async fn policies(api: &Api) -> Result<()> {
    let name = format!("lockgate-canary-{}", crate::random_name()?);
    let item = |kind, plural, spec| {
        let api_version = "admissionregistration.k8s.io/v1";
        Item::new(
            plural,
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}),
        )
    };
    let rule = json!({"apiGroups": ["coordination.k8s.io"], "apiVersions": ["v1"],
        "operations": ["CREATE"], "resources": ["leases"], "resourceNames": [name]});
    let policy =
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]});
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    let (lease, started) = (json!({"metadata": {"name": name}}), std::time::Instant::now());
    let probe = || async {
        match api
            .create("/apis/coordination.k8s.io/v1/namespaces/kube-system/leases?dryRun=All", &lease)
            .await
        {
            Err(failure) if failure.message.contains(&format!("{POLICY} '{name}'")) => Ok(()),
            // A policy on all kinds may always get its word in first.
            Err(failure) if failure.message.contains(POLICY) && started.elapsed() > RELOADS => Ok(()),
            _ => Err(not_yet("they were not loaded")),
        }
    };
    let wait = async {
        create(api, &item(POLICY, "validatingadmissionpolicies", policy), MANAGER).await?;
        create(api, &item(BINDING, "validatingadmissionpolicybindings", binding), MANAGER).await?;
        insist(NEWBORN_PATIENCE, is_not_yet, probe).await
    };
    wait.await.map_err(|failure| failure.error("the copy's admission policies did not come into force"))
}

/// A definition that is made after the others is served after their new schemas are.
pub(super) async fn definitions(api: &Api) -> Result<()> {
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"kind": "Canary", "plural": "canaries"});
    let canary = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": DEFINITION,
        "metadata": {"name": "canaries.rehearsal.lockgate.dev"},
        "spec": {"group": "rehearsal.lockgate.dev", "scope": "Cluster", "names": names, "versions": [version]},
    });
    let canary = Item::new("customresourcedefinitions", canary);
    match create(api, &canary, MANAGER).await {
        Ok(_) => await_state(api, &canary.path(), is_established).await.map(drop),
        // A live policy or quota forbids it. The round trip has to do.
        Err(failure) if matches!(failure.code, 403 | 422) => Ok(()),
        Err(failure) => Err(failure),
    }
    .map_err(|failure| failure.error("the copy's definitions did not come into force"))
}
