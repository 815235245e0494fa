//! A folder that the editor has open, and what the store holds of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use lockgate_common::{Located, Result, locate};
use lockgate_findings::{Finding, Observation, Severity, Status};
use lockgate_gates::Drafts;
use lockgate_project::Bounds;
use lsp_types::Uri;

use crate::Host;

/// The most findings that are shown in a project's closed files.
const MOST_IN_CLOSED_FILES: usize = 5000;

/// Findings by their file's path.
pub type ByFile = BTreeMap<String, Vec<Finding>>;

pub struct Project {
    /// As the editor spells it, which may be through a link.
    pub folder: PathBuf,
    pub located: Located,
    /// The editor did not name it: it is the repository of a file that was opened.
    pub is_adopted: bool,
    /// `None` while the configuration is broken.
    pub drafts: Option<Drafts>,
    /// Open and ignored findings.
    pub stored: ByFile,
    /// What the editor was last told of closed files.
    pub published: ByFile,
    /// How many checks of the saved files were asked for.
    pub checks_asked: u64,
    /// One of them has ended.
    pub is_checked: bool,
    /// The files whose change the store has yet to learn of, each with the number of its check.
    pub unchecked: HashMap<String, u64>,
    /// What the last check could not do. Each is shown once.
    pub failures: Vec<String>,
}

impl Project {
    pub fn open(host: &Host, folder: &Path) -> Result<Self> {
        let located = locate(Some(folder))?;
        // The first check reports a broken configuration.
        let config = (host.config)(&located.root).ok();
        Ok(Self {
            folder: folder.to_owned(),
            drafts: config.map(|config| Drafts::unlisted(&host.home, config, &located.root)),
            located,
            is_adopted: false,
            stored: ByFile::new(),
            published: ByFile::new(),
            checks_asked: 0,
            is_checked: false,
            unchecked: HashMap::default(),
            failures: Vec::new(),
        })
    }

    /// The path from the root, if `file` lies in the folder.
    pub fn path_of(&self, file: &Path) -> Option<String> {
        let below =
            file.strip_prefix(&self.folder).or_else(|_| file.strip_prefix(self.located.path())).ok()?;
        let names: Option<Vec<&str>> =
            Path::new(&self.located.part).iter().chain(below).map(|it| it.to_str()).collect();
        names.filter(|names| !names.contains(&"..")).map(|names| names.join("/"))
    }

    pub fn uri(&self, path: &str) -> Option<Uri> {
        let in_folder = Path::new(path).strip_prefix(&self.located.part).map(|below| self.folder.join(below));
        Uri::from_file_path(in_folder.unwrap_or_else(|_| self.located.root.join(path))).ok()
    }

    pub fn file(&self, path: &str) -> Located {
        Located { root: self.located.root.clone(), part: path.to_owned() }
    }

    pub fn saved_text(&self, path: &str) -> Option<String> {
        Bounds::new(&self.located.root).read_text(&self.located.root.join(path)).ok().flatten()
    }

    pub fn stored_in(&self, path: &str) -> &[Finding] {
        self.stored.get(path).map_or(&[], Vec::as_slice)
    }

    /// The most severe first.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        Severity::ALL.into_iter().flat_map(|severity| {
            self.stored
                .values()
                .flatten()
                .filter(move |it| it.severity == severity && it.status == Status::Open)
        })
    }

    /// The errors and warnings that belong in an editor's list of problems.
    pub fn problems(&self) -> ByFile {
        let severe = self.open_findings().take_while(|it| it.severity > Severity::Info);
        let mut by_file = ByFile::new();
        for finding in severe.filter(|it| !it.file_path.is_empty()).take(MOST_IN_CLOSED_FILES) {
            by_file.entry(finding.file_path.clone()).or_default().push(finding.clone());
        }
        by_file
    }
}

/// A stored finding, in the form that a check of unsaved text gives.
pub fn as_seen(finding: &Finding) -> Observation {
    // A line of an old commit is not today's.
    let line = finding.line.filter(|_| !finding.tags.iter().any(|tag| tag == "history"));
    Observation {
        fingerprint: finding.fingerprint,
        content: finding.fingerprint,
        gate_id: finding.gate_id.clone(),
        rule: finding.rule.clone(),
        severity: finding.severity,
        title: finding.title.clone(),
        message: finding.message.clone(),
        file_path: finding.file_path.clone(),
        line,
        column: line.and(finding.column),
        width: line.map_or(0, |_| finding.width),
        tags: finding.tags.join(","),
        waiver: None,
    }
}
