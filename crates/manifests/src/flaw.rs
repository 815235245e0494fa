//! What a rule reports: a node of an object. Files and lines are worked out afterwards, by `trace`.

use lockgate_findings::{Rule, Severity};
use lockgate_yaml::Node;

use crate::object::Object;

/// Declares a file's rules, and lists them as `RULES`.
macro_rules! rules {
    ($($name:ident = $id:literal, $severity:ident, $title:literal, $advice:literal;)+) => {
        $(pub(crate) static $name: lockgate_findings::Rule = lockgate_findings::Rule {
            id: $id,
            severity: lockgate_findings::Severity::$severity,
            title: $title,
            advice: $advice,
        };)+
        pub(crate) const RULES: &[&lockgate_findings::Rule] = &[$(&$name),+];
    };
}
pub(crate) use rules;

pub(crate) const fn count(lists: &[&[&Rule]]) -> usize {
    match lists {
        [] => 0,
        [first, rest @ ..] => first.len() + count(rest),
    }
}

/// `concat`, for a constant.
pub(crate) const fn joined<const N: usize>(lists: &[&[&'static Rule]]) -> [&'static Rule; N] {
    let (mut all, mut list, mut filled) = ([lists[0][0]; N], 0, 0);
    while list < lists.len() {
        all.split_at_mut(filled).1.split_at_mut(lists[list].len()).0.copy_from_slice(lists[list]);
        (filled, list) = (filled + lists[list].len(), list + 1);
    }
    all
}

pub(crate) struct Flaw<'a> {
    pub rule: &'static Rule,
    pub severity: Severity,
    pub object: usize,
    pub node: &'a Node<'a>,
    /// The field under `node` that is wrong. If it is missing, the flaw lies at `node`.
    pub below: &'a str,
    /// The key is wrong, not the value. A chart may take the two from different files.
    pub in_key: bool,
    /// What follows the object's name in the message. It holds no value that could be a secret.
    pub message: String,
}

impl Flaw<'_> {
    pub fn graded(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    pub fn lower_if(&mut self, doubtful: bool, severity: Severity) -> &mut Self {
        if doubtful { self.graded(severity.min(self.severity)) } else { self }
    }
}

#[derive(Default)]
pub(crate) struct Flaws<'a>(pub Vec<Flaw<'a>>);

impl<'a> Flaws<'a> {
    pub fn add(
        &mut self,
        rule: &'static Rule,
        object: &Object<'a>,
        node: &'a Node<'a>,
        below: &'a str,
        message: impl Into<String>,
    ) -> &mut Flaw<'a> {
        let (severity, object, message) = (rule.severity, object.index, message.into());
        self.0.push_mut(Flaw { rule, severity, object, node, below, in_key: false, message })
    }
}
