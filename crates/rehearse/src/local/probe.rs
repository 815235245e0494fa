//! Dry runs on the copy that ask whether what is there could be made again.

use std::collections::BTreeSet;

use lockgate_cluster::api::{Failure, MERGE, Resource, side_by_side};
use lockgate_cluster::json::{self, Fields};
use lockgate_cluster::object::Id;
use lockgate_cluster::{Api, health};
use lockgate_common::Result;
use lockgate_replica::copy::restore::{NEWBORN_PATIENCE, insist};
use lockgate_replica::copy::sanitise::sanitise;
use serde_json::{Value, json};

use crate::fault::Fault;
use crate::gaps::{Gaps, Topic};
use crate::live::Live;
use crate::refusal::{self, EXCEEDED, gist};
use crate::rules;
use crate::world::{BINDING, Build, DEFINITION, POLICY, World, builtin, is_derived};

/// Why a Pod of `workload` would be refused now.
pub(super) async fn pod(api: &Api, workload: &Value) -> Result<Option<String>> {
    let is_passing = |failure: &Failure| health::is_passing(&failure.message);
    refusal(insist(NEWBORN_PATIENCE, is_passing, || health::try_pod(api, workload)).await)
}

fn refusal<T>(answer: Result<T, Failure>) -> Result<Option<String>> {
    match answer {
        Err(failure) if failure.code == 0 => Err(failure.error("the copy stopped answering")),
        answer => Ok(answer.err().map(|failure| failure.message)),
    }
}

/// The workloads among `ids` whose Pods could not be replaced. A full quota is no obstacle to that.
pub(super) async fn admission(
    api: &Api,
    world: &World,
    ids: &BTreeSet<&Id>,
    gaps: &mut Gaps,
) -> Result<Vec<Fault>> {
    let workloads: Vec<_> = world.workloads().filter(|(id, _)| ids.contains(id)).collect();
    let answers = side_by_side(workloads.iter().map(|(_, workload)| pod(api, workload))).await;
    let mut faults = Vec::new();
    for ((id, workload), answer) in workloads.into_iter().zip(answers) {
        match answer? {
            Some(message) if refusal::is_artifact(&message) || health::is_passing(&message) => {
                gaps.add(
                    Topic::Policies,
                    "The copy could not judge the Pods of these",
                    [format!("{id} ({})", gist(&message))],
                );
            }
            Some(message) if !message.contains(EXCEEDED) || id.kind == "CronJob" => {
                faults.push(
                    refusal::of_pods(id, &message, world)
                        .warning_if(health::wanted(workload) == 0 && id.kind != "DaemonSet"),
                );
            }
            _ => {}
        }
    }
    Ok(faults)
}

/// The live objects whose schema or policies the build may change.
pub(super) struct Subjects<'a> {
    live: &'a Live,
    ids: Vec<&'a Id>,
}

impl<'a> Subjects<'a> {
    pub fn new(live: &'a Live, copied: &'a BTreeSet<Id>, build: &Build) -> Self {
        let has_policies = build.has_any(&[POLICY, BINDING]);
        let is_subject = |id: &&Id| {
            let is_own = id.namespace.is_some() && live.world.get(id).is_some_and(|it| !is_derived(it));
            has_policies && is_own || definition(live, id).is_some_and(|it| build.get(&it).is_some())
        };
        Self { live, ids: copied.iter().filter(is_subject).collect() }
    }

    /// Those that the server would not take as they are in `world`. `skipped` is not in the copy as it is there.
    pub async fn rejected(&self, api: &Api, world: &World, skipped: &BTreeSet<Id>) -> Result<Vec<Fault>> {
        let is_tried = |id: &&Id| {
            !skipped.contains(id) && definition(self.live, id).is_none_or(|it| !skipped.contains(&it))
        };
        let ids: Vec<_> = self.ids.iter().copied().filter(is_tried).collect();
        let answers = side_by_side(ids.iter().map(|id| self.resubmit(api, world, id))).await;
        let mut faults = Vec::new();
        for (id, answer) in ids.into_iter().zip(answers) {
            let Some(message) = answer?.filter(|it| !it.contains(EXCEEDED) && !refusal::is_artifact(it))
            else {
                continue;
            };
            let suspects = refusal::policies(&message).into_iter().chain(definition(self.live, id));
            let fault =
                Fault::new(&rules::REJECTS_LIVE, id, format!("is no longer valid: {}", gist(&message)));
            faults.push(
                fault
                    .suspecting(suspects)
                    .near(refusal::words(gist(&message), id))
                    .near(["validations", "required"]),
            );
        }
        Ok(faults)
    }

    async fn resubmit(&self, api: &Api, world: &World, id: &Id) -> Result<Option<String>> {
        let Some((object, resource)) = world.get(id).zip(self.live.resource(id)) else { return Ok(None) };
        let namespace = id.namespace.as_deref();
        let Some(definition) = definition(self.live, id).and_then(|it| world.get(&it)) else {
            let path = format!("{}?dryRun=All", resource.path(namespace, &id.name));
            return refusal(api.patch(&path, MERGE, &json!({})).await);
        };
        let mut served: Vec<_> = Resource::defined_by(definition).collect();
        served.sort_by_key(|it| it.api_version() != object.text("/apiVersion"));
        let Some(resource) = served.first() else {
            return Ok(Some("no version of its kind is served".into()));
        };
        let mut object = object.clone();
        sanitise(&mut object);
        json::remove(&mut object, "/metadata", &["managedFields"]);
        object["apiVersion"] = resource.api_version().into();
        // An update would be let off for every field that it leaves alone. A creation is checked whole.
        let path = format!("{}?dryRun=All&fieldValidation=Strict", resource.collection(namespace));
        match api.create(&path, &object).await {
            Err(failure) if failure.code == 409 => Ok(None),
            answer => refusal(answer),
        }
    }
}

fn definition(live: &Live, id: &Id) -> Option<Id> {
    Some(builtin(DEFINITION, None, &live.resource(id)?.qualified())).filter(|it| live.world.has(it))
}
