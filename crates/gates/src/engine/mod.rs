//! One run: which gates, over which tree, and what that run may resolve.

mod baseline;
mod draft;
mod pass;
#[cfg(test)]
mod tests;

use foldhash::HashSet;
use lockgate_common::{Error, Home, Located, OrFail, Result};
use lockgate_findings::{CheckReport, Fingerprint, Skipped, Store};

use crate::cache::Cache;
use crate::scan::Active;
use crate::tree::Tree;
use crate::{ALL, Config, Gate, Observer, Reader};
pub use draft::{Draft, Drafts};
use pass::Pass;

/// Parsers recurse on nested input, up to their limits.
pub const STACK_BYTES: usize = 16 << 20;

pub struct Request<'a> {
    pub target: &'a Located,
    /// Run only these, even if they are off by default. Empty for all that are on.
    pub gates: &'a [String],
    /// Read the index instead of the working tree.
    pub staged: bool,
    /// Report only what this revision did not have.
    pub since: Option<&'a str>,
    /// Called with the number of files done, and of all.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

pub struct Outcome {
    pub report: CheckReport,
    /// Reads the same tree that was checked.
    pub reader: Reader,
}

/// Runs the gates and records what they find.
pub fn check(home: &Home, config: &Config, request: &Request) -> Result<Outcome> {
    on_every_core(|| run(home, config, request))
}

fn on_every_core<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    threads.or_fail(|| "cannot start threads")?.install(work)
}

fn run(home: &Home, config: &Config, request: &Request) -> Result<Outcome> {
    let Request { target, staged, .. } = *request;
    let chosen = Chosen::new(config, request.gates)?;
    let (project, observer) = (target.project(), Observer::new(home, config)?);
    let cache = |view| Cache::new(home, &project, view, config, &observer.key);
    let pass = Pass { active: &chosen.active, observer: &observer, progress: request.progress };

    let baseline = request.since.map(|revision| Tree::since(&target.root, revision)).transpose()?;
    let own_cache = cache(if staged { "index" } else { "worktree" });
    let (tree, (earlier, store)) = rayon::join(
        || if staged { Tree::staged(&target.root) } else { Tree::working(&target.root) },
        || (own_cache.load(), Store::open(home)),
    );
    let (tree, store) = (tree?, store?);
    let mut seen = pass.run(&tree, &own_cache, earlier, &|path| target.selects(path));
    let old = baseline
        .map(|baseline| baseline::known(&pass, &baseline, &cache("baseline"), &tree, &seen.observations));

    let unmodified =
        tree.git.as_ref().filter(|_| staged).map(|git| git.unmodified(&target.root)).transpose()?;
    let unread = Unread::new(&seen.skipped);
    // The store mirrors the working tree, so the index speaks only for files that are the same in both.
    let looked_at = |gate_id: &str, path: &str, _: &Fingerprint| {
        (chosen.ignored.contains(&gate_id) || chosen.runs(gate_id) && !unread.covers(gate_id, path))
            && target.selects(path)
            && unmodified.as_ref().is_none_or(|unmodified| unmodified(path))
    };
    let mut findings = store.record(&project, seen.observations, looked_at)?;
    findings.retain(|finding| old.as_ref().is_none_or(|old| !old.contains(&finding.fingerprint)));

    seen.skipped.extend(config.skipped());
    let mut report = CheckReport::new(project, findings, seen.skipped);
    report.gates_run = chosen.active.iter().map(|active| active.gate.about.id).collect();
    (report.gates_ignored, report.gates_off) = (chosen.ignored, chosen.off);
    Ok(Outcome { report, reader: Reader::of(tree) })
}

#[derive(Default)]
struct Chosen<'a> {
    active: Vec<Active<'a>>,
    ignored: Vec<&'static str>,
    off: Vec<&'static str>,
}

impl<'a> Chosen<'a> {
    fn new(config: &'a Config, named: &[String]) -> Result<Self> {
        let ids = || ALL.iter().map(|gate| gate.about.id);
        if let Some(unknown) = named.iter().find(|name| !ids().any(|id| id == *name)) {
            return Err(Error::unknown("gate", unknown, ids()));
        }
        let mut chosen = Self::default();
        let is_named = |gate: &Gate| named.is_empty() || named.iter().any(|name| name == gate.about.id);
        for (place, &gate) in (0..).zip(ALL.iter()).filter(|(_, gate)| is_named(gate)) {
            let options = config.options(gate.about.id);
            if config.ignores(gate.about.id) {
                chosen.ignored.push(gate.about.id);
            } else if options.enabled.unwrap_or(gate.on_by_default) || !named.is_empty() {
                chosen.active.push(Active { gate, place, options });
            } else {
                chosen.off.push(gate.about.id);
            }
        }
        Ok(chosen)
    }

    fn runs(&self, gate_id: &str) -> bool {
        self.active.iter().any(|active| active.gate.about.id == gate_id)
    }
}

/// The files and folders that a run could not examine.
struct Unread<'a>(HashSet<(Option<&'a str>, &'a str)>);

impl<'a> Unread<'a> {
    fn new(skipped: &'a [Skipped]) -> Self {
        Self(skipped.iter().map(|skipped| (skipped.gate_id.as_deref(), skipped.path.as_str())).collect())
    }

    fn covers(&self, gate_id: &str, path: &str) -> bool {
        // These judge a file by its name, mode or size, whether or not its text can be read.
        let reads_text = ALL.iter().any(|gate| gate.about.id == gate_id && gate.each_file.is_some());
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let by_all = |path| self.0.contains(&(None, path));
        folders.clone().any(by_all)
            || reads_text && by_all(path)
            || folders.chain(["", path]).any(|path| self.0.contains(&(Some(gate_id), path)))
    }
}
