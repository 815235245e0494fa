use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use lockgate_common::{Error, OrFail, Result};
use lockgate_findings::About;
use serde_json::{Map, Value};

use super::field;
use crate::path::Kinds;

pub(super) const SHARED: [&str; 3] = ["enabled", "exclude_paths", "disabled_rules"];
pub(super) const SKIP_SWITCHES: [(&str, Kinds); 7] = [
    ("skip_default_fixture_paths", Kinds::FIXTURE),
    ("skip_default_data_files", Kinds::DATA_FILE),
    ("skip_default_backup_paths", Kinds::BACKUP),
    ("skip_default_generated_files", Kinds::GENERATED_FILE),
    ("skip_default_data_dirs", Kinds::DATA_DIR),
    ("skip_default_dependency_paths", Kinds::DEPENDENCY),
    ("skip_default_generated_dirs", Kinds::GENERATED_DIR),
];
const MIB: f64 = 1024.0 * 1024.0;

/// One gate's entry in `gate_options`. Which fields a gate may be given is in [`crate::Gate::options`].
#[derive(Default)]
pub(crate) struct Options {
    pub enabled: Option<bool>,
    pub disabled_rules: Vec<String>,
    pub enabled_rules: Vec<String>,
    pub disabled_patterns: Vec<String>,
    pub additional_orchestrator_images: Vec<String>,
    pub suggest_when_missing: bool,
    pub report_loopback: bool,
    pub report_unspecified: bool,
    pub max_blobs: Option<usize>,
    pub max_blob_bytes: Option<u64>,
    threshold_bytes: Option<u64>,
    pub(super) exclude_paths: Vec<String>,
    excluded: GlobSet,
    skip_switches: Vec<(Kinds, bool)>,
}

impl Options {
    pub(super) fn parse(about: &About, own: &[&str], given: &Map<String, Value>) -> Result<Self> {
        let in_gate = |error: Error| error.cause(format!("it is named under `gate_options.{}`", about.id));
        let known = || own.iter().copied().chain(SHARED).chain(SKIP_SWITCHES.map(|(key, _)| key));
        if let Some(key) = given.keys().find(|key| !known().any(|known| known == *key)) {
            return Err(in_gate(Error::unknown("option", key, known())));
        }
        let mut options = Self {
            enabled: field(given, "enabled")?,
            disabled_rules: field(given, "disabled_rules")?,
            enabled_rules: field(given, "enabled_rules")?,
            disabled_patterns: field(given, "disabled_patterns")?,
            additional_orchestrator_images: field(given, "additional_orchestrator_images")?,
            suggest_when_missing: field(given, "suggest_when_missing")?,
            report_loopback: field(given, "report_loopback")?,
            report_unspecified: field(given, "report_unspecified")?,
            max_blobs: Some(field(given, "max_blobs")?).filter(|&count| count > 0),
            max_blob_bytes: mebibytes(given, "max_blob_size_mb")?,
            threshold_bytes: mebibytes(given, "threshold_mb")?,
            exclude_paths: field(given, "exclude_paths")?,
            ..Self::default()
        };
        for (key, kinds) in SKIP_SWITCHES {
            options.skip_switches.extend(field::<Option<bool>>(given, key)?.map(|on| (kinds, on)));
        }
        let mut rules = options.disabled_rules.iter().chain(&options.enabled_rules);
        if let Some(rule) = rules.find(|rule| about.rule(rule).is_none()) {
            return Err(in_gate(Error::unknown("rule", rule, about.rules.iter().map(|rule| rule.id))));
        }
        let patterns = crate::gates::patterns_of(about);
        for pattern in &mut options.disabled_patterns {
            let bare = pattern.trim_matches('/');
            let known = patterns.iter().find(|known| known.eq_ignore_ascii_case(bare));
            let unknown = || in_gate(Error::unknown("pattern", bare, patterns.iter().copied()));
            *pattern = known.ok_or_else(unknown)?.to_string();
        }
        Ok(options)
    }

    /// Adds `patterns` to its own `exclude_paths`, and compiles them all.
    pub(super) fn excluding(mut self, patterns: &[String]) -> Result<Self> {
        self.exclude_paths.extend_from_slice(patterns);
        let mut set = GlobSetBuilder::new();
        for pattern in &self.exclude_paths {
            let bare = pattern.trim_start_matches("./").trim_matches('/');
            let may_be_folder = pattern.ends_with('/') || !crate::path::split(bare).1.contains('*');
            for glob in std::iter::once(bare.to_owned()).chain(may_be_folder.then(|| format!("{bare}/**"))) {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build().map_err(|cause| {
                    Error::new(format!("`{pattern}` in `exclude_paths` is not a valid pattern"))
                        .cause(cause.kind())
                        .hint("put a backslash before a `[` or `{` that is part of a name")
                })?);
            }
        }
        self.excluded = set.build().or_fail(|| "`exclude_paths` is too large")?;
        Ok(self)
    }

    pub fn excludes(&self, path: &str) -> bool {
        !self.excluded.is_empty() && !path.is_empty() && self.excluded.is_match(path)
    }

    /// The kinds of path to pass over, given the gate's own choice.
    pub fn skips(&self, default: Kinds) -> Kinds {
        let switch = |skips: Kinds, &(kinds, on): &(Kinds, bool)| {
            if on { skips | kinds } else { skips.without(kinds) }
        };
        self.skip_switches.iter().fold(default, switch)
    }

    pub fn threshold_bytes(&self) -> u64 {
        self.threshold_bytes.unwrap_or(5 << 20)
    }
}

/// Zero stands for the default, as it does in `.l0git.json`.
fn mebibytes(given: &Map<String, Value>, key: &str) -> Result<Option<u64>> {
    let size: f64 = field(given, key)?;
    if size < 0.0 {
        return Err(Error::new(format!("`{key}` is negative")).hint("give a size in MiB, such as 5"));
    }
    Ok((size > 0.0).then_some((size * MIB) as u64))
}
