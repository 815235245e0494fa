//! Roles and bindings that amount to more authority than they seem to give.

use lockgate_findings::{Rule, Severity};
use lockgate_yaml::Node;

use crate::build::Build;
use crate::fields::Fields;
use crate::flaw::{Flaws, rules};
use crate::object::Object;

rules! {
    ADMIN = "rbac_cluster_admin", Error, "Binding to cluster-admin",
        "Bind a role that lists only what the subject needs.";
    EVERYONE = "rbac_public_subject", Error, "Role granted to everyone",
        "Name the users, groups or ServiceAccounts that need the role.";
    DEFAULT_ACCOUNT = "rbac_default_service_account", Warning, "Role granted to a default ServiceAccount",
        "Give the workload its own ServiceAccount. Every Pod that names none runs as `default`.";
    WILDCARD = "rbac_wildcard", Warning, "Wildcard in a role",
        "List the verbs and resources. A wildcard also covers whatever is added later.";
    SECRETS = "rbac_secrets_access", Warning, "Role reads every Secret",
        "Name the Secrets under `resourceNames`, or use a Role in one namespace.";
    ESCALATION = "rbac_escalation", Warning, "Role lets its holder gain more rights",
        "Remove the permission, or limit it with `resourceNames`.";
    EXEC = "rbac_pod_exec", Warning, "Role runs commands in Pods",
        "Remove the permission, or grant it in one namespace only.";
}

const RBAC: &str = "rbac.authorization.k8s.io";
const PUBLIC: [&str; 4] =
    ["system:anonymous", "system:unauthenticated", "system:authenticated", "system:serviceaccounts"];

struct Danger {
    rule: &'static Rule,
    group: &'static str,
    resources: &'static [&'static str],
    verbs: &'static [&'static str],
    /// Within one namespace this is how many programs work.
    usual_in_a_role: bool,
    effect: &'static str,
}

#[rustfmt::skip]
static DANGERS: [Danger; 8] = [
    Danger { rule: &ESCALATION, group: RBAC, resources: &["roles", "clusterroles"], verbs: &["escalate", "bind"],
             usual_in_a_role: false, effect: "escalate or bind roles, and so grant rights that it lacks" },
    Danger { rule: &ESCALATION, group: "", resources: &["users", "groups", "serviceaccounts"], verbs: &["impersonate"],
             usual_in_a_role: false, effect: "impersonate others" },
    Danger { rule: &ESCALATION, group: "", resources: &["serviceaccounts/token"], verbs: &["create"],
             usual_in_a_role: true, effect: "create a token for any ServiceAccount" },
    Danger { rule: &ESCALATION, group: "", resources: &["nodes/proxy"], verbs: &["get", "create"],
             usual_in_a_role: true, effect: "reach the kubelet's API through nodes/proxy, and so every Pod" },
    Danger { rule: &ESCALATION, group: "admissionregistration.k8s.io", resources: &["mutatingwebhookconfigurations"],
             verbs: &["create", "update", "patch"], usual_in_a_role: true, effect: "rewrite any object through a webhook" },
    Danger { rule: &ESCALATION, group: "certificates.k8s.io", resources: &["signers"], verbs: &["approve"],
             usual_in_a_role: true, effect: "approve certificates of any signer" },
    Danger { rule: &SECRETS, group: "", resources: &["secrets"], verbs: &["get", "list", "watch"],
             usual_in_a_role: true, effect: "read all secrets" },
    Danger { rule: &EXEC, group: "", resources: &["pods/exec", "pods/attach", "pods/ephemeralcontainers"],
             verbs: &["create", "get", "update", "patch"], usual_in_a_role: false, effect: "exec into any Pod" },
];

pub(super) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for role in build.all(RBAC, "ClusterRole").chain(build.all(RBAC, "Role")) {
        for grant in role.node.list("rules").iter().filter(|grant| grant.list("resourceNames").is_empty()) {
            permissions(role, grant, flaws);
        }
    }
    for binding in build.all(RBAC, "ClusterRoleBinding").chain(build.all(RBAC, "RoleBinding")) {
        subjects(binding, flaws);
    }
}

fn permissions<'a>(role: &Object<'a>, grant: &'a Node<'a>, flaws: &mut Flaws<'a>) {
    let everywhere = role.kind == "ClusterRole";
    let reach = if everywhere { "cluster-wide" } else { "in its namespace" };
    let find = |list: &str, words: &[&str]| {
        grant.list(list).iter().find(|item| item.word("") == "*" || words.contains(&item.word("")))
    };
    let in_group = |group: &str| find("apiGroups", &[group]).is_some();
    if let Some(any_resource) = find("resources", &[]).filter(|_| in_group("") || in_group(RBAC)) {
        if find("verbs", &[]).is_some() {
            let message = format!("the wildcard `*` allows every verb on every resource, {reach}");
            let flaw = flaws.add(&WILDCARD, role, any_resource, "", message);
            flaw.graded(if everywhere { Severity::Error } else { Severity::Warning });
            return;
        }
        flaws.add(
            &WILDCARD,
            role,
            any_resource,
            "",
            format!("the wildcard `*` covers every resource, {reach}"),
        );
    } else if let Some(wildcard) =
        find("verbs", &[]).or(find("resources", &[])).filter(|_| grant.has("resources"))
    {
        // An operator commonly has every right on its own kinds.
        let is_own = !grant
            .list("apiGroups")
            .iter()
            .any(|it| it.word("") == "*" || crate::schema::is_built_in_group(it.word("")));
        let message = "the wildcard `*` grants more than a list would";
        flaws.add(&WILDCARD, role, wildcard, "", message).lower_if(is_own, Severity::Info);
    }
    for danger in DANGERS.iter().filter(|it| in_group(it.group) && find("verbs", it.verbs).is_some()) {
        if let Some(resource) = find("resources", danger.resources) {
            let flaw =
                flaws.add(danger.rule, role, resource, "", format!("it can {}, {reach}", danger.effect));
            flaw.lower_if(danger.usual_in_a_role && !everywhere, Severity::Info);
        }
    }
}

fn subjects<'a>(binding: &Object<'a>, flaws: &mut Flaws<'a>) {
    let (node, role) = (binding.node, binding.node.word("roleRef.name"));
    if role == "cluster-admin" && node.word("roleRef.kind") == "ClusterRole" {
        let namespaced = binding.kind == "RoleBinding";
        let message =
            format!("it grants cluster-admin {}", if namespaced { "in its namespace" } else { "everywhere" });
        flaws.add(&ADMIN, binding, node, "roleRef.name", message).lower_if(namespaced, Severity::Warning);
    }
    for subject in node.list("subjects") {
        match (subject.word("kind"), subject.word("name")) {
            ("User" | "Group", name) if PUBLIC.contains(&name) => {
                let needs_login = matches!(name, "system:authenticated" | "system:serviceaccounts");
                let flaw =
                    flaws.add(&EVERYONE, binding, subject, "name", format!("it grants `{role}` to `{name}`"));
                flaw.lower_if(
                    needs_login && !matches!(role, "cluster-admin" | "admin" | "edit"),
                    Severity::Warning,
                );
            }
            ("ServiceAccount", "default") => {
                let message = format!("it grants `{role}` to the ServiceAccount `default`");
                flaws.add(&DEFAULT_ACCOUNT, binding, subject, "name", message);
            }
            _ => {}
        }
    }
}
