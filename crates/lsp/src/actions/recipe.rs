//! A deterministic recipe's edits, for the editor to apply. Its commands are shown, and never run.

use foldhash::HashMap;
use lockgate_common::Result;
use lockgate_common::text::printable;
use lockgate_findings::{EditOp, FileEdit, Observation};
use lsp_types::{CodeAction, CreateFile, DocumentChange, Edit, Range, TextEdit, Uri};

use super::{change, command, workspace_edit};
use crate::client::Client;
use crate::document::Document;
use crate::lines::Lines;
use crate::project::Project;
use crate::requests::REMIND;

pub fn action(
    client: &Client,
    project: &mut Project,
    documents: &HashMap<Uri, Document>,
    finding: &Observation,
) -> Result<Option<CodeAction>> {
    let open: HashMap<&String, (&Uri, &Document)> = (documents.iter())
        .filter_map(|(uri, it)| {
            Some((&it.place.as_ref().filter(|it| it.folder == project.folder)?.path, (uri, it)))
        })
        .collect();
    let Some(drafts) = &mut project.drafts else { return Ok(None) };
    let unsaved = open.iter().map(|(&path, (_, document))| (path.clone(), document.text.clone()));
    let recipe = drafts.recipe(unsaved, &finding.gate_id, &finding.file_path, finding.fingerprint)?;
    // No recipe has two edits, and a second could count its lines from the first's result.
    let Some((recipe, [edit])) = recipe.as_ref().map(|recipe| (recipe, &recipe.file_edits[..])) else {
        return Ok(None);
    };
    let (uri, version, text) = match (open.get(&edit.path), project.uri(&edit.path)) {
        (Some(&(uri, document)), _) => (uri.clone(), Some(document.version), document.text.to_string()),
        (None, Some(uri)) => (uri, None, project.saved_text(&edit.path).unwrap_or_default()),
        (None, None) => return Ok(None),
    };
    let mut changes = Vec::new();
    if edit.op == EditOp::Create {
        if !client.creates_files() || version.is_some() {
            return Ok(None);
        }
        changes.push(DocumentChange::CreateFile(CreateFile {
            uri: uri.clone(),
            options: None,
            annotation_id: None,
        }));
    }
    let range = range(edit, &Lines::of(&text));
    changes.push(change(uri, version, Edit::TextEdit(TextEdit { range, new_text: edit.content.clone() })));

    let commands: Vec<&str> = recipe.commands.iter().map(|command| command.run.as_str()).collect();
    let rest = (!commands.is_empty()).then(|| {
        let text = format!("To finish the fix, run this at the project root: {}", commands.join(" && "));
        command("Show what is left to run", REMIND, vec![text.into()])
    });
    Ok(workspace_edit(client, changes).map(|changes| CodeAction {
        title: printable(&title(edit)).into_owned(),
        is_preferred: Some(true),
        edit: Some(changes),
        command: rest,
        ..CodeAction::default()
    }))
}

fn range(edit: &FileEdit, lines: &Lines) -> Range {
    let start_of = |line| lines.offset(line, 1);
    let line = edit.line.unwrap_or(1);
    let offsets = match edit.op {
        EditOp::Create | EditOp::Append => [lines.text.len(); 2],
        EditOp::InsertBeforeLine => [start_of(line); 2],
        EditOp::ReplaceLine => [start_of(line), start_of(line + 1)],
    };
    let [start, end] = offsets.map(|offset| lines.position(offset));
    Range { start, end }
}

fn title(FileEdit { path, op, content, .. }: &FileEdit) -> String {
    let content = content.trim();
    match op {
        EditOp::Create => format!("Create {path}"),
        EditOp::Append => format!("Add `{content}` to {path}"),
        EditOp::InsertBeforeLine => format!("Insert `{content}`"),
        EditOp::ReplaceLine => format!("Replace the line with `{content}`"),
    }
}
