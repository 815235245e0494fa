use lockgate_findings::{EditOp, FileEdit, Hit, Recipe, Remedy, Rule, Severity, Source};

use super::line_end;
use crate::Gate;
use crate::dotenv;
use crate::gate::Report;
use crate::gates::about_one;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "env_example_uncommented",
    severity: Severity::Info,
    title: "Setting has no comment",
    advice: "Put a comment above the setting that says what it does and where its value comes from.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Example settings",
        &["documentation"],
        "Each key in the root's `.env.example`, `.sample`, `.template` or `.dist` has a comment beside or above it.",
    ),
    whole_repo: Some(check),
    fix: Some(fix),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    for path in [".env.example", ".env.sample", ".env.template", ".env.dist"] {
        let Some(text) = repo.text(path) else { continue };
        let source = Source::new(path, &text);
        for setting in dotenv::settings(&text).into_iter().filter(|setting| !setting.has_comment) {
            let key = &text[setting.key.clone()];
            report.push(
                Hit::new(&RULE, key, format!("`{key}` has no comment"))
                    .in_file(path)
                    .at(source.site(setting.key)),
            );
        }
    }
}

fn fix(repo: &Repo, hit: &Hit) -> Remedy {
    let bytes = repo.tree.bytes(&hit.path).unwrap_or_default();
    let line = hit.site.as_ref().map(|site| site.line);
    // A line put in front of a byte order mark, or into UTF-16, would damage the file.
    if bytes.contains(&0) || line == Some(1) && bytes.starts_with("\u{feff}".as_bytes()) {
        return Remedy::Steps(vec![
            "Add the comment in an editor, which keeps the file's encoding.".to_owned(),
        ]);
    }
    let words = hit.matched.to_lowercase().replace(['_', '.', '-'], " ");
    let content = format!("# Sets the {}.{}", words.trim(), line_end(&bytes));
    Remedy::Recipe(Recipe {
        file_edits: vec![FileEdit { path: hit.path.clone(), op: EditOp::InsertBeforeLine, content, line }],
        caveats: vec![
            "The comment is made from the key's name. Reword it if you know more.".to_owned(),
            "It moves the lines below it, so ask for this file's next recipe after applying this one."
                .to_owned(),
        ],
        ..Recipe::default()
    })
}
