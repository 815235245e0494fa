//! API versions and kinds that the target release does not serve.

use lockgate_findings::Severity;

use super::types::UNKNOWN_API;
use crate::Version;
use crate::build::Build;
use crate::fields::misspelt;
use crate::flaw::{Flaws, rules};
use crate::object::Object;
use crate::schema::{Schema, built_in_kinds};

rules! {
    REMOVED = "removed_api", Error, "API was removed",
        "Move the object to the API version that the message names. Its fields may differ: `kubectl convert` rewrites them.";
    DEPRECATED = "deprecated_api", Warning, "API will be removed",
        "Move the object to the API version that the message names before you upgrade.";
}

/// An `apiVersion`, the minor release that no longer serves it, and the kinds that went then (none: all the rest).
const REMOVALS: [(&str, u32, &[&str]); 36] = [
    (
        "admissionregistration.k8s.io/v1alpha1",
        32,
        &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"],
    ),
    (
        "admissionregistration.k8s.io/v1beta1",
        22,
        &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
    ),
    (
        "admissionregistration.k8s.io/v1beta1",
        34,
        &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"],
    ),
    ("apiextensions.k8s.io/v1beta1", 22, &[]),
    ("apiregistration.k8s.io/v1beta1", 22, &[]),
    ("apps/v1beta1", 16, &[]),
    ("apps/v1beta2", 16, &[]),
    ("authentication.k8s.io/v1beta1", 22, &["TokenReview"]),
    ("authorization.k8s.io/v1beta1", 22, &[]),
    ("autoscaling/v2beta1", 25, &[]),
    ("autoscaling/v2beta2", 26, &[]),
    ("batch/v1beta1", 25, &[]),
    ("batch/v2alpha1", 21, &[]),
    ("certificates.k8s.io/v1beta1", 22, &["CertificateSigningRequest"]),
    ("coordination.k8s.io/v1beta1", 22, &["Lease"]),
    ("discovery.k8s.io/v1beta1", 25, &[]),
    ("events.k8s.io/v1beta1", 25, &[]),
    ("extensions/v1beta1", 22, &["Ingress"]),
    ("extensions/v1beta1", 16, &[]),
    ("flowcontrol.apiserver.k8s.io/v1beta1", 26, &[]),
    ("flowcontrol.apiserver.k8s.io/v1beta2", 29, &[]),
    ("flowcontrol.apiserver.k8s.io/v1beta3", 32, &[]),
    ("networking.k8s.io/v1beta1", 22, &["Ingress", "IngressClass"]),
    ("networking.k8s.io/v1beta1", 37, &["IPAddress", "ServiceCIDR"]),
    ("node.k8s.io/v1beta1", 25, &[]),
    ("policy/v1beta1", 25, &[]),
    ("rbac.authorization.k8s.io/v1alpha1", 23, &[]),
    ("rbac.authorization.k8s.io/v1beta1", 22, &[]),
    ("resource.k8s.io/v1beta1", 38, &[]),
    (
        "resource.k8s.io/v1beta2",
        39,
        &["DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"],
    ),
    ("scheduling.k8s.io/v1beta1", 22, &["PriorityClass"]),
    ("storage.k8s.io/v1alpha1", 24, &["CSIStorageCapacity", "VolumeAttachment"]),
    ("storage.k8s.io/v1alpha1", 35, &["VolumeAttributesClass"]),
    ("storage.k8s.io/v1beta1", 22, &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"]),
    ("storage.k8s.io/v1beta1", 27, &["CSIStorageCapacity"]),
    ("storage.k8s.io/v1beta1", 37, &["VolumeAttributesClass"]),
];

pub(crate) fn removed<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for object in &build.objects {
        let Some(gone) = removed_in(object) else { continue };
        let instead =
            stable_home(object.kind).map_or("it has no successor".to_owned(), |home| format!("use `{home}`"));
        let (rule, tense) =
            if build.version() >= gone { (&REMOVED, "was") } else { (&DEPRECATED, "will be") };
        let message = format!("`{}` {tense} removed in Kubernetes {gone}; {instead}", object.api_version);
        let is_far_off = gone.0 > build.version().0.saturating_add(3);
        flaws.add(rule, object, object.node, "apiVersion", message).lower_if(is_far_off, Severity::Info);
    }
}

pub(super) fn unknown<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    for object in build.objects.iter().filter(|it| removed_in(it).is_none()) {
        let (api_version, kind) = (object.api_version, object.kind);
        // No CRD's group lacks a dot, and none under k8s.io repeats a built-in kind but `Event`.
        let is_ours = object.is_built_in()
            || !object.group.contains('.')
            || object.group.ends_with(".k8s.io") && kind != "Event";
        if !is_ours || Schema::of_kind(api_version, kind).is_some() {
            continue;
        }
        let mut report = |field, message: String, severity| {
            _ = flaws.add(&UNKNOWN_API, object, object.node, field, message).graded(severity)
        };
        let meant =
            || misspelt(kind, built_in_kinds().map(|(_, kind)| kind)).filter(|_| object.is_built_in());
        if kind.is_empty() {
            report("apiVersion", "`kind` is missing".to_owned(), Severity::Error);
        } else if let Some(home) = stable_home(kind) {
            let given = if api_version.is_empty() {
                "`apiVersion` is missing".to_owned()
            } else {
                format!("`{api_version}` has no {kind}")
            };
            report("apiVersion", format!("{given}; use `{home}`"), Severity::Error);
        } else if let Some(meant) = meant() {
            report("kind", format!("there is no such kind; did you mean `{meant}`?"), Severity::Error);
        } else if matches!(api_version, "v1" | "apps/v1" | "batch/v1") && kind != "Config" {
            // A kubeconfig is a `v1` `Config`, and releases add kinds to the other groups.
            report("kind", format!("`{api_version}` has no such kind"), Severity::Warning);
        }
    }
}

fn removed_in(object: &Object) -> Option<Version> {
    let covers = |kinds: &[&str]| kinds.is_empty() || kinds.contains(&object.kind);
    let removal =
        REMOVALS.iter().find(|(api_version, _, kinds)| *api_version == object.api_version && covers(kinds));
    removal.map(|(_, minor, _)| Version(*minor))
}

/// The newest stable `apiVersion` that serves `kind`.
fn stable_home(kind: &str) -> Option<&'static str> {
    let is_stable = |api_version: &str| !api_version.contains("alpha") && !api_version.contains("beta");
    built_in_kinds().filter(|(home, known)| *known == kind && is_stable(home)).map(|(home, _)| home).max()
}
