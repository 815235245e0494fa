//! Makes a replica's namespaces, and restores its capture in them.

use std::time::{Duration, SystemTime};

use lockgate_cluster::api::{Failure, side_by_side};
use lockgate_cluster::deploy::stages::{self, Stage};
use serde_json::json;

use super::{Capture, Ledger, Step, rails};
use crate::copy::Item;
use crate::copy::remap::remap;
use crate::copy::restore::{self, MANAGER, await_state, in_stages, insist, is_established, not_yet};
use crate::operator::Operator;
use crate::operator::owned::refused;
use crate::operator::queue::Key;
use crate::operator::runtime::Runtime;
use crate::operator::state::Record;
use crate::policy::Policy;
use crate::stop::Stop;

/// Admission policies and bindings come into force a moment after they are made.
const GUARD_PATIENCE: Duration = Duration::from_secs(15);

pub(super) struct Builder<'a> {
    pub operator: &'a Operator<'a>,
    pub runtime: &'a Runtime,
    pub policy: Policy<'a>,
    pub ledger: &'a mut Record<Ledger>,
}

impl Builder<'_> {
    /// Every step can be taken again, and no guest is let in before the last.
    pub async fn restore(&mut self) -> Result<(), Stop> {
        let (store, key) = (&self.operator.store, self.ledger.owner.clone());
        let foundations = rails::foundations(&key, self.ledger);
        store.make_all(self.runtime, self.ledger, foundations).await?;
        let namespaces: Vec<_> = self.ledger.namespaces.values().cloned().collect();
        side_by_side(namespaces.iter().map(|it| self.enter(it)))
            .await
            .into_iter()
            .collect::<Result<(), _>>()?;

        let _room = self.operator.captures.acquire().await;
        let (mut items, volumes) = self.copies().await?;
        let quota = rails::quota_entries(self.policy, self.ledger);
        let guards = namespaces.iter().flat_map(|namespace| {
            let always = [rails::isolation(namespace, &key), rails::quota(namespace, &quota)];
            always.into_iter().chain(rails::default_requests(namespace, &items))
        });
        let guards: Vec<_> = guards.collect();
        self.apply(&guards).await?;
        store.make_all(self.runtime, self.ledger, volumes).await?;
        items.retain(|item| !is_hook(item) && !guards.iter().any(|guard| guard.id() == item.id()));
        for stage in in_stages(&items, |item| stages::of(&item.id())) {
            self.stage(stage).await?;
        }
        (self.ledger.step, self.ledger.quota) = (Step::Restored(SystemTime::now()), quota);
        store.save(self.ledger).await
    }

    /// Sees that its namespaces are still its own, and have the quota that the grant now sets.
    pub async fn maintain(&mut self) -> Result<(), Stop> {
        let store = &self.operator.store;
        if !super::has_namespaces(self.operator, self.runtime, self.ledger).await? {
            return Err(Stop::Blocked(
                "NamespaceLost",
                "one of its namespaces was deleted; make a new replica".into(),
            ));
        }
        let quota = rails::quota_entries(self.policy, self.ledger);
        if quota != self.ledger.quota {
            self.apply(&Vec::from_iter(self.ledger.namespaces.values().map(|it| rails::quota(it, &quota))))
                .await?;
            self.ledger.quota = quota;
            store.save(self.ledger).await?;
        }
        Ok(())
    }

    /// The captured objects as they go into this replica, and what its claims take their data from.
    pub async fn copies(&self) -> Result<(Vec<Item>, Vec<Item>), Stop> {
        let (owner, name) = &self.ledger.capture;
        let lost = || Stop::Blocked("StateIntegrity", "its capture is gone".into());
        let owner = Key::parse(owner).ok_or_else(lost)?;
        let capture = self.operator.store.load::<Capture>(&owner, name.clone()).await?.ok_or_else(lost)?;
        let Capture { plan, snapshots } = capture.content.value;
        let (mut items, mut volumes) = (plan.items, Vec::new());
        for item in &mut items {
            let id = item.id();
            remap(&mut item.object, &self.ledger.namespaces);
            if is_hook(item) || id.builtin() == "ClusterRoleBinding" {
                item.object["metadata"]["name"] = rails::own_name(&id.name, &self.ledger.owner).into();
            }
            if let Some(snapshot) = snapshots.iter().find(|snapshot| snapshot.is_of(&id)) {
                volumes.extend(snapshot.attach(&mut item.object));
            }
        }
        Ok((items, volumes))
    }

    /// Gets the right to write in `namespace`, and sees admission refuse there what it must.
    async fn enter(&self, namespace: &str) -> Result<(), Stop> {
        let api = &self.runtime.api;
        if !self.runtime.is_remote {
            let writer = rails::writer(namespace);
            restore::create(api, &writer, MANAGER).await.map_err(|it| refused(&it, &writer.id().into()))?;
        }
        let spec = json!({"clusterIP": "None", "externalIPs": ["192.0.2.1"], "ports": [{"port": 80}]});
        let probe = Item::of("v1", "Service", namespace, "lockgate-probe", json!({"spec": spec}));
        let try_probe = || async {
            match api.create(&format!("{}?dryRun=All", probe.collection()), &probe.object).await {
                Ok(_) => {
                    Err(not_yet("its admission policy is not in force; run `lockgate operator install`"))
                }
                // DenyServiceExternalIPs, where it is on, refuses before any policy is asked.
                Err(failure) if failure.message.contains(rails::GUARD_POLICY) => Ok(()),
                Err(failure) if failure.code == 403 && failure.message.contains("externalIPs") => Ok(()),
                Err(failure) => Err(failure),
            }
        };
        insist(GUARD_PATIENCE, |failure: &Failure| failure.code != 0, try_probe).await.map_err(|failure| {
            match failure.code {
                0 => failure.into(),
                _ => Stop::Blocked(
                    "GuardUnavailable",
                    format!("namespace {namespace} is not guarded: {failure}"),
                ),
            }
        })
    }

    async fn apply(&self, guards: &[Item]) -> Result<(), Stop> {
        let apply = async |guard: &Item| {
            restore::apply(&self.runtime.api, guard, MANAGER)
                .await
                .map_err(|it| refused(&it, &guard.id().into()))
        };
        side_by_side(guards.iter().map(apply)).await.into_iter().try_for_each(|applied| applied.map(drop))
    }

    pub async fn stage(&mut self, items: Vec<&Item>) -> Result<(), Stop> {
        let api = &self.runtime.api;
        let (inside, outside): (Vec<_>, Vec<_>) =
            items.into_iter().partition(|it| it.id().namespace.is_some());
        let owned = outside.iter().map(|&item| item.clone()).collect();
        for id in self.operator.store.make(self.runtime, self.ledger, owned).await? {
            let warning = format!("{id} exists on the target, and is used as it is");
            if !self.ledger.warnings.contains(&warning) {
                self.ledger.warnings.push(warning);
            }
        }
        for definition in outside.iter().filter(|item| item.id().builtin() == "CustomResourceDefinition") {
            await_state(api, &definition.path(), is_established).await?;
        }
        let put =
            async |item: &Item| restore::put(api, item).await.map_err(|it| refused(&it, &item.id().into()));
        side_by_side(inside.into_iter().map(put)).await.into_iter().collect()
    }
}

/// It would refuse every later object for as long as its backend is not ready.
pub(super) fn is_hook(item: &Item) -> bool {
    stages::of(&item.id()) == Stage::Hooks
}
