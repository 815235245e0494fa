//! Runs the gates, lint and audit over the saved files, and so keeps the store up to date.

use std::path::PathBuf;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use lockgate_common::{Error, Located, Result};
use lockgate_gates::{Drafts, Request, Scope};

use super::watcher::Order;
use super::{Checked, Event, burst};
use crate::{Host, guarded, manifests};

const PAUSE: Duration = Duration::from_millis(100);
/// Git does not list it, but what it tracks decides some findings.
const GIT_INDEX: &str = ".git/index";

pub struct Check {
    pub folder: PathBuf,
    pub located: Located,
    pub number: u64,
    /// Paths from the root. `None` if anything may have changed.
    pub changed: Option<Vec<String>>,
}

pub fn run(host: &Host, checks: &Receiver<Check>, events: &Sender<Event>, watcher: &Sender<Order>) {
    while let Some(mut burst) = burst(checks, PAUSE) {
        while !burst.is_empty() {
            let mut check = burst.remove(0);
            for later in burst.extract_if(.., |later| later.folder == check.folder) {
                check.number = later.number;
                check.changed = check.changed.zip(later.changed).map(|(mut all, more)| {
                    all.extend(more);
                    all
                });
            }
            let failures = guarded(|| check.run(host, events)).unwrap_or_else(|error| Some(vec![error]));
            let _ = watcher.send(Order::Announce(check.folder, Checked { number: check.number, failures }));
        }
    }
}

impl Check {
    fn run(&self, host: &Host, events: &Sender<Event>) -> Result<Option<Vec<Error>>> {
        let (home, root) = (&host.home, &self.located.root);
        let scope = Scope::of(root)?;
        // A build writes thousands of ignored files, and a check itself writes to the state folder.
        let is_read = |path: &str| !root.join(path).starts_with(home.path()) && scope.has(path);
        let has_changed = |matters: &dyn Fn(&str) -> bool| {
            self.changed.as_ref().is_none_or(|changed| changed.iter().any(|path| matters(path)))
        };
        let is_setting =
            |path: &str| [".lockgate.json", ".l0git.json", "/.active"].iter().any(|it| path.ends_with(it));
        if !has_changed(&|path| path == GIT_INDEX || is_setting(path) || is_read(path)) {
            return Ok(None);
        }
        let announce = |drafts| _ = events.send(Event::Listed(self.folder.clone(), drafts));
        let config = (host.config)(root).inspect_err(|_| announce(None))?;
        let request =
            Request { target: &self.located, gates: &[], staged: false, since: None, progress: &|_, _| {} };
        lockgate_gates::check(home, &config, &request)?;
        announce(Some(Box::new(Drafts::listed(home, (host.config)(root)?, root)?)));

        let mut failures = Vec::new();
        if has_changed(&|path| is_setting(path) || manifests::may_read(path) && is_read(path)) {
            let examine = |gate| manifests::examine(home, &config, &self.located, gate).err();
            failures.extend(manifests::GATES.into_iter().filter_map(examine));
        }
        // Unlike a path that is given to `lint`, a folder that is opened need not hold any.
        failures.retain(|error| !error.message.starts_with("there are no Kubernetes objects"));
        failures.dedup();
        Ok(Some(failures))
    }
}
