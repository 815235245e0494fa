use std::io::Cursor;

use foldhash::HashSet;
use lockgate_findings::{About, Finding, Hit, Rule, Severity};
use rayon::prelude::*;

use super::blobs::{self, Blob};
use super::{AFTER_REWRITE, REWRITE_WARNING};
use crate::gate::{File, Report};
use crate::gates::content::secrets::hit;
use crate::path::FilePath;
use crate::repo::Repo;
use crate::secrets::{rules_and, url};
use crate::tree::Git;
use crate::{Gate, read};

const RULES: &[&Rule] = &rules_and(&url::CREDENTIALS);

pub(super) static GATE: Gate = Gate {
    about: About {
        id: "secrets_scan_history",
        title: "Secrets in history",
        description: "No commit that a branch or tag reaches holds a secret. It has the rules of `secrets_scan`, as \
                      warnings, and no cap unless `max_blobs` or `max_blob_size_mb` sets one.",
        severity: Severity::Warning,
        tags: &["security", "history"],
        rules: RULES,
    },
    on_by_default: false,
    options: &["max_blobs", "max_blob_size_mb"],
    whole_repo: Some(check),
    steps: Some(steps),
    ..Gate::BLANK
};

/// Blobs are searched this many at a time, so that repeats of one secret are dropped as they come.
const BATCH: usize = 4096;

fn check(repo: &Repo, report: &mut Report) {
    let Some((git, mut blobs)) = blobs::reachable(repo, report) else { return };
    if let Some(limit) = repo.options.max_blobs.filter(|&limit| limit < blobs.len()) {
        report.skip(format!("`max_blobs` allows only the newest {limit} of {} blobs", blobs.len()));
        blobs.drain(..blobs.len() - limit);
    }
    let (mut reported, mut unread) = (HashSet::default(), HashSet::default());
    for batch in blobs.chunks(BATCH) {
        let results: Vec<_> =
            batch.par_iter().map(|blob| search(git, blob, repo.options.max_blob_bytes)).collect();
        for (blob, result) in batch.iter().zip(results) {
            match result {
                Ok(hits) => report.hits.extend(
                    hits.into_iter().filter(|hit| reported.insert((blob.path.clone(), hit.matched.clone()))),
                ),
                Err(reason) if unread.insert(blob.path.clone()) => {
                    report.skip_file(&blob.path, format!("in history: {reason}"))
                }
                Err(_) => {}
            }
        }
    }
}

fn search(git: &Git, blob: &Blob, max_bytes: Option<u64>) -> Result<Vec<Hit>, String> {
    if max_bytes.is_some_and(|limit| git.size(blob.id).is_ok_and(|size| size > limit)) {
        return Err("larger than `max_blob_size_mb`".to_owned());
    }
    let (path, mut hits) = (FilePath::new(&blob.path), Vec::new());
    read::windows(git.blob(blob.id).map(Cursor::new), |window| {
        let file = File::new(&path, window.source(path.full));
        let found = file.secrets().iter().filter_map(|secret| hit(&file, secret));
        hits.extend(found.filter(|hit| window.owns(hit.site.as_ref())).map(|hit| Hit {
            message: format!("{}, since commit {}", hit.message, blob.commit.to_hex_with_len(12)),
            severity: hit.severity.min(Severity::Warning),
            ..hit.in_file(path.full)
        }));
    })?;
    Ok(hits)
}

fn steps(_: &Finding) -> Vec<String> {
    let steps = [
        "Have the owner revoke the credential. Once that is done, ignoring this finding is a sound way to close it.",
        REWRITE_WARNING,
        "To remove it too, make a private file with `mktemp`, and have the owner write the old value in it, on one line.",
        "Run `git filter-repo --replace-text FILE` in the mirror, and delete that file.",
        AFTER_REWRITE,
    ];
    steps.map(str::to_owned).into()
}
