//! The line that a finding points at, made safe to show. It is read when it is shown and never stored.

use std::ops::Range;
use std::path::{Path, PathBuf};

use lockgate_common::text::{decode, printable};
use lockgate_findings::{Finding, Source};
use lockgate_yaml::Node;

use crate::secrets::{self, MASK, url};
use crate::tree::{Tree, open_unless_link, read_whole};

/// How many bytes of a long line are shown on either side of the finding's start.
const REACH: usize = 100;

/// Whatever stands under these keys of a kustomization, a patch or a manifest may end up in a Secret.
const SECRET_SOURCES: [&str; 4] = ["literals", "stringData", "valuesInline", "valuesLocal"];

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
    last: Shown,
}

/// A file, and what to hide in it.
#[derive(Default)]
struct Shown {
    path: String,
    is_manifest: bool,
    text: String,
    hidden: Vec<Range<usize>>,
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
        let is_manifest = is_on_manifest(finding);
        if self.last.path != finding.file_path || self.last.is_manifest != is_manifest {
            let text = decode(&self.bytes(&finding.file_path)?).into_owned();
            let mut hidden = secrets::spans_to_hide(&text);
            if is_manifest {
                hidden.extend(secret_sources(&text));
                hidden.sort_by_key(|span| span.start);
            }
            self.last = Shown { path: finding.file_path.clone(), is_manifest, text, hidden };
        }
        let Shown { text, hidden, .. } = &self.last;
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
        // What is hidden across the mark's edge is masked once.
        let before = before.strip_suffix(MASK).filter(|_| marked.starts_with(MASK)).unwrap_or(&before);
        let after = after.strip_prefix(MASK).filter(|_| marked.ends_with(MASK)).unwrap_or(&after);
        let span = before.len()..before.len() + marked.len();
        Some(Excerpt { text: [before, &marked, after].concat(), span })
    }

    fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        if let Some(tree) = &self.tree {
            return tree.bytes(path);
        }
        let file = self.root.join(path).canonicalize().ok().filter(|file| file.starts_with(&self.root))?;
        read_whole(open_unless_link(&file).ok()?)
    }
}

fn is_on_manifest(finding: &Finding) -> bool {
    finding.gate_id.starts_with("k8s_")
}

/// A malformed Secret, or a manifest that does not parse, has values in places that no search knows.
fn may_show_secret_values(finding: &Finding) -> bool {
    is_on_manifest(finding)
        && (finding.message.starts_with("Secret")
            || matches!(&*finding.rule, "invalid_yaml" | "render_failed"))
}

/// The values in `text` that may end up in a Secret, whatever they look like.
fn secret_sources(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    match lockgate_yaml::parse(text) {
        Ok(documents) => documents.iter().for_each(|document| gather_sources(document, false, &mut spans)),
        // A template has no tree to go by.
        Err(_) => {
            let keys = SECRET_SOURCES.iter().flat_map(|key| text.match_indices(key));
            let ends = keys.map(|(start, key)| start + key.len());
            spans.extend(ends.map(|end| end..text[end..].find('\n').map_or(text.len(), |rest| end + rest)));
        }
    }
    spans
}

fn gather_sources(node: &Node, is_source: bool, spans: &mut Vec<Range<usize>>) {
    // A patch or a generator can be written inside a string.
    let holds_source = |text: &str| {
        SECRET_SOURCES.iter().chain(&["path: /data", "\"/data"]).any(|key| text.contains(key))
            || text.contains("Secret") && text.replace("metadata", "").contains("data")
    };
    if node.text().is_some_and(|text| is_source || text.contains(':') && holds_source(text)) {
        spans.push(node.span());
    }
    node.items().iter().for_each(|item| gather_sources(item, is_source, spans));
    let word = |key| node.get(key).and_then(Node::text).unwrap_or_default();
    for entry in node.entries() {
        let starts_source = match entry.name() {
            "data" => word("kind") == "Secret",
            "value" => ["/data", "/stringData"].iter().any(|field| word("path").starts_with(field)),
            key => SECRET_SOURCES.iter().any(|source| source.eq_ignore_ascii_case(key)),
        };
        gather_sources(&entry.value, is_source || starts_source, spans);
    }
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
