//! The way of a request: from an Ingress or a client to a Service, and on to a Pod's port.

use lockgate_cluster::json::Fields;
use lockgate_cluster::object::{self, Id};
use serde_json::Value;

use super::Examination;
use crate::fault::Fault;
use crate::gaps::Topic;
use crate::rules;
use crate::world::{World, any_text, builtin};

/// Controllers give these to Pods, so no template has them.
const GIVEN_LATER: [&str; 6] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-name",
    "controller-revision-hash",
    "job-name",
    "pod-template-hash",
    "statefulset.kubernetes.io/pod-name",
];

type Workload<'a> = (&'a Id, &'a Value);

impl Examination<'_> {
    pub(super) fn services(&mut self) {
        let (now, before) = (self.now, self.before);
        let [workloads, earlier] = [now, before].map(|world| world.workloads().collect::<Vec<_>>());
        for (id, service) in now.all("Service") {
            let old = before.get(id);
            old.inspect(|old| self.dropped_ports(id, old, service));
            if service["spec"]["type"] == "ExternalName" || service.entries("/spec/selector").next().is_none()
            {
                continue;
            }
            let served = selected(now, id, service, &workloads);
            let once_served = old.map(|old| selected(before, id, old, &earlier)).unwrap_or_default();
            let suspects = once_served.iter().chain(&served).map(|(id, _)| (*id).clone()).collect();
            let faults = if served.is_empty() {
                Vec::from_iter(self.no_pods(id, service, !once_served.is_empty(), &workloads))
            } else if served.iter().all(|(_, it)| it["spec"]["replicas"] == 0) {
                let fault = Fault::new(&rules::NO_PODS, id, "has no Pods: what it selects is scaled to 0");
                vec![fault.near(["replicas"]).warning_if(true)]
            } else {
                service
                    .list("/spec/ports")
                    .iter()
                    .filter_map(|port| target(id, port, &served, old.is_some()))
                    .collect()
            };
            self.faults.extend(faults.into_iter().map(|fault| fault.suspecting(Vec::clone(&suspects))));
        }
    }

    fn no_pods(&mut self, id: &Id, service: &Value, had_pods: bool, workloads: &[Workload]) -> Option<Fault> {
        let is_operated =
            self.makers.iter().any(|(it, _)| it.builtin().is_empty() && it.namespace == id.namespace);
        if !had_pods && (is_operated || self.now.may_hide(&builtin("Pod", id.namespace.as_deref(), ""))) {
            self.gaps.add(
                Topic::Operators,
                "These select no Pod that could be seen; an operator may make some",
                [id],
            );
            return None;
        }
        // A new Service may be meant for Pods yet to come, unless there are some that nothing serves.
        let is_meant_for_later = || {
            let services = self.now.beside("Service", id);
            let served: Vec<_> = services
                .flat_map(|(id, it)| selected(self.now, id, it, workloads))
                .map(|(id, _)| id)
                .collect();
            workloads.iter().all(|(other, _)| other.namespace != id.namespace || served.contains(other))
        };
        let pairs = || service.entries("/spec/selector").map(|(key, value)| (key.as_str(), value.text("")));
        let selector: Vec<_> = pairs().map(|(key, value)| format!("{key}={value}")).collect();
        let what = if had_pods { "loses its Pods" } else { "has no Pods" };
        let fault =
            Fault::new(&rules::NO_PODS, id, format!("{what}: none has the labels {}", selector.join(",")));
        let fault = Fault {
            detail: selector.join(","),
            ..fault.near(pairs().map(|(key, _)| key)).near(["selector"])
        };
        Some(fault.warning_if(!had_pods && is_meant_for_later()))
    }

    /// Its clients are known only where their settings name the Service and the port.
    fn dropped_ports(&mut self, id: &Id, old: &Value, service: &Value) {
        let numbers =
            |it: &Value| it.list("/spec/ports").iter().map(|port| port.number("/port")).collect::<Vec<_>>();
        for number in numbers(old).into_iter().filter(|number| !numbers(service).contains(number)) {
            let calls = |(other, object): &Workload| {
                let settings = if other.builtin() == "ConfigMap" {
                    object.get("data")
                } else {
                    object::template(object)
                };
                let is_near = other.namespace == id.namespace;
                settings.is_some_and(|it| any_text(it, &|text| is_address(text, id, number, is_near)))
            };
            let client = self.now.workloads().chain(self.now.all("ConfigMap")).find(calls);
            let message = match client {
                Some((client, _)) => format!("loses port {number}, which {client} names"),
                None => format!("loses port {number}, so any client that still uses it fails"),
            };
            let fault = Fault { detail: number.to_string(), ..Fault::new(&rules::PORT, id, message) };
            self.faults
                .push(fault.near(["ports".to_owned(), number.to_string()]).warning_if(client.is_none()));
        }
    }

    pub(super) fn ingress(&mut self, id: &Id, ingress: &Value) {
        self.expect(id, &builtin("IngressClass", None, ingress.text("/spec/ingressClassName")));
        let paths = ingress.list("/spec/rules").iter().flat_map(|rule| rule.list("/http/paths"));
        for backend in paths.map(|path| &path["backend"]).chain([&ingress["spec"]["defaultBackend"]]) {
            let (service, port) = (&backend["service"], &backend["service"]["port"]);
            // With this port, the AWS load balancer controller takes the backend from an annotation.
            if port["name"] != "use-annotation" {
                let needed = builtin("Service", id.namespace.as_deref(), service.text("/name"));
                self.backend(id, &needed, port.get("number").unwrap_or(&port["name"]));
            }
        }
    }

    pub(super) fn route(&mut self, id: &Id, route: &Value) {
        for backend in route.list("/spec/rules").iter().flat_map(|rule| rule.list("/backendRefs")) {
            let namespace = backend["namespace"].as_str().or(id.namespace.as_deref());
            let needed = builtin("Service", namespace, backend.text("/name"));
            if !matches!(backend.text("/kind"), "" | "Service") {
                continue;
            }
            if namespace == id.namespace.as_deref() || self.now.has(&needed) {
                self.backend(id, &needed, &backend["port"]);
            } else {
                self.gaps.add(
                    Topic::NotCopied,
                    "Routes lead to these, in namespaces that were not copied",
                    [needed],
                );
            }
        }
    }

    fn backend(&mut self, user: &Id, needed: &Id, port: &Value) {
        let Some(service) = self.expect(user, needed).filter(|it| it["spec"]["type"] != "ExternalName")
        else {
            return;
        };
        if !port.is_null()
            && !service.list("/spec/ports").iter().any(|it| it["port"] == *port || it["name"] == *port)
        {
            let fault =
                Fault::new(&rules::PORT, user, format!("needs port `{}`, which {needed} lacks", word(port)));
            self.faults.push(fault.suspecting([needed.clone()]).near([word(port)]));
        }
    }
}

