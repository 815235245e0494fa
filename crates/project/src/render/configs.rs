//! The entries of `generators`, `transformers` and `validators`. Built-in ones stay; plugins are left out.

use std::path::Path;

use lockgate_common::text;
use lockgate_yaml::Node;
use serde_json::Value;

use super::kustomization::{self, Fields, Role, Source, Walk, is_inline, is_repository, local, respell};
use super::snapshot::{Place, Rewritten, Snapshot, to_yaml, without_credentials};

/// The built-in kinds that read no file.
#[rustfmt::skip]
const PURE: [&str; 12] = [
    "AnnotationsTransformer", "HashTransformer", "IAMPolicyGenerator", "ImageTagTransformer",
    "LabelTransformer", "LegacyOrderTransformer", "NamespaceTransformer", "PrefixSuffixTransformer",
    "PrefixTransformer", "ReplicaCountTransformer", "SortOrderTransformer", "SuffixTransformer",
];

impl Walk<'_, '_> {
    /// `owner` is the folder of the kustomization that the entry ends up configuring.
    pub fn plugin_entry(&mut self, source: &Source, owner: &Path, entry: &str) -> Option<String> {
        let place = source.place(entry);
        if is_inline(entry) {
            // Blank lines in front put the entry's own lines where they are in the file.
            let text = "\n".repeat(place.line) + entry;
            return Some(to_yaml(&self.configs(owner, source.file, &text)?));
        }
        if is_repository(entry) {
            let what = format!("`{}` is a plugin's configuration, and remote", without_credentials(entry));
            return self.snapshot.plugin(place, what, entry.as_bytes());
        }
        let path = self.snapshot.resolve(&source.folder.join(entry), place)?;
        if path.is_dir() {
            self.enter(&path, Some(owner), place)?;
        } else {
            self.require_below(source, &path, place)?;
            let text = text::decode(&self.snapshot.read(&path, place)?.1).into_owned();
            // Even if it is left out, it is no loose manifest.
            self.snapshot.manifests.insert(path.clone());
            let documents = self.configs(owner, &path, &text)?;
            self.snapshot.rewritten.insert(path.clone(), Rewritten { source: text, documents });
        }
        Some(local(source.folder, &path))
    }

    /// A kustomization of configurations may only list them. If it changed them, what we checked would not be what runs.
    pub fn config_folder(&mut self, source: &Source, owner: &Path, fields: &mut Fields) -> Option<()> {
        let harmless = ["apiVersion", "kind", "metadata", "resources", "bases", "namePrefix", "nameSuffix"];
        if let Some(field) = fields.keys().find(|field| !harmless.contains(&field.as_str())) {
            let mut whole = Snapshot::empty(self.snapshot.bounds, false);
            let is_first = fields
                .keys()
                .all(|field| !["generators", "transformers", "validators"].contains(&field.as_str()));
            let is_known = is_first
                && kustomization::gather(&mut whole, source.folder).is_some()
                && whole.gaps.is_empty();
            if !is_known {
                let problem = "a plugin's configuration is computed from more than local files";
                return self.broken(source.place(field), problem, "list the configuration's files directly");
            }
            let what = format!("`{field}` computes a plugin's configuration");
            return self.snapshot.plugin(source.place(field), what, whole.digest().as_bytes());
        }
        for field in ["resources", "bases"] {
            self.each_string(source, fields, field, |walk, entry| walk.plugin_entry(source, owner, entry));
        }
        Some(())
    }

    /// The documents of `text` that may stay, if any.
    fn configs(&mut self, owner: &Path, file: &Path, text: &str) -> Option<Vec<Value>> {
        let documents = match lockgate_yaml::parse(text) {
            Ok(documents) => documents,
            Err(error) => return self.invalid_yaml(file, &error),
        };
        let mut kept = Vec::new();
        for document in documents.iter().filter(|document| !document.is_null()) {
            let source = Source::new(owner, file, text, std::slice::from_ref(document));
            let mut fields = match as_kustomize_reads(document) {
                Value::Object(fields) => fields,
                _ => Fields::new(),
            };
            if self.config(&source, &mut fields, text).is_some() {
                kept.push(fields.into());
            }
        }
        (!kept.is_empty()).then_some(kept)
    }

    fn config(&mut self, source: &Source, fields: &mut Fields, text: &str) -> Option<()> {
        let string = |name| fields.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (version, kind) = (string("apiVersion"), string("kind"));
        if version.is_empty() || kind.is_empty() {
            let place = source.place(if kind.is_empty() { "apiVersion" } else { "kind" });
            return self.broken(
                place,
                "this configures no generator or transformer",
                "give it `apiVersion` and `kind`",
            );
        }
        match if version == "builtin" { kind.as_str() } else { "" } {
            kind if PURE.contains(&kind) => {}
            "PatchTransformer" | "PatchJson6902Transformer" => {
                self.path_in(source, fields, "path", Role::Manifest)?
            }
            "ValueAddTransformer" => self.path_in(source, fields, "targetFilePath", Role::Data)?,
            "ConfigMapGenerator" => self.generator(source, fields, Role::Data)?,
            "SecretGenerator" => self.generator(source, fields, Role::Secret)?,
            "HelmChartInflationGenerator" => self.helm_generator(source, fields)?,
            "PatchStrategicMergeTransformer" => {
                respell(fields, &["paths"]);
                self.each_string(source, fields, "paths", |walk, entry| walk.patch(source, entry));
            }
            "ReplacementTransformer" => {
                respell(fields, &["replacements"]);
                let keep =
                    |walk: &mut Self, item: &mut Fields| walk.path_in(source, item, "path", Role::Manifest);
                self.each_item(source, fields, "replacements", keep);
            }
            _ => return self.plugin(source, source.place(&kind), fields, text),
        }
        Some(())
    }

    fn plugin(&mut self, source: &Source, place: Place, fields: &Fields, text: &str) -> Option<()> {
        let config = Value::from(fields.clone());
        let mut evidence = blake3::hash(text.trim_start().as_bytes()).as_bytes().to_vec();
        // Any word may name a script or a program: an exec function's `path`, a shell generator's `file`.
        for word in strings(&config)
            .into_iter()
            .flat_map(|text| text.split([' ', '\n', '"', '\'', ',', '{', '}', '[', ']']))
        {
            if let Some(digest) =
                crate::trust::digest_of_program(self.snapshot.bounds, &source.folder.join(word))
            {
                evidence.extend(digest.as_bytes());
            }
        }
        let kind = text::shorten(config["kind"].as_str().unwrap_or_default(), 60);
        self.snapshot.plugin(place, format!("`{kind}` is a plugin, and was not run"), &evidence)
    }
}

pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Outside a kustomization file, kustomize takes `yes` and `on` for strings.
pub(super) fn as_kustomize_reads(node: &Node) -> Value {
    match (node.as_bool(), node.text()) {
        (Some(value), Some(text)) if !text.eq_ignore_ascii_case(&value.to_string()) => text.into(),
        _ if node.is_sequence() => node.items().iter().map(as_kustomize_reads).collect(),
        _ if node.is_mapping() => node
            .entries()
            .iter()
            .map(|entry| (entry.name().to_owned(), as_kustomize_reads(&entry.value)))
            .collect(),
        _ => node.to_json(),
    }
}
