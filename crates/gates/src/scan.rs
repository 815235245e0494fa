//! Runs the gates over one file.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lockgate_findings::{Observation, Skipped};
use serde::{Deserialize, Serialize};

use crate::config::Options;
use crate::gate::{File, FileCheck, Gate, Report};
use crate::observe::Observer;
use crate::path::FilePath;
use crate::read;
use crate::tree::{Content, Entry, MAX_WHOLE_BYTES, Tree};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_HITS: usize = 100_000;

/// A gate that takes part in a run.
pub(crate) struct Active<'a> {
    pub gate: &'static Gate,
    /// In [`crate::ALL`].
    pub place: u8,
    pub options: &'a Options,
}

impl Active<'_> {
    pub fn reports_in(&self, path: &FilePath) -> bool {
        !path.is(self.options.skips(self.gate.skips)) && !self.options.excludes(path.full)
    }

    pub fn remembers(&self, path: &FilePath) -> bool {
        self.gate.each_file.as_ref().is_some_and(|check| check.remembers && (check.reads)(path))
    }
}

/// What the gates made of one file. It holds no matched text.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Scanned {
    pub observations: Vec<Observation>,
    pub skipped: Vec<Skipped>,
    /// By the gate's place.
    pub facts: Vec<(u8, Vec<u8>)>,
    /// It must not be cached: a failure or a finding may pass, or its facts may quote a secret.
    #[serde(skip)]
    pub volatile: bool,
}

impl Scanned {
    pub fn is_empty(&self) -> bool {
        self.observations.is_empty() && self.skipped.is_empty() && self.facts.is_empty()
    }
}

pub(crate) fn scan(
    tree: &Tree,
    entry: &Entry,
    path: &FilePath,
    active: &[Active],
    observer: &Observer,
) -> Scanned {
    let mut scanned = Scanned::default();
    let mut checks: Vec<(&Active, &FileCheck, Report)> = active
        .iter()
        .filter_map(|active| Some((active, active.gate.each_file.as_ref()?, Report::default())))
        .filter(|(active, check, _)| (check.reads)(path) && (check.remembers || active.reports_in(path)))
        .collect();
    if checks.is_empty() {
        return scanned;
    }
    let read = match entry.content {
        Content::Disk { size, .. } if size > MAX_FILE_BYTES => {
            Err(format!("larger than {} GiB", MAX_FILE_BYTES >> 30))
        }
        _ => read::windows(tree.open(entry), |window| {
            let file = File::new(path, window.source(path.full));
            for (active, check, report) in &mut checks {
                run(active, check, &file, window, report);
                scanned.volatile |= report.may_lapse || report.facts.is_some() && !file.secrets().is_empty();
            }
        }),
    };
    if let Err(reason) = read {
        scanned.volatile = reason.starts_with("cannot");
        scanned.skipped.push(Skipped::new(path.full, reason));
    }
    for (active, _, mut report) in checks {
        let about = &active.gate.about;
        scanned.facts.extend(report.facts.map(|facts| (active.place, facts)));
        if active.reports_in(path) {
            report.hits.iter_mut().for_each(|hit| path.full.clone_into(&mut hit.path));
            scanned.observations.extend(observer.observe(about, report.hits));
            let first_reason = report.skipped.into_iter().next().map(|skipped| skipped.reason);
            scanned.skipped.extend(
                first_reason.map(|reason| Skipped::new(path.full, crate::redact(&reason)).by(about.id)),
            );
        }
    }
    scanned
}

fn run(active: &Active, check: &FileCheck, file: &File, window: &read::Window, report: &mut Report) {
    if !window.is_whole_file && !check.streams {
        return report.skip(format!("larger than {} MiB", MAX_WHOLE_BYTES >> 20));
    }
    let earlier = std::mem::take(&mut report.hits);
    if catch_unwind(AssertUnwindSafe(|| (check.check)(file, active.options, report))).is_err() {
        report.skip("the gate failed on it, which is a bug in Lockgate");
    }
    let found = std::mem::replace(&mut report.hits, earlier);
    report.hits.extend(found.into_iter().filter(|hit| window.owns(hit.site.as_ref())));
    if report.hits.len() > MAX_HITS {
        report.hits.truncate(MAX_HITS);
        report.skip(format!("only its first {MAX_HITS} findings are reported"));
    }
}
