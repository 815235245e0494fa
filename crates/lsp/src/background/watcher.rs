//! Reads the store whenever anyone has written to it: this server, a shell or an agent.

use std::path::PathBuf;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use lockgate_common::{Located, Result};
use lockgate_findings::{Filter, Sort, Status, Store};

use super::{Checked, Event};
use crate::Host;
use crate::project::ByFile;

const INTERVAL: Duration = Duration::from_millis(200);

pub enum Order {
    Watch(Vec<(PathBuf, Located)>),
    /// Passes on the end of a check, behind its findings.
    Announce(PathBuf, Checked),
}

#[derive(Default)]
struct Watcher {
    projects: Vec<(PathBuf, Located)>,
    store: Option<Store>,
    revision: Option<i64>,
}

pub fn run(host: &Host, orders: &Receiver<Order>, events: &Sender<Event>) {
    let mut watcher = Watcher::default();
    loop {
        let mut checked = None;
        match orders.recv_timeout(INTERVAL) {
            Ok(Order::Watch(projects)) => (watcher.projects, watcher.revision) = (projects, None),
            Ok(Order::Announce(folder, outcome)) => checked = Some(Event::Checked(folder, outcome)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        // A store that cannot be used fails the checks too, and they say why.
        let stored = watcher.poll(host).unwrap_or_default();
        stored.into_iter().chain(checked).for_each(|event| _ = events.send(event));
    }
}

impl Watcher {
    fn poll(&mut self, host: &Host) -> Result<Vec<Event>> {
        if self.projects.is_empty() {
            return Ok(Vec::new());
        }
        // Revisions count for one connection only, and a failure gives the connection up.
        let (store, earlier) = match self.store.take() {
            Some(store) => (store, self.revision),
            None => (Store::open(&host.home)?, None),
        };
        let revision = Some(store.revision()?);
        let changed = self.projects.iter().filter(|_| revision != earlier);
        let events =
            changed.map(|(folder, located)| Ok(Event::Stored(folder.clone(), read(&store, located)?)));
        let events = events.collect::<Result<_>>()?;
        (self.store, self.revision) = (Some(store), revision);
        Ok(events)
    }
}

fn read(store: &Store, located: &Located) -> Result<ByFile> {
    let filter = Filter { project: Some(located.clone()), ..Filter::default() };
    let mut by_file = ByFile::new();
    for finding in store.list(&filter, Sort::File, 0, None)?.findings {
        if finding.status != Status::Resolved {
            by_file.entry(finding.file_path.clone()).or_default().push(finding);
        }
    }
    Ok(by_file)
}
