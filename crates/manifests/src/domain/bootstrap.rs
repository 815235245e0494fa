//! `spec.bootstrap`: the addons that a cluster gets first.

use lockgate_project::Project;
use lockgate_yaml::Node;

use super::is_made_of;
use crate::Version;
use crate::fields::Fields;
use crate::files::{Files, folder_of, join};
use crate::flaw::rules;
use crate::notes::{Notes, Sheet};

rules! {
    BOOTSTRAP = "invalid_bootstrap", Error, "Entry of spec.bootstrap is wrong",
        "Write an addon's name or a folder's path, alone or as the one key of a mapping, and mend what the message names.";
    UPGRADER = "upgrade_controller_version", Warning, "system-upgrade-controller cannot drain this release",
        "Use a release that the addon's kubectl image serves, or Plans without cordon and drain.";
}

/// With any of these, an entry's mapping holds settings. Without, all of it is Helm values.
const SETTINGS: [&str; 6] = ["values", "valueFiles", "env", "wait", "dependsOn", "name"];
/// The releases that the kubectl image of lok8s's system-upgrade-controller can talk to.
const DRAINABLE: [Version; 2] = [Version(33), Version(37)];

pub(crate) struct Addon<'a> {
    /// As written.
    pub name: &'a str,
    /// From the repository's root. It may not exist.
    pub folder: String,
    /// `None` for the addon that a `Lo` cluster gets unasked.
    item: Option<&'a Node<'a>>,
    options: Option<&'a Node<'a>>,
    domain_folder: &'a str,
}

/// The entries that are well enough formed to name a folder.
pub(crate) fn addons<'a>(project: &Project, spec: Sheet<'a>) -> Vec<Addon<'a>> {
    let (files, domain_folder) = (Files(&project.bounds), folder_of(&spec.file.path));
    let addon = |name: &'a str, item, options| {
        let folder = match name.strip_prefix('/') {
            Some(path) => join(&files.name(&project.root), path),
            None if is_path(name) => join(domain_folder, name),
            None => join(&files.name(&project.addons()), name),
        };
        Addon { name, folder: files.resolve(&folder).unwrap_or(folder), item, options, domain_folder }
    };
    if spec.kind() == "lo" && spec.top.at(&["spec", "bootstrap"]).is_none() {
        return vec![addon("cilium", None, None)];
    }
    let read = |item: &'a Node<'a>| match item.entries() {
        [only] => Some(addon(only.name(), Some(item), only.value.field(""))),
        _ => Some(addon(item.as_str().filter(|name| !name.is_empty())?, Some(item), None)),
    };
    spec.top.list("spec.bootstrap").iter().filter_map(read).collect()
}

fn is_path(name: &str) -> bool {
    ["/", "./", "../"].iter().any(|start| name.starts_with(start))
}

impl<'a> Addon<'a> {
    /// Lockgate ships none of lok8s's addons, so a bare name that the project lacks may still be right.
    pub fn is_left_to_lok8s(&self, files: Files) -> bool {
        !is_path(self.name) && !files.is_dir(&self.folder)
    }

    fn settings(&self) -> Option<&'a Node<'a>> {
        self.options.filter(|options| SETTINGS.iter().any(|key| options.get(key).is_some()))
    }

    pub fn inline_values(&self) -> Option<&'a Node<'a>> {
        self.settings().map_or(self.options, |settings| settings.field("values"))
    }

    /// Each item of `valueFiles`, with its path from the repository's root.
    pub fn value_files(&self) -> impl Iterator<Item = (&'a Node<'a>, String)> {
        let items = self.settings().map_or(&[][..], |settings| settings.list("valueFiles")).iter();
        items.map(|item| {
            (
                item,
                if item.word("").starts_with('/') {
                    item.word("").to_owned()
                } else {
                    join(self.domain_folder, item.word(""))
                },
            )
        })
    }

