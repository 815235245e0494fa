use lockgate_findings::{Hit, Rule, Severity};

use super::untrack::remove_command;
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::path::{Kinds, join};
use crate::repo::Repo;
use crate::tree::IgnoreRules;

const RULE: Rule = Rule {
    id: "large_file_tracked",
    severity: Severity::Warning,
    title: "Large file in git",
    advice: "Keep the file in Git LFS or outside the repository. Every clone downloads every version of it.",
};

pub(super) static GATE: Gate = Gate {
    about: about_one(
        &[&RULE],
        "Large files",
        &["git-hygiene"],
        "No file outside Git LFS is larger than `threshold_mb`, which is 5 by default.",
    ),
    options: &["threshold_mb"],
    skips: Kinds::FIXTURE.with(Kinds::FOREIGN),
    whole_repo: Some(check),
    steps: Some(|finding| {
        let path = lockgate_findings::shell_word(&finding.file_path);
        vec![
            format!(
                "If the project needs it, run `git lfs track --filename -- {path}` and add the file again."
            ),
            format!("If not, add it to .gitignore and run `{}`.", remove_command(&finding.file_path)),
        ]
    }),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    let limit = repo.options.threshold_bytes();
    for file in repo.files() {
        if let Some(size) = repo.tree.size(file).filter(|&size| size > limit && !is_in_lfs(repo, &file.path))
        {
            let message = format!("it has {}, and the limit is {}", mebibytes(size), mebibytes(limit));
            report.push(Hit::new(&RULE, "", message).in_file(&file.path));
        }
    }
}

pub(crate) fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn is_in_lfs(repo: &Repo, path: &str) -> bool {
    let mut folder_ends = std::iter::once(0).chain(path.match_indices('/').map(|(end, _)| end));
    folder_ends.any(|end| {
        let attributes = repo.text(&join(&path[..end], ".gitattributes")).unwrap_or_default();
        let in_lfs =
            attributes.lines().filter(|line| line.split_whitespace().any(|word| word == "filter=lfs"));
        let patterns: Vec<&str> = in_lfs.filter_map(|line| line.split_whitespace().next()).collect();
        IgnoreRules::parse(patterns.join("\n").as_bytes()).ignores(path[end..].trim_start_matches('/'), false)
    })
}
