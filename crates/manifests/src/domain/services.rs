//! lok8s's catalogue of services for Tilt, and each service's own file.

use lockgate_yaml::Node;

use crate::fields::Fields;
use crate::files::{Files, join};
use crate::flaw::rules;
use crate::notes::{Notes, Sheet};

rules! {
    CATALOGUE = "invalid_services", Error, "services.yaml is wrong", "Correct or remove the key that the message names.";
    SERVICE = "invalid_service_file", Error, "A service's lok8s.yaml is wrong",
        "Give it either `build`, or a list of `components` that each have `name` and `build`, and no unknown key.";
    TILTFILE = "tiltfile_drift", Warning, "Tiltfile repeats the catalogue",
        "Let the root Tiltfile only call `lok8s()`, and remove the Tiltfiles of services.";
    UNROUTED = "service_without_label", Warning, "Service's manifests lack its label",
        "Label them with `lok8s.dev/name`. Tilt drops what no service claims.";
}

pub(super) fn check(files: Files, root: &str, notes: &mut Notes) {
    let read = |name| files.read(&join(root, name));
    let Some(file) = read("services.yaml").or_else(|| read("services.base.yaml")) else { return };
    if lockgate_yaml::parse(&file.text).is_ok_and(|documents| documents.iter().all(Node::is_null)) {
        return;
    }
    let Some(top) = notes.parse(&CATALOGUE, &file) else { return };
    let (sheet, top) = (Sheet { file: &file, top: &top }, &top);
    notes.allow_only(
        &CATALOGUE,
        sheet,
        top,
        "",
        &["apiVersion", "kind", "metadata", "registry", "defaults", "services"],
    );
    notes.allow_only(
        &CATALOGUE,
        sheet,
        top,
        "registry",
        &["endpoint", "branch", "tag", "prefix", "parallel"],
    );
    notes.allow_only(&CATALOGUE, sheet, top, "defaults", &["build", "dockerfile"]);
    if !matches!(top.word("defaults.dockerfile"), "" | "service" | "production") {
        notes.add(
            &CATALOGUE,
            sheet,
            top,
            "defaults.dockerfile",
            "`defaults.dockerfile` must be `service` or `production`",
        );
    }
    let services = top.field("services").map_or(&[][..], Node::entries);
    for service in services {
        let (name, entry) = (service.name(), &service.value);
        let keys = ["enabled", "build", "path", "namespace", "dockerfile", "watch", "registry", "image"];
        notes.allow_only(&CATALOGUE, sheet, entry, "", &keys);
        notes.allow_only(&CATALOGUE, sheet, entry, "registry", &["endpoint", "branch", "tag", "prefix"]);
        if entry.get("image").is_some() && entry.get("registry").is_some() {
            notes.add(
                &CATALOGUE,
                sheet,
                entry,
                "image",
                format!("service `{name}` has both `image` and `registry`"),
            );
        }
        if let Some(folder) =
            files.resolve(join(root, entry.field("path").map_or(name, |path| path.word(""))))
        {
            service_folder(files, name, &folder, folder == root, notes);
        }
    }
    if let Some(tiltfile) = read("Tiltfile").filter(|_| !services.is_empty()) {
        let builds = |line: &&str| {
            ["docker_build(", "k8s_yaml("]
                .iter()
                .any(|call| line.split('#').next().is_some_and(|it| it.contains(call)))
        };
        let text = &tiltfile.text;
        let offset = text.split_inclusive('\n').take_while(|line| !builds(line)).map(str::len).sum();
        if offset < text.len() {
            notes.add_at(
                &TILTFILE,
                &tiltfile,
                offset,
                "it calls docker_build or k8s_yaml although services.yaml declares services",
            );
        }
    }
}

fn service_folder(files: Files, name: &str, folder: &str, is_root: bool, notes: &mut Notes) {
    let tiltfile = join(folder, "Tiltfile");
    if !is_root && files.is_file(&tiltfile) {
        notes.add_path(&TILTFILE, &tiltfile, format!("service `{name}` needs no Tiltfile of its own"));
    }
    let file = files.read(&join(folder, "lok8s.yaml"));
    let top = file
        .as_ref()
        .and_then(|file| notes.parse(&SERVICE, file))
        .filter(|top| top.word("kind") != "Project");
    if let Some((file, top)) = file.as_ref().zip(top.as_ref()) {
        service_file(Sheet { file, top }, notes);
    }
    let deploy = join(folder, "deploy");
    if files.is_dir(&deploy) {
        let manifests = files.yaml_below(&deploy);
        let documents: Vec<Node> = manifests
            .iter()
            .flat_map(|it| lockgate_yaml::documents(&it.text).map_while(Result::ok))
            .collect();
        let components: Vec<&str> =
            top.iter().flat_map(|top| top.list("components")).map(|it| it.word("name")).collect();
        let routed = if components.is_empty() { vec![name] } else { components };
        for label in routed
            .into_iter()
            .filter(|it| !it.is_empty() && !documents.iter().any(|document| has_label(document, it)))
        {
            notes.add_path(
                &UNROUTED,
                &deploy,
                format!("nothing here has the label `lok8s.dev/name: {label}`"),
            );
        }
    }
}

fn has_label(node: &Node, name: &str) -> bool {
    node.get("lok8s.dev/name").and_then(Node::text) == Some(name)
        || node
            .items()
            .iter()
            .chain(node.entries().iter().map(|entry| &entry.value))
            .any(|child| has_label(child, name))
}

fn service_file(sheet: Sheet, notes: &mut Notes) {
    let top = sheet.top;
    notes.allow_only(
        &SERVICE,
        sheet,
        top,
        "",
        &["build", "ports", "links", "workloads", "tilt", "components"],
    );
    let components = top.get("components");
    if top.get("build").is_some() == components.is_some() {
        notes.add(&SERVICE, sheet, top, "build", "it must have exactly one of `build` and `components`");
    }
    if let Some(components) = components.filter(|components| !components.is_sequence()) {
        notes.add(&SERVICE, sheet, components, "", "`components` must be a list");
    }
    for component in top.list("components") {
        notes.allow_only(&SERVICE, sheet, component, "", &["name", "build", "ports", "workloads", "links"]);
        for field in ["name", "build"].into_iter().filter(|field| !component.has(field)) {
            notes.add(
                &SERVICE,
                sheet,
                component,
                field,
                format!("a component lacks the required field `{field}`"),
            );
        }
    }
}
