//! Writes a `lockgate: ignore` comment, where one both works and changes nothing else.

use std::sync::Arc;

use lockgate_common::{Home, Result};
use lockgate_findings::Observation;
use lockgate_manifests::Depth;
use lockgate_yaml::Node;
use lsp_types::{CodeAction, Edit, Range, TextEdit, Uri};
use serde_json::json;

use super::{change, workspace_edit};
use crate::client::Client;
use crate::document::Document;
use crate::lines::Lines;
use crate::manifests;
use crate::project::Project;
use crate::server::parse;

/// An editor that takes snippets selects it, to be typed over.
const REASON: &str = "intended";

/// How a comment opens and closes, by a file's extension or name.
const COMMENTS: [(&str, &str, &str); 7] = [
    (
        "#",
        "",
        "yaml yml toml sh bash zsh py rb pl r tf tfvars hcl nix ps1 conf cfg properties env ex exs mk cmake \
               dockerfile containerfile makefile justfile tiltfile gitignore dockerignore",
    ),
    (
        "//",
        "",
        "js mjs cjs ts mts cts go rs c h cc cpp hpp cs java kt kts scala swift dart php proto groovy \
                gradle jsonc json5 jsonnet cue zig scss less",
    ),
    ("<!--", " -->", "md markdown html htm xml svg"),
    ("/*", " */", "css"),
    ("--", "", "sql lua hs"),
    (";", "", "ini clj el"),
    ("%", "", "tex erl"),
];

pub fn action(
    client: &Client,
    home: &Home,
    project: &mut Project,
    uri: &Uri,
    document: &Document,
    finding: &Observation,
) -> Result<Option<CodeAction>> {
    let Some(insertion) = Insertion::plan(&document.text, finding) else { return Ok(None) };
    let mut text = document.text.to_string();
    text.insert_str(insertion.offset, &insertion.with(REASON));
    if changes_yaml(&finding.file_path, &document.text, &text)
        || !is_waived(home, project, text.into(), finding)?
    {
        return Ok(None);
    }
    let start = Lines::of(&document.text).position(insertion.offset);
    let range = Range { start, end: start };
    let edit = if client.takes_snippets() {
        let value = insertion.with(&format!("${{1:{REASON}}}"));
        Edit::SnippetTextEdit(parse(json!({"range": range, "snippet": {"kind": "snippet", "value": value}}))?)
    } else {
        Edit::TextEdit(TextEdit { range, new_text: insertion.with(REASON) })
    };
    Ok(Some(CodeAction {
        title: format!("Ignore {} here, with a comment", finding.rule),
        edit: workspace_edit(client, vec![change(uri.clone(), Some(document.version), edit)]),
        ..CodeAction::default()
    }))
}

/// A line to insert, without its reason.
struct Insertion {
    offset: usize,
    before: String,
    after: String,
}

impl Insertion {
    fn plan(text: &str, finding: &Observation) -> Option<Self> {
        let (kind, opener, closer) = comment_of(&finding.file_path)?;
        let all: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
        let own = finding.line?.checked_sub(1)? as usize;
        let above = all.get(..own)?;
        let index = match kind {
            "md" | "markdown" => start_of_block(above),
            "dockerfile" | "containerfile" => {
                own - above.iter().rev().take_while(|it| it.ends_with('\\')).count()
            }
            "html" | "htm" | "xml" | "svg" if is_inside_markup(above) => return None,
            "yaml" | "yml" if is_inside_block_scalar(above, all.get(own)?) => return None,
            "html" | "htm" | "xml" | "svg" | "yaml" | "yml" => own,
            _ if is_inside_text(above) => return None,
            _ => own,
        };
        let line = all.get(index)?;
        // These mean something only as a file's first line.
        if index == 0 && ["#!", "<?", "---", "+++", "# syntax"].iter().any(|start| line.starts_with(start)) {
            return None;
        }
        let indent = &line[..line.len() - line.trim_start().len()];
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        (!finding.rule.starts_with("override_")).then(|| Self {
            offset: Lines::of(text).offset(index as u32 + 1, 1),
            before: format!("{indent}{opener} lockgate: ignore {} reason: ", finding.rule),
            after: format!("{closer}{line_end}"),
        })
    }