/// The workloads whose Pods the Service selects.
fn selected<'a>(world: &World, id: &Id, service: &Value, workloads: &[Workload<'a>]) -> Vec<Workload<'a>> {
    let selector =
        || service.entries("/spec/selector").filter(|(key, _)| !GIVEN_LATER.contains(&key.as_str()));
    // An operator may label a running Pod, say as the primary of a database.
    let is_labelled_later = |pod: &&Value| {
        let sets_a_label = |entry: &Value| {
            let labels = &entry["fieldsV1"]["f:metadata"]["f:labels"];
            entry["manager"] != "kube-controller-manager"
                && selector().any(|(key, _)| labels.get(format!("f:{key}")).is_some())
        };
        carries(pod, selector()) && pod.list("/metadata/managedFields").iter().any(sets_a_label)
    };
    let labelled: Vec<_> = world.beside("Pod", id).map(|(_, pod)| pod).filter(is_labelled_later).collect();
    let is_selected = |(other, workload): &&Workload| {
        let has_one =
            |template: &Value| labelled.iter().any(|pod| carries(pod, template.entries("/metadata/labels")));
        other.namespace == id.namespace
            && object::template(workload).is_some_and(|it| carries(it, selector()) || has_one(it))
    };
    let has_selector = service.entries("/spec/selector").next().is_some();
    workloads.iter().filter(|_| has_selector).filter(is_selected).copied().collect()
}

fn carries<'a>(pod: &Value, mut labels: impl Iterator<Item = (&'a String, &'a Value)>) -> bool {
    labels.all(|(key, value)| pod["metadata"]["labels"][key] == *value)
}

/// A name must be declared to work at all. A number works undeclared, so it counts only against declared ones.
fn target(id: &Id, port: &Value, served: &[Workload], is_live: bool) -> Option<Fault> {
    let target = port.get("targetPort").unwrap_or(&port["port"]);
    let containers = || served.iter().filter_map(|(_, it)| object::template(it)).flat_map(object::containers);
    let declared = || containers().flat_map(|container| container.list("/ports"));
    let names_it =
        |text: &str| text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits == word(target));
    let is_told =
        |container: &Value| ["command", "args", "env"].iter().any(|it| any_text(&container[it], &names_it));
    let is_there = declared().any(|it| it["name"] == *target || it["containerPort"] == *target)
        || target.is_number() && (declared().next().is_none() || containers().any(is_told));
    let message = format!("sends requests to port `{}`, which {} does not have", word(target), served[0].0);
    let fault = Fault { detail: word(target), ..Fault::new(&rules::PORT, id, message) }.near([word(target)]);
    (!is_there).then(|| fault.warning_if(target.is_number() && !is_live))
}

fn word(port: &Value) -> String {
    port.as_str().map_or_else(|| port.to_string(), str::to_owned)
}

/// Whether `text` holds the address of this port of the Service. `is_near` allows the name alone as its host.
fn is_address(text: &str, service: &Id, port: i64, is_near: bool) -> bool {
    let full = format!("{}.{}", service.name, service.namespace.as_deref().unwrap_or_default());
    let is_host = |host: &str| {
        is_near && host == service.name
            || host == full
            || host.strip_prefix(&full).is_some_and(|it| it.starts_with(".svc"))
    };
    let is_part = |c: char| c.is_ascii_alphanumeric() || ".-:".contains(c);
    let explicit = text.split(|c| !is_part(c)).filter_map(|word| word.split_once(':'));
    let scheme = [(80, "http://"), (443, "https://")].into_iter().filter(|(number, _)| *number == port);
    let mut implied = scheme
        .flat_map(|(_, it)| text.split(it).skip(1))
        .filter_map(|rest| rest.split(|c| !is_part(c)).next());
    explicit.into_iter().any(|(host, number)| is_host(host) && number.parse() == Ok(port))
        || implied.any(is_host)
}