    fn check(&self, files: Files, spec: Sheet<'a>, notes: &mut Notes) {
        let Some(item) = self.item else { return };
        let mut report = |node: &'a Node<'a>, problem: &str| {
            notes.add(&BOOTSTRAP, spec, node, "", format!("bootstrap entry `{}`: {problem}", self.name));
        };
        if is_path(self.name) && !files.is_dir(&self.folder) {
            report(item, "no such folder in the project");
        }
        if let Some(options) = self.options.filter(|options| !options.is_mapping()) {
            report(options, "its value must be a mapping of settings or of Helm values");
        }
        let Some(settings) = self.settings() else { return };
        let is_chart = !files.is_dir(&self.folder) || files.is_file(&join(&self.folder, "chart.yaml"));
        for setting in settings.entries() {
            let (key, value) = (setting.name(), &setting.value);
            let is_list_of =
                |is_fit: fn(&Node) -> bool| value.is_sequence() && value.items().iter().all(is_fit);
            let problem = match key {
                "values" | "valueFiles" if !is_chart => "is only for a folder with a chart.yaml",
                "valueFiles" if !is_list_of(|it| it.as_str().is_some()) => "must be a list of paths",
                "dependsOn" if !is_list_of(|it| !it.word("").is_empty()) => {
                    "must be a list of entries' names"
                }
                "name" if !value.as_str().is_some_and(|name| is_made_of(name, "._-")) => {
                    "must be a string of letters, digits, `.`, `_` and `-`"
                }
                "wait" if !matches!(value.word(""), "true" | "false") && !value.is_null() => {
                    "must be the boolean true or false"
                }
                "env" if !value.is_mapping() && !value.is_null() => "must be a mapping",
                _ => continue,
            };
            report(value, &format!("`{key}` {problem}"));
        }
        for variable in settings.field("env").map_or(&[][..], Node::entries) {
            let name = variable.name();
            if !is_made_of(name, "_") || name.starts_with(|c: char| c.is_ascii_digit()) {
                report(&variable.value, &format!("`{name}` under `env` is not a variable's name"));
            } else if variable.value.text().is_none() {
                report(&variable.value, &format!("`{name}` under `env` must have a scalar value"));
            }
        }
        for (item, path) in self.value_files().filter(|(item, _)| item.as_str().is_some()) {
            match files.read(&path).map(|file| lockgate_yaml::validate(&file.text)) {
                None => report(item, &format!("the value file `{}` is not in the project", item.word(""))),
                Some(Err(error)) => {
                    report(item, &format!("the value file `{}` is not valid YAML: {error}", item.word("")))
                }
                Some(Ok(_)) => {}
            }
        }
    }
}

pub(crate) fn check<'a>(files: Files, spec: Sheet<'a>, addons: &[Addon<'a>], notes: &mut Notes) {
    let Some(list) = spec.top.field("spec.bootstrap") else { return };
    if !list.is_sequence() {
        notes.add(&BOOTSTRAP, spec, list, "", "`spec.bootstrap` must be a list");
    }
    for item in list
        .items()
        .iter()
        .filter(|item| item.entries().len() != 1 && item.as_str().is_none_or(str::is_empty))
    {
        notes.add(
            &BOOTSTRAP,
            spec,
            item,
            "",
            "a bootstrap entry must be a name, or a mapping with exactly one key",
        );
    }
    addons.iter().for_each(|addon| addon.check(files, spec, notes));
    let ([first, last], path) = (DRAINABLE, "spec.kubernetes.version");
    if let Ok(version) = spec.top.word(path).parse::<Version>()
        && !(first..=last).contains(&version)
        && addons.iter().any(|addon| addon.name == "system-upgrade-controller")
    {
        let message = format!(
            "the kubectl of system-upgrade-controller serves Kubernetes {first} to {last}, not {version}"
        );
        notes.add(&UPGRADER, spec, spec.top, path, message);
    }
}
