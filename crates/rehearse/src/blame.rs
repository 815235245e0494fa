//! Which field of the build to edit for a fault: of those that the change touches, the nearest to its clues.

use std::collections::BTreeSet;

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::Id;
use serde_json::Value;

use crate::fault::Fault;
use crate::world::{Build, World};

/// On the way to nearly every field, and in nearly every message.
const COMMONPLACE: [&str; 6] = ["spec", "template", "metadata", "containers", "name", "kind"];

/// An object of the build, and a JSON pointer into it.
pub(crate) fn culprit<'a>(
    fault: &'a Fault,
    build: &Build,
    before: &World,
    after: &World,
) -> Option<(&'a Id, String)> {
    let clues = fault.clues.iter().map(String::as_str).filter(|clue| !COMMONPLACE.contains(clue)).collect();
    let mut search = Search { clues, path: Vec::new(), best: None };
    let mut culprit = None;
    for id in [&fault.subject].into_iter().chain(&fault.suspects) {
        let Some(built) = build.get(id) else { continue };
        let earlier = search.best.clone();
        search.walk(built, before.get(id).unwrap_or_default(), after.get(id).unwrap_or(built), 0);
        if search.best != earlier {
            culprit = Some(id);
        }
    }
    let (id, (rank, mut path)) = culprit.zip(search.best)?;
    // The line is shown, so it must not be one with a Secret's value.
    let depth = if id.builtin() == "Secret" { 1 } else { usize::MAX };
    path.truncate(if rank == Rank::default() { 0 } else { depth });
    Some((id, path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()))
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_changed_and_near: bool,
    nearness: usize,
    is_changed: bool,
}

struct Search<'a> {
    clues: BTreeSet<&'a str>,
    path: Vec<String>,
    best: Option<(Rank, Vec<String>)>,
}

impl Search<'_> {
    /// `old` and `new` are what the server held before and after. `nearness` counts the clues on the way here.
    fn walk(&mut self, built: &Value, old: &Value, new: &Value, nearness: usize) {
        match built {
            Value::Object(entries) if !entries.is_empty() => {
                let removed =
                    old.entries("").filter(|(key, _)| new.get(key).is_none() && !entries.contains_key(*key));
                let removed = removed.filter(|_| new.is_object() && !self.is_servers_own());
                let keys: Vec<_> = entries.keys().chain(removed.map(|(key, _)| key)).collect();
                for key in keys.into_iter().filter(|key| *key != "status") {
                    let nearness = nearness + usize::from(self.clues.contains(key.as_str()));
                    self.step(key.clone(), [&built[key], &old[key], &new[key]], nearness);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    let values = [item, counterpart(old, index, item), counterpart(new, index, item)];
                    self.step(index.to_string(), values, nearness);
                }
                let is_shorter = old.list("").len() > new.list("").len();
                self.offer(is_shorter, nearness);
            }
            _ => {
                let is_clue = |value: &Value| match value {
                    Value::String(text) => self.clues.contains(text.as_str()),
                    Value::Number(number) => self.clues.contains(number.to_string().as_str()),
                    _ => false,
                };
                // A key that was renamed is the clue, and its new name the place to look.
                self.offer(old != new, nearness + usize::from(is_clue(built) || is_clue(old)));
            }
        }
    }

    fn is_servers_own(&self) -> bool {
        self.path == ["metadata"] || self.path == ["metadata", "annotations"]
    }

    fn step(&mut self, key: String, [built, old, new]: [&Value; 3], nearness: usize) {
        self.path.push(key);
        self.walk(built, old, new, nearness);
        self.path.pop();
    }

    fn offer(&mut self, is_changed: bool, nearness: usize) {
        let rank = Rank { is_changed_and_near: is_changed && nearness > 0, nearness, is_changed };
        if self.best.as_ref().is_none_or(|(best, _)| rank > *best) {
            self.best = Some((rank, self.path.clone()));
        }
    }
}

/// The item of `list` that stands for `item`.
fn counterpart<'a>(list: &'a Value, index: usize, item: &Value) -> &'a Value {
    let namesake = |name| list.list("").iter().find(|it| it.get("name") == Some(name));
    item.get("name").and_then(namesake).unwrap_or(&list[index])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules;
    use crate::world::builtin;

    fn world(image: &str, key: &str, held: &str) -> World {
        World::of(&format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: web}},
               spec: {{containers: [{{image: {image}, env: [{{name: A, valueFrom: {{configMapKeyRef: {{key: {key}}}}}}}]}}]}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings}}, data: {{{held}: x}}}}"
        ))
    }

    #[test]
    fn the_side_that_changed_is_blamed() {
        const REFERENCE: &str = "Pod web /spec/containers/0/env/0/valueFrom/configMapKeyRef/key";
        for (before, after, blamed) in [
            (world("a", "url", "url"), world("b", "uri", "url"), REFERENCE),
            (world("a", "uri", "uri"), world("b", "uri", "url"), "ConfigMap settings /data/uri"),
            (world("a", "uri", "url"), world("b", "uri", "url"), REFERENCE),
        ] {
            let fault = Fault::new(&rules::KEY, &builtin("Pod", None, "web"), "")
                .suspecting([builtin("ConfigMap", None, "settings")])
                .near(["uri"]);
            let build = Build(after.objects.clone().into_iter().collect());
            let (id, pointer) = culprit(&fault, &build, &before, &after).unwrap();
            assert_eq!(format!("{id} {pointer}"), blamed);
        }
    }
}
