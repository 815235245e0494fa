//! An open file, and what holds of its text as the editor has it.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use lockgate_common::{Home, Result};
use lockgate_findings::{Finding, Fingerprint, Observation, Status};
use lockgate_gates::Draft;
use lockgate_manifests::Depth;
use lsp_types::Diagnostic;

use crate::background::Rendering;
use crate::diagnostic::{Mark, marks};
use crate::manifests;
use crate::project::{Project, as_seen};
use crate::revise::{Look, revise};

pub struct Document {
    pub text: Arc<str>,
    pub version: i32,
    /// `None` for a file that no check would read.
    pub place: Option<Place>,
    /// Its text, or something that it depends on, has changed since it was checked.
    pub is_stale: bool,
    pub marks: Vec<Mark>,
    /// What the editor was last told, and for which version.
    pub published: Option<(i32, Vec<Diagnostic>)>,
    /// For a file that lint and audit may read.
    basis: Option<Basis>,
    /// The reasons of the directives that it has had. The store does not say which of its reasons are those.
    waivers: Vec<(Fingerprint, String)>,
}

#[derive(Clone, PartialEq)]
pub struct Place {
    /// The project's.
    pub folder: PathBuf,
    pub path: String,
}

/// The latest text of which lint's and audit's whole verdict is known.
struct Basis {
    text: Arc<str>,
    known: Vec<Observation>,
    /// What a look at the file alone finds in it.
    written: Option<Vec<Observation>>,
}

impl Document {
    pub fn new(text: Arc<str>, version: i32) -> Self {
        let (marks, waivers) = (Vec::new(), Vec::new());
        Self { text, version, place: None, is_stale: true, marks, published: None, basis: None, waivers }
    }

    pub fn place_at(&mut self, place: Option<Place>) {
        if self.place != place {
            (self.place, self.basis) = (place, None);
        }
        self.is_stale = true;
    }

    /// Checks the text, in memory.
    pub fn check(&mut self, home: &Home, project: &mut Project, path: &str) -> Result<()> {
        self.marks.clear();
        let Some(drafts) = &mut project.drafts else { return Ok(()) };
        let Draft { observations: mut found, gates_run } = drafts.check(path, self.text.clone())?;
        let stored = project.stored_in(path);
        let is_of_text =
            |it: &Finding| gates_run.contains(&it.gate_id.as_str()) || manifests::owns(&it.gate_id);
        found.extend(stored.iter().filter(|it| !is_of_text(it)).map(as_seen));
        if manifests::may_read(path) {
            found.extend(self.check_objects(home, project, path)?);
        }

        let waived = found.extract_if(.., |it| it.waiver.is_some());
        for waiver in waived.filter_map(|it| Some((it.fingerprint, it.waiver?))) {
            if !self.waivers.contains(&waiver) {
                self.waivers.push(waiver);
            }
        }
        let ignored: HashMap<Fingerprint, &Option<String>> = stored
            .iter()
            .filter(|it| it.status == Status::Ignored)
            .map(|it| (it.fingerprint, &it.reason))
            .collect();
        found.retain(|it| match ignored.get(&it.fingerprint) {
            // The directive that the store knows of has been taken out.
            Some(Some(reason)) => self.waivers.contains(&(it.fingerprint, reason.clone())),
            ignored => ignored.is_none(),
        });
        self.marks = marks(found, &self.text);
        Ok(())
    }

    fn check_objects(&mut self, home: &Home, project: &Project, path: &str) -> Result<Vec<Observation>> {
        let Some(drafts) = &project.drafts else { return Ok(Vec::new()) };
        let look =
            |text| manifests::draft(home, drafts.config(), &project.file(path), Some(text), Depth::Written);
        let basis = self.basis.get_or_insert_with(|| Basis {
            text: project.saved_text(path).unwrap_or_default().into(),
            known: stored_objects(project, path),
            written: None,
        });
        let before = match &mut basis.written {
            Some(written) => written,
            unknown => unknown.insert(look(&basis.text)?),
        };
        let after = if basis.text == self.text { before.clone() } else { look(&self.text)? };
        let (before, after) =
            (Look { text: &basis.text, found: before }, Look { text: &self.text, found: &after });
        Ok(revise(&basis.known, &before, &after))
    }

    /// Takes in what the render of a version of its text has found.
    pub fn rebase(&mut self, project: &Project, path: &str, rendering: Rendering) {
        let Rendering { text, found, saved } = rendering;
        let known = match saved {
            None => found,
            Some((saved, before)) => revise(
                &stored_objects(project, path),
                &Look { text: &saved, found: &before },
                &Look { text: &text, found: &found },
            ),
        };
        self.basis = Some(Basis { text, known, written: None });
        self.is_stale = true;
    }
}

fn stored_objects(project: &Project, path: &str) -> Vec<Observation> {
    project.stored_in(path).iter().filter(|it| manifests::owns(&it.gate_id)).map(as_seen).collect()
}
