//! Ways in from outside, and traffic in clear.

use lockgate_findings::Severity;
use lockgate_yaml::Node;

use crate::build::Build;
use crate::fields::Fields;
use crate::flaw::{Flaws, rules};
use crate::object::Object;

rules! {
    NODE_PORT = "exposed_node_port", Error, "Service is open on every node",
        "Route through the gateway or an Ingress, and make the Service a `ClusterIP`.";
    OVERRIDE = "exposed_policy_override", Error, "Route's policy cancels the Gateway's default deny",
        "Set `mergeType: StrategicMerge` or `JSONMerge`, or make this policy deny by default too.";
    ROUTE = "exposed_route", Warning, "Route without an allowlist",
        "Give the Gateway a SecurityPolicy with `defaultAction: Deny`. If the route is meant to be public, ignore the finding.";
    BALANCER = "exposed_load_balancer", Warning, "LoadBalancer without an allowlist",
        "Set `loadBalancerSourceRanges`, or give the Gateway a SecurityPolicy with `defaultAction: Deny`.";
    PLAINTEXT = "plaintext_endpoints", Warning, "Endpoint without TLS", "Use an `https://` URL.";
}

/// A domain describes a whole cluster, so what its build lacks, the cluster lacks. Elsewhere that is not known.
pub(super) fn check<'a>(build: &Build<'a>, is_domain: bool, flaws: &mut Flaws<'a>) {
    let services =
        |kind: &'static str| build.all("", "Service").filter(move |it| it.node.word("spec.type") == kind);
    for service in services("NodePort") {
        let flaw =
            flaws.add(&NODE_PORT, service, service.node, "spec.type", "a NodePort is open on every node");
        flaw.lower_if(!is_domain, Severity::Warning);
    }
    let (routed, gatewide): (Vec<_>, Vec<_>) =
        build.all("gateway.envoyproxy.io", "SecurityPolicy").partition(|policy| targets_route(policy.node));
    if gatewide.iter().any(|policy| denies(policy.node)) {
        for policy in routed.into_iter().filter(|policy| !denies(policy.node)) {
            if !matches!(policy.node.word("spec.mergeType"), "StrategicMerge" | "JSONMerge") {
                let message =
                    "without a valid mergeType it replaces the Gateway's default deny for its routes";
                flaws.add(&OVERRIDE, policy, policy.node, "spec.mergeType", message);
            }
        }
    } else if is_domain {
        for route in build.of_kind("HTTPRoute") {
            flaws.add(
                &ROUTE,
                route,
                route.node,
                "",
                "no SecurityPolicy denies by default, so the route is public",
            );
        }
        for service in
            services("LoadBalancer").filter(|it| it.node.list("spec.loadBalancerSourceRanges").is_empty())
        {
            flaws.add(&BALANCER, service, service.node, "spec.type", "the LoadBalancer has no allowlist");
        }
    }
    // A Secret's host names are its own, and a CRD's are documentation.
    for object in build
        .objects
        .iter()
        .filter(|it| is_domain && !matches!(it.kind, "Secret" | "CustomResourceDefinition"))
    {
        plaintext(object, object.node, flaws);
    }
}

fn targets_route(policy: &Node) -> bool {
    let listed = policy.list("spec.targetRefs").iter().chain(policy.list("spec.targetSelectors"));
    listed
        .chain(policy.field("spec.targetRef"))
        .any(|it| matches!(it.word("kind"), "HTTPRoute" | "GRPCRoute" | "TCPRoute"))
}

/// It denies by default, and no rule lets every address back in.
fn denies(policy: &Node) -> bool {
    let admits_all = |rule: &Node| {
        rule.word("action") == "Allow"
            && !rule.has("operation")
            && rule.field("principal").is_some_and(|principal| principal.entries().len() == 1)
            && rule.list("principal.clientCIDRs").iter().any(|range| range.word("").ends_with("/0"))
    };
    policy.word("spec.authorization.defaultAction") == "Deny"
        && !policy.list("spec.authorization.rules").iter().any(admits_all)
}

fn plaintext<'a>(object: &Object<'a>, node: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    if node.word("").split("http://").skip(1).any(is_outside) {
        // The URL stays out of the message: it may hold a password or a token.
        flaws.add(&PLAINTEXT, object, node, "", "it names an `http://` URL outside the cluster");
    }
    for child in node.items().iter().chain(node.entries().iter().map(|entry| &entry.value)) {
        plaintext(object, child, flaws);
    }
}

/// `address` is what follows the scheme. `api` and `api.shop` are how Pods name Services.
fn is_outside(address: &str) -> bool {
    let authority =
        address.split(|c: char| c.is_whitespace() || "/\"'".contains(c)).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default().split(':').next().unwrap_or_default();
    let is_inside = !host.contains('.')
        || host.contains(['$', '{'])
        || ["127.", "0.0.0.0"].iter().any(|start| host.starts_with(start))
        || [".svc", ".local", ".localhost"].iter().any(|end| host.ends_with(end))
        || host.contains(".svc.");
    let is_identifier = host.ends_with("w3.org") || host.contains("schema") || address.contains("/licenses/");
    !is_inside && !is_identifier
}
