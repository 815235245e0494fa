//! lok8s's checks of a cluster's own settings.

use jiff::civil::{Date, date};
use lockgate_findings::{Rule, Severity};
use lockgate_yaml::Node;

use super::exposure::PLAINTEXT;
use crate::Version;
use crate::build::Build;
use crate::domain::bootstrap;
use crate::fields::Fields;
use crate::files::{Files, join, name_of};
use crate::flaw::{Flaws, rules};
use crate::notes::{Notes, Sheet};

rules! {
    ENCRYPTION = "encryption_at_rest", Error, "Secrets are stored in clear",
        "Turn on `spec.features.encryptionProviders.enable`, or make `aescbc`, `secretbox` or `kms` the first provider for `secrets`.";
    CILIUM = "cilium_policy_enforcement", Error, "Network policies are not enforced",
        "Set `policyAuditMode: false` and a `policyEnforcementMode` other than `never` in Cilium's values.";
    VERSION = "k8s_version_support", Error, "Kubernetes release is out of support",
        "Upgrade to a release that still gets security fixes.";
}

/// The last day of upstream support. Earlier releases ended before the first of these.
const SUPPORT_ENDS: [(Version, Date); 5] = [
    (Version(33), date(2026, 6, 28)),
    (Version(34), date(2026, 10, 27)),
    (Version(35), date(2027, 2, 28)),
    (Version(36), date(2027, 6, 28)),
    (Version(37), date(2027, 10, 28)),
];

/// A cluster's spec, and where its addons are.
pub(crate) struct Cluster<'r> {
    pub spec: Sheet<'r>,
    pub files: Files<'r>,
    pub addons: Vec<bootstrap::Addon<'r>>,
}

