use lockgate_common::text::is_invisible;
use lockgate_findings::{Hit, Rule, Severity};

use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{Kinds, split};
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "filename_quality",
    severity: Severity::Info,
    title: "Awkward file name",
    advice: "Rename the file with `git mv`, and update whatever refers to it.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "File names",
        &["git-hygiene", "quality"],
        "No file name holds a space, or a control, bidirectional or zero-width character.",
    ),
    skips: Kinds::FIXTURE.with(Kinds::FOREIGN),
    whole_repo: Some(check),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    for file in repo.files() {
        let name = split(&file.path).1;
        if name.bytes().all(|byte| byte.is_ascii_graphic()) {
            continue;
        }
        let message = match name.chars().find(|&c| is_invisible(c)) {
            Some(c) => format!("its name holds the invisible character U+{:04X}", u32::from(c)),
            None if name.contains(char::is_whitespace) => "its name holds a space".to_owned(),
            None => continue,
        };
        report.push(Hit::new(&RULE, "", message).in_file(&file.path));
    }
}
