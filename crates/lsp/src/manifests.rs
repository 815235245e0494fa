//! The calls to lint and audit. As in a tool call, they fetch nothing and stay inside the project.

use std::sync::Arc;

use lockgate_common::{Home, Located, Result};
use lockgate_findings::Observation;
use lockgate_gates::Config;
use lockgate_manifests::{Depth, Gate, Request};
use lockgate_project::{Bounds, Renderer, trust};

pub const GATES: [Gate; 2] = [Gate::Lint, Gate::Audit];

pub fn owns(gate_id: &str) -> bool {
    GATES.iter().any(|gate| gate.about().id == gate_id)
}

/// Whether a file or folder of this name can be a part of a render.
pub fn may_read(path: &str) -> bool {
    const EXTENSIONS: [&str; 7] = ["yaml", "yml", "json", "tpl", "env", "properties", "tgz"];
    let extension = std::path::Path::new(path).extension();
    extension.is_none_or(|extension| EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)))
}

/// Runs a gate over the saved files, and records what it finds.
pub fn examine(home: &Home, config: &Config, located: &Located, gate: Gate) -> Result<()> {
    let (toolchain, bounds) = (trust::toolchain(home, located, &[])?, Bounds::new(&located.root));
    let request = Request {
        gate,
        located,
        is_path_given: true,
        domain: None,
        kubernetes: None,
        values: &[],
        renderer: Renderer { home, toolchain: &toolchain, bounds: &bounds },
        progress: &|_, _| {},
    };
    lockgate_manifests::examine(config, &request).map(drop)
}

/// What both gates would find in `file` if it held the text `unsaved`, or else as it is saved.
pub fn draft(
    home: &Home,
    config: &Config,
    file: &Located,
    unsaved: Option<&Arc<str>>,
    depth: Depth,
) -> Result<Vec<Observation>> {
    let (toolchain, mut bounds) = (trust::toolchain(home, file, &[])?, Bounds::new(&file.root));
    if let Some(text) = unsaved {
        bounds = bounds.with_unsaved(file.path(), text.clone());
    }
    lockgate_manifests::draft(config, Renderer { home, toolchain: &toolchain, bounds: &bounds }, file, depth)
}
