use serde::Serialize;

use crate::{Severity, Site};

/// What a gate says about itself. `gates list`, configuration and the reference page all come from it.
#[derive(Debug, Serialize)]
pub struct About {
    pub id: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// That of its typical finding. Each rule has its own.
    pub severity: Severity,
    pub tags: &'static [&'static str],
    #[serde(skip)]
    pub rules: &'static [&'static Rule],
}

impl About {
    pub fn rule(&self, id: &str) -> Option<&'static Rule> {
        self.rules.iter().copied().find(|rule| rule.id == id)
    }
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    /// A few words on what is wrong, such as "Base image has no tag".
    pub title: &'static str,
    /// How to mend it, in a sentence or two. It is the remediation's summary.
    pub advice: &'static str,
}

/// One match of a rule, before configuration and inline directives are applied.
#[derive(Clone)]
pub struct Hit {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// What tells this hit from others of its rule in its file, such as the link or the service's name.
    /// Never a line number. Only its keyed hash is kept, so it may be a secret.
    pub matched: String,
    pub message: String,
    /// From the project root. Empty for the project as a whole.
    pub path: String,
    pub site: Option<Site>,
}

impl Hit {
    pub fn new(rule: &'static Rule, matched: impl Into<String>, message: impl Into<String>) -> Self {
        let (matched, message) = (matched.into(), message.into());
        Self { rule, severity: rule.severity, matched, message, path: String::new(), site: None }
    }

    pub fn at(self, site: Site) -> Self {
        Self { site: Some(site), ..self }
    }

    pub fn in_file(self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self }
    }

    /// Lowers it to `info` where the rule holds but acting on it is a matter of taste.
    pub fn info_if(self, minor: bool) -> Self {
        Self { severity: if minor { Severity::Info } else { self.severity }, ..self }
    }
}
