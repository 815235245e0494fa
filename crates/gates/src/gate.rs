//! What a gate is, and what it is given.

use std::cell::OnceCell;
use std::ops::Deref;

use lockgate_findings::{About, Finding, Hit, Remedy, Severity, Skipped, Source};
use serde::Serialize;

use crate::config::Options;
use crate::path::{FilePath, Kinds};
use crate::repo::Repo;
use crate::secrets::{self, Secret};

/// A gate's explanation, check and fix. Write it as `Gate { about: …, ..Gate::BLANK }`.
pub struct Gate {
    pub about: About,
    /// If not, it runs only when it is named, or has the option `enabled`.
    pub on_by_default: bool,
    /// The options that it takes besides those that every gate takes.
    pub options: &'static [&'static str],
    /// The kinds of path in which it reports nothing, unless a `skip_default_*` option says otherwise.
    pub(crate) skips: Kinds,
    pub(crate) each_file: Option<FileCheck>,
    /// Runs after every file has been seen. Its hits name their own files.
    pub(crate) whole_repo: Option<fn(&Repo, &mut Report)>,
    /// The remedy for a hit of `whole_repo`, made for the tree as it is now.
    pub(crate) fix: Option<fn(&Repo, &Hit) -> Remedy>,
    /// The steps of a guided fix, where the rule's advice is not enough.
    pub(crate) steps: Option<fn(&Finding) -> Vec<String>>,
}

impl Gate {
    pub(crate) const BLANK: Self = Self {
        about: About { id: "", title: "", description: "", severity: Severity::Info, tags: &[], rules: &[] },
        on_by_default: true,
        options: &[],
        skips: Kinds::NONE,
        each_file: None,
        whole_repo: None,
        fix: None,
        steps: None,
    };
}

/// Its result is cached, so it must depend on nothing but the file's path and text, and the options.
pub(crate) struct FileCheck {
    pub reads: fn(&FilePath) -> bool,
    pub check: fn(&File, &Options, &mut Report),
    /// It needs only nearby text, so it can take a large file in overlapping windows.
    pub streams: bool,
    /// It calls [`Report::remember`], so it also sees the files that are excluded or not selected: others
    /// may refer to them. Its hits there are dropped.
    pub remembers: bool,
}

impl FileCheck {
    pub const fn new(reads: fn(&FilePath) -> bool, check: fn(&File, &Options, &mut Report)) -> Self {
        Self { reads, check, streams: false, remembers: false }
    }

    pub const fn streaming(self) -> Self {
        Self { streams: true, ..self }
    }

    pub const fn remembering(self) -> Self {
        Self { remembers: true, ..self }
    }
}

/// A text file, decoded and with no byte order mark. Its line ends are as they were saved.
pub(crate) struct File<'a> {
    pub path: &'a FilePath<'a>,
    source: Source<'a>,
    secrets: OnceCell<Vec<Secret>>,
}

impl<'a> File<'a> {
    pub fn new(path: &'a FilePath<'a>, source: Source<'a>) -> Self {
        Self { path, source, secrets: OnceCell::new() }
    }

    /// Searched for once, however many gates ask.
    pub fn secrets(&self) -> &[Secret] {
        self.secrets.get_or_init(|| secrets::find(self.text))
    }
}

impl<'a> Deref for File<'a> {
    type Target = Source<'a>;

    fn deref(&self) -> &Source<'a> {
        &self.source
    }
}

/// Where a check puts what it finds.
#[derive(Default)]
pub(crate) struct Report {
    pub(crate) hits: Vec<Hit>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) facts: Option<Vec<u8>>,
}

impl Report {
    pub fn push(&mut self, hit: Hit) {
        self.hits.push(hit);
    }

    /// Says that the gate could not examine the file or, in `whole_repo`, the repository. What it found
    /// there earlier is then not resolved.
    pub fn skip(&mut self, reason: impl Into<String>) {
        self.skip_file("", reason);
    }

    pub fn skip_file(&mut self, path: &str, reason: impl Into<String>) {
        self.skipped.push(Skipped::new(path, reason));
    }

    /// Keeps facts about this file for `whole_repo`, which gets them from [`Repo::facts`].
    pub fn remember(&mut self, facts: &impl Serialize) {
        self.facts = postcard::to_stdvec(facts).ok();
    }
}
