//! What is wrong with an object, and whether the change is to blame for it.

use std::collections::BTreeSet;

use lockgate_cluster::health::wanted;
use lockgate_cluster::json::Fields;
use lockgate_cluster::object::{self, Id};
use lockgate_findings::{Rule, Severity};
use serde_json::Value;

use crate::rules;
use crate::world::World;

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub subject: Id,
    /// Tells it from the subject's other faults of this rule, and is the same in every run.
    pub detail: String,
    /// It follows the subject's name, and may quote the cluster.
    pub message: String,
    /// The other objects whose change could have caused it.
    pub suspects: Vec<Id>,
    /// The keys and values near which the line to edit lies.
    pub clues: Vec<String>,
    /// It was seen to happen, not inferred, so ignoring its finding does not make the deploy work.
    pub is_observed: bool,
}

impl Fault {
    pub fn new(rule: &'static Rule, subject: &Id, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            rule,
            severity: rule.severity,
            subject: subject.clone(),
            detail: message.clone(),
            message,
            suspects: Vec::new(),
            clues: Vec::new(),
            is_observed: false,
        }
    }

    pub fn suspecting(mut self, suspects: impl IntoIterator<Item = Id>) -> Self {
        self.suspects.extend(suspects);
        self
    }

    pub fn near(mut self, clues: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.clues.extend(clues.into_iter().map(Into::into));
        self
    }

    pub fn warning_if(self, is_doubtful: bool) -> Self {
        Self { severity: if is_doubtful { Severity::Warning } else { self.severity }, ..self }
    }

    pub fn key(&self) -> (&Id, &'static str, &str) {
        (&self.subject, self.rule.id, &self.detail)
    }
}

/// The faults that the change causes, and those that the live environment has already.
pub(crate) fn apportion(
    (earlier, before): (Vec<Fault>, &World),
    (later, after): (Vec<Fault>, &World),
) -> (Vec<Fault>, Vec<Fault>) {
    let known: BTreeSet<_> = earlier.iter().map(Fault::key).collect();
    let mut seen = BTreeSet::new();
    let distinct = later.iter().filter(|fault| seen.insert(fault.key())).cloned();
    distinct.partition(|fault| {
        let states = before.get(&fault.subject).zip(after.get(&fault.subject));
        !known.contains(&fault.key()) || states.is_some_and(|(old, new)| is_woken(fault, old, new))
    })
}

/// Pods that started before their ConfigMap or their namespace's rules changed go on running. The fault
/// sleeps until a deploy asks for new ones, and that deploy is then the one that fails.
fn is_woken(fault: &Fault, old: &Value, new: &Value) -> bool {
    let needs_new_pods = object::template(old) != object::template(new) || wanted(new) > wanted(old);
    let count =
        |fields: [&str; 2]| fields.iter().find_map(|field| old["status"][field].as_i64()).unwrap_or(0);
    let is_whole = count(["updatedReplicas", "updatedNumberScheduled"]) >= wanted(old)
        && old.condition("ReplicaFailure", "True").is_none();
    // A refusal at admission shows as a missing Pod. Anything else shows as one that is not ready.
    let shows = !is_whole || !fault.is_observed && count(["readyReplicas", "numberReady"]) < wanted(old);
    let was_seen_sick = [&rules::CRASH_LOOP, &rules::NOT_READY].iter().any(|rule| rule.id == fault.rule.id);
    object::template(new).is_some() && needs_new_pods && !shows && !was_seen_sick
}

#[cfg(test)]
mod tests {
    use super::*;

    fn web(image: &str, status: &str) -> World {
        World::of(&format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, status: {{{status}}},
              spec: {{replicas: 1, template: {{spec: {{containers: [{{image: {image}}}]}}}}}}}}"
        ))
    }

    #[test]
    fn an_old_fault_fails_the_change_only_if_the_change_wakes_it() {
        for (status, image, is_caused) in [
            ("updatedReplicas: 1, readyReplicas: 1", "new", true),
            ("updatedReplicas: 1, readyReplicas: 1", "old", false),
            ("updatedReplicas: 1", "new", false),
            ("readyReplicas: 1", "new", false),
        ] {
            let (before, after) = (web("old", status), web(image, ""));
            let faults = vec![Fault::new(&rules::KEY, before.objects.keys().next().unwrap(), "lacks `a`")];
            let (caused, earlier) = apportion((faults.clone(), &before), (faults, &after));
            assert_eq!((caused.len() == 1, earlier.is_empty()), (is_caused, is_caused), "{status} {image}");
        }
    }
}
