use lockgate_common::{Error, Result, text};
use lockgate_yaml::Node;

use crate::files::{line_at, parse_yaml};

/// What commands need of a domain's spec. `lint` checks the rest.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Spec {
    /// From the repository's root.
    pub file: String,
    /// As written: `Local`, `Lo`, `Existing`, `Deploy` or one of lok8s's cloud kinds.
    pub kind: Option<String>,
    pub name: Option<String>,
    /// The domain whose cluster a `Deploy` spec uses.
    pub cluster_ref: Option<String>,
    /// `spec.kubeconfig`, from the project's root.
    pub kubeconfig: Option<String>,
    /// `spec.context`.
    pub context: Option<String>,
    pub kubernetes_version: Option<String>,
    /// Whether `build` also writes a file per object.
    pub split: bool,
    /// Whether `spec.gitops.provider` is set.
    pub gitops: bool,
    /// `spec.gitops.age`: to whom the Secrets of a split build are encrypted.
    pub recipients: Vec<String>,
}

impl Spec {
    pub(crate) fn parse(file: &str, text: &str) -> Result<Self> {
        let invalid = |node: Option<&Node>, problem: &str, hint: &str| {
            let line = node.map_or(1, |node| line_at(text, node.offset()));
            Error::new(format!("{file}:{line}: {problem}")).hint(hint)
        };
        let documents = parse_yaml(file, text)?;
        let document = match documents.as_slice() {
            [document] if document.is_mapping() => document,
            [_, second, ..] => {
                return Err(invalid(
                    Some(second),
                    "a spec is one YAML document",
                    "move the others to a file of their own",
                ));
            }
            _ => {
                return Err(invalid(
                    None,
                    "this is not a spec",
                    "give it `apiVersion`, `kind` and `metadata.name`",
                ));
            }
        };
        let field = |path: &[&str]| document.at(path).filter(|node| !node.is_null());
        let string = |path: &[&str]| field(path)?.text().filter(|text| !text.is_empty()).map(str::to_owned);
        let artifacts = ["spec", "build", "artifacts"];
        let gitops = string(&["spec", "gitops", "provider"]).is_some();
        let split = match string(&artifacts).map(|mode| mode.to_lowercase()).as_deref() {
            None => gitops,
            Some("split") => true,
            Some("single") => false,
            Some(_) => {
                return Err(invalid(
                    field(&artifacts),
                    "unknown `build.artifacts`",
                    "write `single` or `split`",
                ));
            }
        };
        let mut spec = Self {
            file: file.to_owned(),
            kind: string(&["kind"]),
            name: string(&["metadata", "name"]),
            cluster_ref: None,
            kubeconfig: string(&["spec", "kubeconfig"]),
            context: string(&["spec", "context"]),
            kubernetes_version: string(&["spec", "kubernetes", "version"]),
            split,
            gitops,
            recipients: field(&["spec", "gitops", "age"]).map(comma_separated).unwrap_or_default(),
        };
        // The cluster would otherwise be left to the flags, or to the current context.
        if spec.is("Existing") && spec.context.is_none() && spec.kubeconfig.is_none() {
            for entry in field(&["spec"]).map_or(&[][..], Node::entries) {
                let meant = text::nearest(entry.name(), ["context", "kubeconfig", "kubernetes"]);
                if let Some(meant) = meant.filter(|meant| *meant != "kubernetes" && *meant != entry.name()) {
                    let problem = format!("unknown field `{}`", entry.name());
                    return Err(invalid(Some(&entry.key), &problem, &format!("did you mean `{meant}`?")));
                }
            }
        }
        if spec.is("Deploy") {
            spec.cluster_ref = string(&["spec", "clusterRef", "domain"]);
        }
        Ok(spec)
    }

    /// Whether its kind is `kind`, in any letter case.
    pub fn is(&self, kind: &str) -> bool {
        self.kind.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(kind))
    }
}

/// The words of a list, or of a string with commas.
pub(crate) fn comma_separated(node: &Node) -> Vec<String> {
    let texts = node.items().iter().chain([node]).filter_map(Node::text);
    let words = texts.flat_map(|text| text.split([',', '\n'])).map(str::trim);
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
