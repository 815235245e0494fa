//! Turns hits into observations. Every finding passes here, so this is where matched text is dropped.

use foldhash::HashMap;
use lockgate_common::text::{nearest, shorten};
use lockgate_common::{Home, Result};
use lockgate_findings::{About, Fingerprint, FingerprintKey, Hit, Observation, Severity};

use crate::{Config, redact};

const MAX_MESSAGE_CHARS: usize = 500;

pub struct Observer<'a> {
    pub(crate) config: &'a Config,
    pub(crate) key: FingerprintKey,
}

impl<'a> Observer<'a> {
    pub fn new(home: &Home, config: &'a Config) -> Result<Self> {
        Ok(Self { config, key: FingerprintKey::load(home)? })
    }

    /// Applies the configuration and inline directives to one gate's hits, redacts and fingerprints them.
    /// All hits of one file must come in one call, because equal ones are told apart by their order.
    pub fn observe(&self, about: &About, hits: Vec<Hit>) -> Vec<Observation> {
        self.pair(about, hits).map(|(_, observation)| observation).collect()
    }

    /// As [`Self::observe`], with the hit that each observation came from.
    pub fn pair(&self, about: &About, mut hits: Vec<Hit>) -> impl Iterator<Item = (Hit, Observation)> {
        let options = self.config.options(about.id);
        let disabled = |hit: &Hit| options.disabled_rules.iter().any(|rule| rule == hit.rule.id);
        hits.retain(|hit| !disabled(hit) && !options.excludes(&hit.path));
        hits.sort_by_key(|hit| hit.site.as_ref().map(|site| (site.line, site.column)));
        let mut repeats: HashMap<Fingerprint, u32> = HashMap::default();
        hits.into_iter().map(move |hit| {
            let matched = self.key.fingerprint(&[about.id, hit.rule.id, &hit.matched].map(str::as_bytes));
            let in_file = self.key.fingerprint(&[matched.as_bytes(), hit.path.as_bytes()]);
            let repeat = repeats.entry(in_file).and_modify(|count| *count += 1).or_default().to_le_bytes();
            let fingerprint = self.key.fingerprint(&[in_file.as_bytes(), &repeat]);
            let observation = self.describe(about, &hit, fingerprint, matched);
            (hit, observation)
        })
    }

    fn describe(
        &self,
        about: &About,
        hit: &Hit,
        fingerprint: Fingerprint,
        content: Fingerprint,
    ) -> Observation {
        let mut seen = Observation {
            fingerprint,
            content,
            gate_id: about.id.to_owned(),
            rule: hit.rule.id.to_owned(),
            severity: self.config.severity(about.id).unwrap_or(hit.severity),
            title: hit.rule.title.to_owned(),
            message: hit.message.clone(),
            file_path: redact(&hit.path).into_owned(),
            line: hit.site.as_ref().map(|site| site.line),
            column: hit.site.as_ref().map(|site| site.column),
            width: hit.site.as_ref().map_or(0, |site| site.width),
            tags: about.tags.join(","),
            waiver: None,
        };
        apply_directives(about, hit, &mut seen);
        seen.message = clean(&seen.message);
        seen
    }
}

fn apply_directives(about: &About, hit: &Hit, seen: &mut Observation) {
    let beside = hit.site.iter().flat_map(|site| &site.directives);
    let covering = beside.clone().filter(|directive| directive.names(about.id, hit.rule.id));
    match covering.map(|directive| &directive.reason).max() {
        Some(Some(reason)) => seen.waiver = Some(clean(reason)),
        Some(None) => {
            seen.rule = format!("override_{}", hit.rule.id);
            seen.severity = Severity::Warning;
            seen.title = "Inline directive gives no reason".to_owned();
            seen.message = format!("a directive ignores `{}` here, but has no `reason: …`", hit.rule.id);
        }
        None => {
            let mut names =
                beside.flat_map(|directive| &directive.names).filter(|name| about.rule(name).is_none());
            if let Some(meant) = names.find_map(|name| nearest(name, [hit.rule.id, about.id])) {
                seen.message +=
                    &format!(" (the directive beside it does not apply; did you mean `{meant}`?)");
            }
        }
    }
}

fn clean(text: &str) -> String {
    shorten(&redact(text), MAX_MESSAGE_CHARS).into_owned()
}
