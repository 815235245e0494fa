//! Targets, the domains as a set, and the project's file.

use std::path::{Component, Path};

use lockgate_project::Project;
use lockgate_yaml::Node;

use super::spec::has_cluster;
use crate::fields::Fields;
use crate::files::{Files, folder_of, join, name_of};
use crate::flaw::rules;
use crate::notes::{Notes, Sheet};

rules! {
    BARE_TARGET = "target_without_kustomization", Warning, "Target has no kustomization.yaml",
        "Add a `kustomization.yaml` that lists the target's manifests.";
    UNLABELLED = "target_without_label", Warning, "Manifest has no lok8s.dev label",
        "Label the objects with `lok8s.dev/name` or `lok8s.dev/type`, here or in the target's kustomization.";
    SUBDOMAIN = "cluster_subdomain", Error, "One cluster's domain lies under another's",
        "Make it a target or a route of the outer cluster, or a `Deploy` domain that refers to it.";
    PROJECT_FILE = "invalid_project_file", Error, "lok8s.yaml is wrong",
        "Set `spec.implementation.default` to `go` or `bash`, and `bash.tree` to a path inside the project.";
    PROJECT_KEY = "unknown_project_key", Warning, "Unknown key in lok8s.yaml", "Correct or remove the key.";
}

pub(crate) fn targets(files: Files, spec: Sheet, notes: &mut Notes) {
    // The labels are for lok8s's own tooling.
    let wants_labels = spec.file.path.ends_with(".lok8s.yaml");
    let is_marked = |labels: Option<&Node>| {
        labels.is_some_and(|it| it.entries().iter().any(|it| it.name().starts_with("lok8s.dev/")))
    };
    for target in
        files.list(&join(folder_of(&spec.file.path), "targets")).iter().filter(|it| files.is_dir(it))
    {
        let Some(file) = files.kustomization(target) else {
            notes.add_path(
                &BARE_TARGET,
                target,
                format!("target `{}` has no kustomization.yaml", name_of(target)),
            );
            continue;
        };
        let Some(kustomization) = file.document().filter(|_| wants_labels) else { continue };
        if is_marked(kustomization.field("commonLabels"))
            || kustomization.list("labels").iter().any(|it| is_marked(it.field("pairs")))
        {
            continue;
        }
        for manifest in
            kustomization.list("resources").iter().filter_map(|it| files.read(&join(target, it.word(""))))
        {
            if let Some(first) =
                manifest.document().filter(|first| !is_marked(first.field("metadata.labels")))
            {
                notes.add(
                    &UNLABELLED,
                    Sheet { file: &manifest, top: &first },
                    &first,
                    "metadata.labels",
                    "it has no `lok8s.dev/*` label",
                );
            }
        }
    }
}

pub(crate) fn subdomains(project: &Project, notes: &mut Notes) {
    let mut clusters = project.domains();
    clusters.retain(|domain| has_cluster(project, domain));
    for inner in &clusters {
        let outer = clusters.iter().find(|outer| inner.name.ends_with(&format!(".{}", outer.name)));
        if let Some((outer, spec)) = outer.zip(inner.spec_file.as_ref()) {
            let message = format!("cluster `{}` is a subdomain of cluster `{}`", inner.name, outer.name);
            notes.add_path(&SUBDOMAIN, &project.bounds.name(spec), message);
        }
    }
}

pub(crate) fn project_file(files: Files, root: &str, notes: &mut Notes) {
    let Some(file) = files.read(&join(root, "lok8s.yaml")) else { return };
    let Some(top) = notes.parse(&PROJECT_FILE, &file).filter(|top| top.word("kind") == "Project") else {
        return;
    };
    let (sheet, top) = (Sheet { file: &file, top: &top }, &top);
    if top.has("spec.implementations") {
        notes.add(
            &PROJECT_KEY,
            sheet,
            top,
            "spec.implementations",
            "unknown key `implementations`; did you mean `implementation`?",
        );
    }
    let Some(block) = top.field("spec.implementation") else { return };
    notes.allow_only(&PROJECT_KEY, sheet, block, "", &["default", "bash"]);
    notes.allow_only(&PROJECT_KEY, sheet, block, "bash", &["commands", "tree"]);
    if !block.is_mapping() || !matches!(block.word("default"), "" | "go" | "bash") {
        notes.add(
            &PROJECT_FILE,
            sheet,
            block,
            "default",
            "`spec.implementation.default` must be `go` or `bash`",
        );
    }
    let depth = Path::new(block.word("bash.tree")).components().try_fold(0u32, |depth, step| match step {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        _ => None,
    });
    if depth.is_none() {
        notes.add(
            &PROJECT_FILE,
            sheet,
            block,
            "bash.tree",
            "`spec.implementation.bash.tree` must be a relative path inside the project",
        );
    }
}