    fn with(&self, reason: &str) -> String {
        [&self.before, reason, &self.after].concat()
    }
}

/// The kind of file, and how its comments open and close.
fn comment_of(path: &str) -> Option<(&'static str, &'static str, &'static str)> {
    let name = path.rsplit('/').next()?.to_ascii_lowercase();
    let name = name.trim_start_matches('.');
    let named = |wanted: &str| {
        COMMENTS.iter().find_map(|(opener, closer, kinds)| {
            Some((kinds.split_whitespace().find(|kind| *kind == wanted)?, *opener, *closer))
        })
    };
    // As in `Dockerfile.dev` and `.env.example`, but not `go.mod` or `env.json`.
    let by_stem = || named(name.split('.').next()?).filter(|(kind, ..)| ["dockerfile", "env"].contains(kind));
    let extension = name.rsplit('.').next()?;
    named(extension).or_else(|| by_stem().filter(|_| extension != "json"))
}

/// In Markdown, a comment would split a paragraph or a table, and would be shown in a code block.
fn start_of_block(above: &[&str]) -> usize {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
    let fences: Vec<usize> = (0..above.len()).filter(|&index| is_fence(above[index])).collect();
    if fences.len() % 2 == 1 {
        return fences[fences.len() - 1];
    }
    above.iter().rposition(|line| line.trim().is_empty() || is_fence(line)).map_or(0, |index| index + 1)
}

/// Whether the next line may continue a command, a string or a here-document.
fn is_inside_text(above: &[&str]) -> bool {
    let is_open = |quote: &str| above.iter().map(|line| line.matches(quote).count()).sum::<usize>() % 2 == 1;
    let opens_document = |(index, line): (usize, &&str)| {
        let word = line
            .rsplit_once("<<")
            .map_or("", |(_, rest)| rest.trim_start_matches(['-', '~', ' ', '\'', '"']));
        let word = word.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
        word.len() > 2 && !above[index..].iter().any(|later| later.trim() == word)
    };
    above.last().is_some_and(|line| line.ends_with('\\'))
        || ["\"\"\"", "'''", "`"].into_iter().any(is_open)
        || above.iter().enumerate().any(opens_document)
}

/// Whether the next line lies in a tag, or in an element whose content is not markup.
fn is_inside_markup(above: &[&str]) -> bool {
    let text = above.concat().to_ascii_lowercase();
    let is_open = |name: &str| text.rfind(&format!("<{name}")) > text.rfind(&format!("</{name}"));
    text.rfind('<') > text.rfind('>') || ["script", "style", "textarea"].into_iter().any(is_open)
}

/// It goes by indentation, since a chart's template does not parse.
fn is_inside_block_scalar(above: &[&str], line: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut depth = indent(line);
    let mut parents = above.iter().rev().filter(|it| !it.trim().is_empty()).filter(|it| {
        let is_parent = indent(it) < depth;
        depth = depth.min(indent(it));
        is_parent
    });
    parents.any(|parent| parent.trim_end().trim_end_matches(['-', '+']).ends_with(['|', '>']))
}

fn changes_yaml(path: &str, before: &str, after: &str) -> bool {
    let values = |text| Some(lockgate_yaml::parse(text).ok()?.iter().map(Node::to_json).collect::<Vec<_>>());
    matches!(comment_of(path), Some(("yaml" | "yml", ..))) && values(before) != values(after)
}

fn is_waived(home: &Home, project: &mut Project, text: Arc<str>, finding: &Observation) -> Result<bool> {
    let file = project.file(&finding.file_path);
    let Some(drafts) = &mut project.drafts else { return Ok(false) };
    let is_of_objects = manifests::owns(&finding.gate_id);
    let found = match is_of_objects {
        true => manifests::draft(home, drafts.config(), &file, Some(&text), Depth::Written)?,
        false => drafts.check(&file.part, text)?.observations,
    };
    // What only a render finds cannot be tried in time. A directive above its line covers it.
    Ok(found
        .iter()
        .find(|it| it.fingerprint == finding.fingerprint)
        .map_or(is_of_objects, |it| it.waiver.is_some()))
}
