//! What a render left out: a finding if the files are at fault, and otherwise a note that it was skipped.

use lockgate_common::Error;
use lockgate_findings::Source;
use lockgate_project::{Gap, GapKind, Rendered};

use crate::Gate;
use crate::files::{File, Files};
use crate::flaw::rules;
use crate::lint::duplicates::DUPLICATE;
use crate::notes::Notes;

rules! {
    SYNTAX = "invalid_yaml", Error, "Manifest is not valid YAML",
        "Mend that line, or the indentation or quotes just above it.";
    RENDER = "render_failed", Error, "Kustomization or chart does not render",
        "Mend what the message names. `lockgate build` on the same path shows when it renders.";
}

/// How helm says that a chart is sound, but needs something of its user.
const NEEDS_VALUES: [&str; 3] =
    ["execution error at", "values don't meet the specifications", "nil pointer evaluating"];
const NEEDS_DEPENDENCIES: &str = "missing in charts/ directory";
/// How kustomize says that it has no object for a patch or a replacement.
const NEEDS_OBJECTS: [&str; 4] =
    ["no matches for", "no resource matches", "nothing selected by", "does not exist; cannot merge"];

/// `may_lack_input` if it is meant to be given values or objects, and was given none.
pub(crate) fn explain(gate: Gate, files: Files, rendered: &Rendered, may_lack_input: bool) -> Notes {
    let mut notes = Notes { is_incomplete: rendered.failed, ..Notes::default() };
    notes.doubts.unrendered = rendered.failed;
    if !rendered.failed {
        notes.read = rendered.inputs.iter().map(|path| files.name(path)).collect();
    }
    for gap in &rendered.gaps {
        let says = |words: &[&str]| {
            gap.error.cause.as_ref().is_some_and(|cause| words.iter().any(|it| cause.contains(it)))
        };
        let excuse = match gap.kind {
            GapKind::Broken if says(&[NEEDS_DEPENDENCIES]) => gap.error.clone(),
            GapKind::Broken if may_lack_input && says(&NEEDS_VALUES) => {
                gap.error.clone().hint("give it values with --values")
            }
            GapKind::Broken if may_lack_input && says(&NEEDS_OBJECTS) => {
                gap.error.clone().hint("examine the kustomization that uses it")
            }
            GapKind::Broken => {
                report(gap, files, gate == Gate::Lint && says(&["already registered id"]), &mut notes);
                continue;
            }
            // Its keys are all there, and no rule reads a Secret's values.
            GapKind::Encrypted if !rendered.failed => continue,
            GapKind::Remote | GapKind::Plugin => Error {
                hint: Some("to examine it, give the artifacts.yaml of `lockgate build` as the path".into()),
                ..gap.error.clone()
            },
            _ => gap.error.clone(),
        };
        notes.skip(&gap.file, sentence(&excuse));
        if rendered.failed {
            let mut gap = gap.clone();
            (notes.is_unequipped, gap.error) = (gap.kind == GapKind::Unavailable, excuse);
            notes.obstacle = Some(gap.into());
        }
    }
    notes
}

fn report(gap: &Gap, files: Files, is_duplicate: bool, notes: &mut Notes) {
    let file = files.read(&gap.file).unwrap_or_else(|| File::unread(&gap.file));
    let line = Source::new(&file.path, &file.text).offset_of(gap.line, 1);
    let start = file.text.len() - file.text[line..].trim_start_matches([' ', '\t']).len();
    let rule = if gap.error.message == "not valid YAML" {
        notes.read.remove(&file.path);
        &SYNTAX
    } else if is_duplicate {
        &DUPLICATE
    } else {
        &RENDER
    };
    (notes.is_incomplete, notes.doubts.unrendered) = (true, true);
    notes.add_at(rule, &file, start, sentence(&gap.error));
}

/// For a render that its program wrote, but that we cannot read.
pub(crate) fn unreadable(path: &str, error: &lockgate_yaml::Error, notes: &mut Notes) {
    (notes.is_incomplete, notes.doubts.unrendered) = (true, true);
    notes.read.clear();
    notes.add_path(&RENDER, path, format!("what it renders is not valid YAML: {}", error.message));
}

fn sentence(error: &Error) -> String {
    error.hint.as_ref().map_or_else(|| error.to_string(), |hint| format!("{error}; {hint}"))
}
