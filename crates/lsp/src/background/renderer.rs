//! Renders the kustomization, chart or domain of an open file, with the editor's text in its place.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};
use foldhash::HashMap;
use lockgate_common::{Located, Result};
use lockgate_findings::Observation;
use lockgate_manifests::Depth;
use lockgate_project::Bounds;
use lsp_types::Uri;

use super::{Event, burst};
use crate::{Host, guarded, manifests};

const PAUSE: Duration = Duration::from_millis(100);

pub struct Render {
    pub uri: Uri,
    pub file: Located,
    pub text: Arc<str>,
    /// The store has the project's findings, so only the difference from the saved text is wanted.
    pub is_recorded: bool,
}

pub struct Rendering {
    pub text: Arc<str>,
    pub found: Vec<Observation>,
    /// The saved text and its findings, if the difference was wanted.
    pub saved: Option<(String, Vec<Observation>)>,
}

pub fn run(host: &Host, renders: &Receiver<Render>, events: &Sender<Event>) {
    while let Some(burst) = burst(renders, PAUSE) {
        let latest: HashMap<Uri, Render> = burst.into_iter().map(|it| (it.uri.clone(), it)).collect();
        for (uri, render) in latest {
            let outcome = guarded(|| render.run(host));
            let _ =
                events.send(outcome.map_or_else(Event::Failed, |rendering| Event::Rendered(uri, rendering)));
        }
    }
}

impl Render {
    fn run(self, host: &Host) -> Result<Rendering> {
        let Self { file, text, is_recorded, .. } = self;
        let config = (host.config)(&file.root)?;
        let draft = |unsaved| manifests::draft(&host.home, &config, &file, unsaved, Depth::Rendered);
        let saved = Bounds::new(&file.root).read_text(&file.path())?.unwrap_or_default();
        let (found, before) = match (saved == *text, is_recorded) {
            (true, true) => (Vec::new(), Some(Vec::new())),
            (true, false) => (draft(None)?, None),
            (false, _) => (draft(Some(&text))?, is_recorded.then(|| draft(None)).transpose()?),
        };
        Ok(Rendering { text, found, saved: before.map(|before| (saved, before)) })
    }
}
