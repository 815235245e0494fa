use lockgate_findings::{Finding, Hit, Rule, Severity};
use rayon::prelude::*;

use super::{AFTER_REWRITE, REWRITE_WARNING, blobs};
use crate::Gate;
use crate::gate::Report;
use crate::gates::about_one;
use crate::gates::hygiene::mebibytes;
use crate::path::Kinds;
use crate::repo::Repo;

const RULE: Rule = Rule {
    id: "large_blob",
    severity: Severity::Warning,
    title: "Large file in history",
    advice: "Remove the blob from the history if clones are too slow. Otherwise ignore this finding.",
};

pub(super) static GATE: Gate = Gate {
    about: lockgate_findings::About {
        id: "large_blob_in_history",
        ..about_one(
            &[&RULE],
            "Large files in history",
            &["git-hygiene", "history"],
            "No commit that a branch or tag reaches holds a file larger than `threshold_mb`, which is 5 by default.",
        )
    },
    on_by_default: false,
    options: &["threshold_mb"],
    skips: Kinds::FIXTURE,
    whole_repo: Some(check),
    steps: Some(steps),
    ..Gate::BLANK
};

fn check(repo: &Repo, report: &mut Report) {
    let Some((git, blobs)) = blobs::reachable(repo, report) else { return };
    report.hits.par_extend(blobs.par_iter().filter_map(|blob| {
        let size = git.size(blob.id).ok().filter(|&size| size > repo.options.threshold_bytes())?;
        let message = format!(
            "blob {} has {}, since commit {}",
            blob.id,
            mebibytes(size),
            blob.commit.to_hex_with_len(12)
        );
        Some(Hit::new(&RULE, blob.id.to_string(), message).in_file(&*blob.path))
    }));
}

fn steps(_: &Finding) -> Vec<String> {
    let steps = [
        "Run `git ls-tree -r HEAD` and look for the blob's id. If it is there, the project still uses the file: \
         move it to Git LFS or remove it first, or stripping the blob will delete it.",
        REWRITE_WARNING,
        "Write the blob's id, from the message, in a file, and run `git filter-repo --strip-blobs-with-ids FILE` in the mirror.",
        AFTER_REWRITE,
    ];
    steps.map(str::to_owned).into()
}