impl Cluster<'_> {
    pub fn check(&self, notes: &mut Notes) {
        self.version(jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date(), notes);
        self.cilium(notes);
        let issuer = self.spec.top.word("spec.oidc.issuer");
        if !issuer.is_empty() && !issuer.starts_with("https://") {
            let message =
                "`oidc.issuer` is not HTTPS, so the API server would trust keys that it fetched in clear";
            notes.add(&PLAINTEXT, self.spec, self.spec.top, "spec.oidc.issuer", message).severity =
                Severity::Error;
        }
    }

    /// For a domain whose cluster is not known.
    pub fn doubt_all(folder: &str, notes: &mut Notes) {
        notes.doubts.rules.extend(RULES.iter().map(|rule| rule.id));
        notes.skip(folder, "the cluster's settings were not examined: there is no readable spec of it");
    }

    fn is_disposable(&self) -> bool {
        matches!(self.spec.kind().as_str(), "lo" | "local")
    }

    fn doubt(&self, rule: &'static Rule, reason: &str, notes: &mut Notes) {
        notes.doubts.rules.push(rule.id);
        notes.skip(&self.spec.file.path, format!("{} was not examined: {reason}", rule.id));
    }

    fn version(&self, today: Date, notes: &mut Notes) {
        let path = "spec.kubernetes.version";
        // A `Local` cluster runs the toolchain's release.
        if self.spec.kind() == "local" || self.is_disposable() && !self.spec.top.has(path) {
            return;
        }
        let Ok(version) = self.spec.top.word(path).parse::<Version>() else {
            return self.doubt(&VERSION, "`spec.kubernetes.version` names no release", notes);
        };
        let (severity, message) = match SUPPORT_ENDS.iter().find(|(release, _)| *release == version) {
            Some((_, end)) if today <= *end => return,
            None if version > Version::NEWEST => (
                Severity::Info,
                format!("Kubernetes {version} is newer than any release that Lockgate knows"),
            ),
            _ => {
                let severity = if self.is_disposable() { Severity::Warning } else { Severity::Error };
                (severity, format!("Kubernetes {version} is past its end of life and gets no security fixes"))
            }
        };
        notes.add(&VERSION, self.spec, self.spec.top, path, message).severity = severity;
    }

    fn cilium(&self, notes: &mut Notes) {
        let Some(addon) = self.addons.iter().find(|addon| name_of(addon.name) == "cilium") else { return };
        let layers = [
            "values".to_owned(),
            format!("values.{}", self.spec.kind()),
            format!("values.{}", self.spec.top.word("spec.provider.name")),
        ];
        let shipped =
            layers.iter().filter_map(|layer| self.files.read(&join(&addon.folder, &format!("{layer}.yaml"))));
        let named: Option<Vec<_>> = addon.value_files().map(|(_, path)| self.files.read(&path)).collect();
        let files: Vec<_> = shipped.chain(named.iter().flatten().cloned()).collect();
        let is_readable =
            named.is_some() && files.iter().all(|file| lockgate_yaml::validate(&file.text).is_ok());
        let documents: Vec<_> = files.iter().filter_map(|file| Some((file, file.document()?))).collect();
        let mut stack: Vec<(Sheet, &Node)> =
            documents.iter().map(|(file, top)| (Sheet { file, top }, top)).collect();
        stack.extend(addon.inline_values().map(|values| (self.spec, values)));

        let last = |key| stack.iter().rfind(|(_, values)| values.has(key));
        if let Some((sheet, values)) = last("policyAuditMode")
            .filter(|(_, it)| it.is_on("policyAuditMode") || it.word("policyAuditMode") == "true")
        {
            notes.add(
                &CILIUM,
                *sheet,
                values,
                "policyAuditMode",
                "Cilium's policyAuditMode only logs what NetworkPolicies would block",
            );
        } else if let Some((sheet, values)) =
            last("policyEnforcementMode").filter(|(_, it)| it.word("policyEnforcementMode") == "never")
        {
            notes.add(
                &CILIUM,
                *sheet,
                values,
                "policyEnforcementMode",
                "Cilium's policyEnforcementMode `never` turns NetworkPolicies off",
            );
        } else if !is_readable || !self.files.is_dir(&addon.folder) && last("policyAuditMode").is_none() {
            self.doubt(&CILIUM, "Cilium's values could not be read", notes);
        }
    }

    /// The spec's switch, or an EncryptionConfiguration in the build, says whether etcd holds Secrets in clear.
    pub fn encryption<'a>(&self, build: &Build<'a>, flaws: &mut Flaws<'a>, notes: &mut Notes) {
        let top = self.spec.top;
        let switch = ["spec.features.encryptionProviders.enable", "spec.encryption.atRest"]
            .into_iter()
            .find(|it| top.switch(it).is_some());
        let is_on = switch.map_or(self.spec.kind() == "kubeone", |switch| top.is_on(switch));
        if self.is_disposable()
            || is_on
            || build.of_kind("EncryptionConfiguration").any(|it| encrypts_secrets(it.node))
        {
            return;
        }
        if let Some(switch) = switch {
            notes.add(&ENCRYPTION, self.spec, top, switch, "encryption at rest is turned off");
        } else if let Some(object) = build.of_kind("EncryptionConfiguration").next() {
            flaws.add(
                &ENCRYPTION,
                object,
                object.node,
                "resources",
                "the first provider for `secrets` does not encrypt them",
            );
        } else {
            self.doubt(
                &ENCRYPTION,
                "the spec has no switch for it, and the build no EncryptionConfiguration",
                notes,
            );
        }
    }
}

/// The API server writes with the first provider of the first group that covers a resource.
fn encrypts_secrets(configuration: &Node) -> bool {
    let group = configuration
        .list("resources")
        .iter()
        .find(|it| it.lists_any("resources", &["secrets", "*.", "*.*"]));
    let writer = group.and_then(|group| group.list("providers").first()?.entries().first());
    writer.is_some_and(|writer| matches!(writer.name(), "aescbc" | "aesgcm" | "secretbox" | "kms" | "kmsv2"))
}
