//! The work that is too slow for a keystroke, each kind on a thread of its own.

mod checker;
mod renderer;
mod watcher;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use checker::Check;
use crossbeam_channel::{Receiver, Sender, unbounded};
use lockgate_common::{Error, Located};
use lockgate_gates::Drafts;
use lsp_types::Uri;
pub use renderer::{Render, Rendering};
use watcher::Order;

use crate::Host;
use crate::project::ByFile;

/// What the threads tell the server. A path is a project's folder.
pub enum Event {
    /// The files were listed again. `None` if the configuration is broken.
    Listed(PathBuf, Option<Box<Drafts>>),
    Stored(PathBuf, ByFile),
    /// It comes after the `Stored` that holds the check's findings.
    Checked(PathBuf, Checked),
    Rendered(Uri, Rendering),
    Failed(Error),
}

pub struct Checked {
    pub number: u64,
    /// `None` if no change mattered, so that nothing ran.
    pub failures: Option<Vec<Error>>,
}

/// The threads end when this is dropped.
pub struct Background {
    checks: Sender<Check>,
    renders: Sender<Render>,
    orders: Sender<Order>,
}

impl Background {
    pub fn start(host: &Host) -> (Self, Receiver<Event>) {
        let (events, received) = unbounded();
        let orders = spawn(host, &events, watcher::run);
        let to_watcher = orders.clone();
        let checks =
            spawn(host, &events, move |host, checks, events| checker::run(host, checks, events, &to_watcher));
        (Self { checks, renders: spawn(host, &events, renderer::run), orders }, received)
    }

    pub fn check(&self, check: Check) {
        let _ = self.checks.send(check);
    }

    pub fn render(&self, render: Render) {
        let _ = self.renders.send(render);
    }

    /// Reports the findings of these folders, now and whenever they change.
    pub fn watch(&self, projects: Vec<(PathBuf, Located)>) {
        let _ = self.orders.send(Order::Watch(projects));
    }
}

fn spawn<T: Send + 'static>(
    host: &Host,
    events: &Sender<Event>,
    run: impl FnOnce(&Host, &Receiver<T>, &Sender<Event>) + Send + 'static,
) -> Sender<T> {
    let ((sender, jobs), host, events) = (unbounded(), host.clone(), events.clone());
    std::thread::spawn(move || {
        if let Err(error) = crate::on_deep_stack(|| run(&host, &jobs, &events)) {
            let _ = events.send(Event::Failed(error));
        }
    });
    sender
}

/// The next jobs, once none has come for `pause`. A stream that never pauses is cut after ten times that.
fn burst<T>(jobs: &Receiver<T>, pause: Duration) -> Option<Vec<T>> {
    let mut burst = vec![jobs.recv().ok()?];
    let deadline = Instant::now() + 10 * pause;
    burst.extend(std::iter::from_fn(|| jobs.recv_deadline(deadline.min(Instant::now() + pause)).ok()));
    Some(burst)
}
