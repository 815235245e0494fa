//! `.lockgate.json`, or else `.l0git.json`.

mod options;
mod schema;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use lockgate_common::{Error, OrFail, Result, text};
use lockgate_findings::{About, Severity, Skipped};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) use options::Options;

const NAMES: [&str; 2] = [".lockgate.json", ".l0git.json"];
const KEYS: [&str; 5] = ["ignore", "severity", "exclude_paths", "gate_options", "$schema"];
const MAX_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Config {
    /// The file's text, on which cached results depend.
    pub(crate) text: String,
    ignore: Vec<String>,
    severity: BTreeMap<String, Severity>,
    /// For gates with no options of their own. It holds the top-level `exclude_paths`.
    shared: Options,
    by_gate: BTreeMap<String, Options>,
    skipped: Vec<Skipped>,
}

impl Config {
    /// Reads the configuration at `root`. It may name this crate's gates, and `others`.
    pub fn load(root: &Path, others: &[&'static About]) -> Result<Self> {
        let mut present = NAMES.into_iter().filter(|name| root.join(name).symlink_metadata().is_ok());
        let Some(name) = present.next() else { return Ok(Self::default()) };
        let mut config = read(root, name)
            .and_then(|text| Self::parse(text, others))
            .map_err(|error| Error { message: format!("{name}: {}", error.message), ..error })?;
        config.skipped.extend(present.map(|other| Skipped::new(other, format!("{name} is used instead"))));
        Ok(config)
    }

    pub fn ignores(&self, gate_id: &str) -> bool {
        self.ignore.iter().any(|ignored| ignored == gate_id)
    }

    /// Whether `exclude_paths` hides `path` from the gate.
    pub fn excludes(&self, gate_id: &str, path: &str) -> bool {
        self.options(gate_id).excludes(path)
    }

    /// What the configuration keeps every gate from reading.
    pub fn skipped(&self) -> impl Iterator<Item = Skipped> {
        let patterns = self.shared.exclude_paths.iter();
        self.skipped.iter().cloned().chain(patterns.map(|pattern| Skipped::new(pattern, "in exclude_paths")))
    }

    pub(crate) fn options(&self, gate_id: &str) -> &Options {
        self.by_gate.get(gate_id).unwrap_or(&self.shared)
    }

    pub(crate) fn severity(&self, gate_id: &str) -> Option<Severity> {
        self.severity.get(gate_id).copied()
    }

    fn parse(text: String, others: &[&'static About]) -> Result<Self> {
        let gates = nameable(others);
        let gate = |id: &str, key: &str| {
            gates.iter().find(|(about, _)| about.id == id).ok_or_else(|| {
                Error::unknown("gate", id, gates.iter().map(|(about, _)| about.id))
                    .cause(format!("it is named under `{key}`"))
            })
        };
        let top: Option<Map<String, Value>> = jsonc_parser::parse_to_serde_value(&text, &Default::default())
            .map_err(|cause| Error::new("not a valid JSON object").cause(cause).hint("mend that place"))?;
        let top = top.unwrap_or_default();
        if let Some(key) = top.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(Error::unknown("key", key, KEYS));
        }

        let mut config = Self { ignore: field(&top, "ignore")?, text, ..Self::default() };
        for id in &config.ignore {
            gate(id, "ignore")?;
        }
        for (id, name) in field::<BTreeMap<String, String>>(&top, "severity")? {
            gate(&id, "severity")?;
            let unknown = || Error::unknown("severity", &name, Severity::ALL.map(Severity::as_str));
            config.severity.insert(id, Severity::parse(&name).ok_or_else(unknown)?);
        }
        let excluded: Vec<String> = field(&top, "exclude_paths")?;
        config.shared = Options::default().excluding(&excluded)?;
        for (id, given) in field::<BTreeMap<String, Option<Map<String, Value>>>>(&top, "gate_options")? {
            let (about, own_options) = gate(&id, "gate_options")?;
            let options = Options::parse(about, own_options, &given.unwrap_or_default())?;
            config.by_gate.insert(id, options.excluding(&excluded)?);
        }
        Ok(config)
    }
}

/// Each gate that the configuration may name, with its own options.
fn nameable(others: &[&'static About]) -> Vec<(&'static About, &'static [&'static str])> {
    let own = crate::ALL.iter().map(|gate| (&gate.about, gate.options));
    own.chain(others.iter().map(|about| (*about, &[][..]))).collect()
}

fn read(root: &Path, name: &str) -> Result<String> {
    let path = root.join(name).canonicalize().or_fail(|| "cannot be read")?;
    let usable =
        path.starts_with(root) && path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES);
    if !usable {
        return Err(Error::new("cannot be read").hint("make it a file of at most 1 MiB, inside the project"));
    }
    Ok(text::decode(&std::fs::read(path).or_fail(|| "cannot be read")?).into_owned())
}

/// The value of `key`, or the default where it is missing or null.
fn field<T: DeserializeOwned + Default>(object: &Map<String, Value>, key: &str) -> Result<T> {
    let value = object.get(key).map_or(Ok(None), Option::<T>::deserialize);
    value.map(Option::unwrap_or_default).map_err(|cause| {
        Error::new(format!("`{key}` has the wrong type"))
            .cause(cause)
            .hint("see docs/checking.md for an example")
    })
}
