//! The gates. Each holds its own explanation, check and fix.

mod content;
mod history;
mod hygiene;
mod lint;
mod presence;

use lockgate_findings::{About, Rule};

use crate::Gate;

const GROUPS: [&[&Gate]; 5] = [presence::GATES, hygiene::GATES, content::GATES, history::GATES, lint::GATES];
const COUNT: usize = GROUPS[0].len() + GROUPS[1].len() + GROUPS[2].len() + GROUPS[3].len() + GROUPS[4].len();

pub static ALL: [&Gate; COUNT] = {
    assert!(COUNT <= crate::cache::GateSet::BITS as usize);
    let mut all = [GROUPS[0][0]; COUNT];
    let (mut place, mut group, mut index) = (0, 0, 0);
    while place < COUNT {
        if index == GROUPS[group].len() {
            (group, index) = (group + 1, 0);
        } else {
            all[place] = GROUPS[group][index];
            (place, index) = (place + 1, index + 1);
        }
    }
    all
};

/// What the option `disabled_patterns` may name for a gate.
pub(crate) fn patterns_of(about: &About) -> Vec<&'static str> {
    if about.id == hygiene::gitignore::COVERAGE.about.id {
        hygiene::gitignore::NEEDS.iter().map(|need| need.pattern).collect()
    } else {
        about.rules.iter().map(|rule| rule.id).collect()
    }
}

/// For a gate with one rule, which gives it its id and severity.
const fn about_one(
    rules: &'static [&'static Rule; 1],
    title: &'static str,
    tags: &'static [&'static str],
    description: &'static str,
) -> About {
    About { id: rules[0].id, title, description, severity: rules[0].severity, tags, rules }
}
