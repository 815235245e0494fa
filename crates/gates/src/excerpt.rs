//! The line that a finding points at, made safe to show. It is read when it is shown and never stored.

use std::ops::Range;
use std::path::{Path, PathBuf};

use lockgate_common::text::{decode, printable};
use lockgate_findings::{Finding, Source};

use crate::secrets::{self, MASK, url};
use crate::tree::{Tree, open_unless_link, read_whole};

/// How many bytes of a long line are shown on either side of the finding's start.
const REACH: usize = 100;

pub struct Excerpt {
    /// With no secret, control character or line end.
    pub text: String,
    /// The bytes of `text` to underline.
    pub span: Range<usize>,
}

/// Reads a project's files for [`Excerpt`]s.
pub struct Reader {
    root: PathBuf,
    tree: Option<Tree>,
    /// The last file's path and text, and what to hide in it.
    last: (String, String, Vec<Range<usize>>),
}

impl Reader {
    pub fn on_disk(root: &Path) -> Self {
        Self { root: root.to_owned(), tree: None, last: Default::default() }
    }

    pub(crate) fn of(tree: Tree) -> Self {
        Self { root: tree.root.clone(), tree: Some(tree), last: Default::default() }
    }

    pub fn excerpt(&mut self, finding: &Finding) -> Option<Excerpt> {
        // A line of an old commit is not today's.
        if finding.tags.iter().any(|tag| tag == "history") || may_show_secret_values(finding) {
            return None;
        }
        let line = finding.line? as usize;
        if self.last.0 != finding.file_path {
            let text = decode(&self.bytes(&finding.file_path)?).into_owned();
            let hidden = secrets::spans_to_hide(&text);
            self.last = (finding.file_path.clone(), text, hidden);
        }
        let (_, text, hidden) = &self.last;
        let (source, column) = (Source::new("", text), finding.column.unwrap_or(1) as usize);
        let [line_start, start, end, line_end] = [1, column, column + finding.width as usize, usize::MAX]
            .map(|column| source.offset_of(line, column));
        let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(REACH)));
        let to = text.floor_char_boundary(line_end.min(start + REACH));
        let before = [if from > line_start { "…" } else { "" }, &masked(text, from..start, hidden)].concat();
        let is_secret = finding.gate_id == "secrets_scan"
            || [url::CREDENTIALS.id, "env_var_secret"].contains(&finding.rule.as_str());
        let (before, marked, after) = if is_secret {
            // Credentials come in pairs, and the other half may have no shape that is known.
            (without_long_words(&before), MASK.to_owned(), if end < line_end { "…" } else { "" }.to_owned())
        } else {
            let after = masked(text, end.min(to)..to, hidden) + if to < line_end { "…" } else { "" };
            (before, masked(text, start..end.min(to), hidden), after)
        };
        let span = before.len()..before.len() + marked.len();
        Some(Excerpt { text: [before, marked, after].concat(), span })
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        if let Some(tree) = &self.tree {
            return tree.bytes(path);
        }
        let file = self.root.join(path).canonicalize().ok().filter(|file| file.starts_with(&self.root))?;
        read_whole(open_unless_link(&file).ok()?)
    }
}

/// A malformed Secret, or a manifest that does not parse, has values in places that no search knows.
fn may_show_secret_values(finding: &Finding) -> bool {
    finding.gate_id.starts_with("k8s_")
        && (finding.message.starts_with("Secret")
            || matches!(&*finding.rule, "invalid_yaml" | "render_failed"))
}

fn masked(text: &str, part: Range<usize>, hidden: &[Range<usize>]) -> String {
    printable(&secrets::mask(text, part, hidden).replace('\t', "    ")).into_owned()
}

fn without_long_words(text: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "+/".contains(c);
    let hide = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        if word.len() >= 16 { [MASK, &piece[word.len()..]].concat() } else { piece.to_owned() }
    };
    text.split_inclusive(|c| !is_word(c)).map(hide).collect()
}
