//! `--since`: which of today's findings an earlier commit had too.

use foldhash::{HashMap, HashSet};
use lockgate_findings::{Fingerprint, Observation};

use super::pass::Pass;
use crate::cache::Cache;
use crate::tree::Tree;

/// The findings of `now` that `baseline` had in the same file, or in a file that is gone since.
pub(super) fn known(
    pass: &Pass,
    baseline: &Tree,
    cache: &Cache,
    tree: &Tree,
    now: &[Observation],
) -> HashSet<Fingerprint> {
    let paths: HashSet<&str> = now.iter().map(|seen| seen.file_path.as_str()).collect();
    let is_gone = |path: &str| tree.find(path).is_none();
    let before =
        pass.run(baseline, cache, cache.load(), &|path| paths.contains(path) || is_gone(path)).observations;

    let same_file: HashSet<Fingerprint> = before.iter().map(|seen| seen.fingerprint).collect();
    let mut moved: HashMap<Fingerprint, usize> = HashMap::default();
    for seen in
        before.iter().filter(|seen| baseline.find(&seen.file_path).is_some() && is_gone(&seen.file_path))
    {
        *moved.entry(seen.content).or_default() += 1;
    }
    // Each finding of a removed file excuses one finding in an added file.
    let mut was_moved = |seen: &Observation| {
        let left = moved
            .get_mut(&seen.content)
            .filter(|left| **left > 0 && baseline.find(&seen.file_path).is_none());
        left.map(|left| *left -= 1).is_some()
    };
    now.iter()
        .filter(|seen| same_file.contains(&seen.fingerprint) || was_moved(seen))
        .map(|seen| seen.fingerprint)
        .collect()
}
