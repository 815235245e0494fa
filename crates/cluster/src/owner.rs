//! Who deployed an object. The record is on the object itself, so it is written with it or not at all.

use std::path::Path;

use lockgate_project::Bounds;
use lockgate_toolchain::Toolchain;
use serde_json::Value;

use crate::json::Fields;
use crate::object::Id;

/// Followed by the owner's hash. Its value is the domain's name.
const LABEL: &str = "owner.lockgate.dev/";
/// Controllers and people copy labels and annotations. A copy does not name itself here.
const OBJECT: &str = "lockgate.dev/object";
/// A hash of what was applied.
const APPLIED: &str = "lockgate.dev/applied";
const MAX_LABEL_VALUE: usize = 63;

/// A domain, or a path that is deployed without one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    /// The key of its label.
    pub(crate) label: String,
    /// Empty for a path.
    domain: String,
}

impl Owner {
    /// `identity` is any text that no other owner on the cluster has.
    pub fn new(identity: &str, domain: Option<&str>) -> Self {
        let domain: String = domain.unwrap_or_default().chars().take(MAX_LABEL_VALUE).collect();
        Self {
            label: format!("{LABEL}{:.16}", blake3::hash(identity.as_bytes()).to_hex()),
            domain: domain.trim_end_matches(['.', '_', '-']).to_owned(),
        }
    }

    /// The owner of what `path` builds: the same in every clone of its repository, and different in any other.
    pub fn of(toolchain: &Toolchain, bounds: &Bounds, path: &Path, domain: Option<&str>) -> Self {
        let repository =
            origin(toolchain, bounds.root()).unwrap_or_else(|| bounds.root().display().to_string());
        Self::new(&format!("{repository}\n{}", bounds.name(path)), domain)
    }

    /// Another owner for each `name` under which the same path is deployed.
    pub fn instance(&self, name: &str) -> Self {
        Self::new(&format!("{}\n{name}", self.label), Some(&self.domain))
    }

    pub fn owns(&self, live: &Value) -> bool {
        live["metadata"]["labels"].get(&self.label).is_some() && is_deployed(live)
    }

    /// The labels of the other domains that deploy `live`. One of our own name is this domain, moved.
    pub(crate) fn others<'a>(&self, live: &'a Value) -> Vec<(&'a str, &'a str)> {
        let labels =
            live.entries("/metadata/labels").filter(|(key, _)| key.starts_with(LABEL) && **key != self.label);
        let domains = labels.filter_map(|(key, domain)| Some((key.as_str(), domain.as_str()?)));
        domains
            .filter(|(_, domain)| !domain.is_empty() && *domain != self.domain && is_deployed(live))
            .collect()
    }

    pub(crate) fn stamp(&self, object: &mut Value) {
        let (id, hash) = (Id::of(object), blake3::hash(object.to_string().as_bytes()));
        let metadata = &mut object["metadata"];
        metadata["labels"][&self.label] = self.domain.as_str().into();
        metadata["annotations"][OBJECT] = id.to_string().into();
        // Whoever can list a Secret's metadata could test guesses against its hash.
        if id.builtin() != "Secret" {
            metadata["annotations"][APPLIED] = format!("{:.32}", hash.to_hex()).into();
        }
    }
}

/// Whether some owner deployed this very object.
pub(crate) fn is_deployed(live: &Value) -> bool {
    live["metadata"]["annotations"][OBJECT] == Id::of(live).to_string()
}

/// Whether `stamped` is what was last applied to `live`, so that it drops no field.
pub(crate) fn was_applied(stamped: &Value, live: &Value) -> bool {
    let [ours, theirs] = [stamped, live].map(|object| &object["metadata"]["annotations"][APPLIED]);
    ours.is_string() && ours == theirs
}

pub(crate) fn unstamp(object: &mut Value) {
    for path in ["/metadata/labels", "/metadata/annotations"] {
        if let Some(Value::Object(entries)) = object.pointer_mut(path) {
            entries.retain(|key, _| !key.starts_with(LABEL) && key != OBJECT && key != APPLIED);
        }
    }
}

fn origin(toolchain: &Toolchain, root: &Path) -> Option<String> {
    let git = toolchain.find("git").filter(|_| lockgate_common::is_git_root(root))?;
    let mut config = lockgate_toolchain::command(&git.path, &toolchain.search_path());
    config.arg("--git-dir").arg(root.join(".git")).args(["config", "--local", "--get", "remote.origin.url"]);
    let output = config.output().ok().filter(|output| output.status.success())?;
    Some(address(String::from_utf8_lossy(&output.stdout).trim()))
}

/// A remote's host and path, whichever protocol, user and port lead there.
fn address(url: &str) -> String {
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').unwrap_or(("", url)),
    };
    let host = host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_a_repository_gives_one_address() {
        for url in [
            "git@example.com:Shop/app.git",
            "https://ci:pw@example.com/shop/app/",
            "ssh://git@example.com:22/shop/app.git",
        ] {
            assert_eq!(address(url), "example.com/shop/app");
        }
    }
}
