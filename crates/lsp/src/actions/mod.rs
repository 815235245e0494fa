//! Code actions: apply a recipe's edits, add an inline directive, ignore a finding.

mod directive;
mod recipe;

use lockgate_common::Result;
use lockgate_findings::{Observation, Status};
use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, Command, DocumentChange, Edit,
    OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextDocumentIdentifier, Uri, WorkspaceEdit,
};
use serde_json::json;

use crate::client::Client;
use crate::document::Place;
use crate::project::{Project, as_seen};
use crate::requests::IGNORE;
use crate::server::Server;

/// Each costs a check, and a selection can cover a whole file.
const MOST_MARKS: usize = 8;

pub fn offer(server: &mut Server, params: &CodeActionParams) -> Result<Vec<CodeAction>> {
    let Server { client, projects, documents, host, .. } = server;
    let uri = &params.text_document.uri;
    let Some(document) = documents.get(uri) else { return Ok(Vec::new()) };
    let Some(Place { folder, path }) = &document.place else { return Ok(Vec::new()) };
    let Some(project) = projects.get_mut(folder) else { return Ok(Vec::new()) };
    let is_wanted = |kind| params.context.only.as_ref().is_none_or(|only| only.contains(&kind));
    let mut offered = Vec::new();

    let here = document.marks.iter().filter(|mark| mark.touches(params.range));
    for mark in here.take(if is_wanted(CodeActionKind::QuickFix) { MOST_MARKS } else { 0 }) {
        let actions = [
            recipe::action(client, project, documents, mark.finding())?,
            directive::action(client, &host.home, project, uri, document, mark.finding())?,
            ignore(project, path, &mark.findings),
        ];
        offered.extend(actions.into_iter().flatten().map(|action| CodeAction {
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(vec![mark.diagnostic()]),
            ..action
        }));
    }
    // A finding about the project has no file to be underlined in.
    if is_wanted(CodeActionKind::Source) {
        let open = project.stored_in("").iter().filter(|finding| finding.status == Status::Open);
        for finding in open.map(as_seen).collect::<Vec<_>>() {
            let action = recipe::action(client, project, documents, &finding)?;
            offered.extend(action.map(|action| CodeAction { kind: Some(CodeActionKind::Source), ..action }));
        }
    }
    Ok(offered)
}

/// Only what is stored can be ignored: nothing of unsaved text is recorded.
fn ignore(project: &Project, path: &str, findings: &[Observation]) -> Option<CodeAction> {
    let stored = project.stored_in(path).iter();
    let meant = stored.filter(|stored| findings.iter().any(|it| it.fingerprint == stored.fingerprint));
    let ids: Vec<_> = meant.map(|stored| json!(stored.id)).collect();
    let title = format!("Ignore this {} finding on this machine", findings[0].rule);
    (!ids.is_empty()).then(|| CodeAction {
        command: Some(command(&title, IGNORE, ids)),
        title,
        ..CodeAction::default()
    })
}

fn command(title: &str, name: &str, arguments: Vec<serde_json::Value>) -> Command {
    Command { title: title.to_owned(), command: name.to_owned(), arguments: Some(arguments), tooltip: None }
}

fn change(uri: Uri, version: Option<i32>, edit: Edit) -> DocumentChange {
    let text_document_identifier = TextDocumentIdentifier { uri };
    let text_document = OptionalVersionedTextDocumentIdentifier { version, text_document_identifier };
    DocumentChange::TextDocumentEdit(TextDocumentEdit { text_document, edits: vec![edit] })
}

/// `changes` in the form that the editor takes, if it takes them at all.
fn workspace_edit(client: &Client, changes: Vec<DocumentChange>) -> Option<WorkspaceEdit> {
    if client.takes_versioned_edits() {
        return Some(WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() });
    }
    let [DocumentChange::TextDocumentEdit(only)] = &changes[..] else { return None };
    let [Edit::TextEdit(edit)] = &only.edits[..] else { return None };
    let uri = only.text_document.text_document_identifier.uri.clone();
    Some(WorkspaceEdit { changes: Some([(uri, vec![edit.clone()])].into()), ..WorkspaceEdit::default() })
}
