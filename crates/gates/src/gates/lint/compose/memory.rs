//! Memory limits, which a service may get from another file.

use foldhash::{HashMap, HashSet};
use lockgate_findings::{Hit, Rule, Severity, Site};
use lockgate_yaml::{Entry, Node};
use serde::{Deserialize, Serialize};

use crate::gate::{File, Report};
use crate::gates::lint::resolve;
use crate::path::split;

pub static NO_LIMIT: Rule = Rule {
    id: "missing_memory_limit",
    severity: Severity::Info,
    title: "Service has no memory limit",
    advice: "Set `deploy.resources.limits.memory` or `mem_limit`, so that one service cannot exhaust the host.",
};

/// Ends a cycle of `extends`.
const MAX_EXTENDS: usize = 16;

#[derive(Serialize, Deserialize)]
pub struct Service<'a> {
    name: &'a str,
    /// It is not just something to build, nor a few settings laid over another file.
    runs: bool,
    has_limit: bool,
    /// A file, unless it is the same one, and a service.
    extends: Option<(Option<&'a str>, &'a str)>,
    site: Site,
}

impl<'a> Service<'a> {
    pub fn new(file: &File, service: &'a Entry) -> Self {
        let settings = &service.value;
        let limits = [settings.get("mem_limit"), settings.at(&["deploy", "resources", "limits", "memory"])];
        let extends = settings.get("extends");
        Self {
            name: service.name(),
            runs: ["image", "command", "entrypoint"].iter().any(|key| settings.get(key).is_some()),
            has_limit: limits.into_iter().flatten().any(|limit| !limit.is_null()),
            extends: extends.and_then(|it| {
                Some((it.get("file").and_then(Node::text), it.get("service").unwrap_or(it).text()?))
            }),
            site: file.site(service.key.span()),
        }
    }
}

pub fn check(files: &[(&str, Vec<Service>)], report: &mut Report) {
    let all =
        || files.iter().flat_map(|(path, services)| services.iter().map(move |service| (*path, service)));
    let by_name: HashMap<(String, &str), &Service> =
        all().map(|(path, it)| ((path.to_owned(), it.name), it)).collect();
    let is_limited = |(path, service): (&str, _)| {
        let chain = std::iter::successors(
            Some((path.to_owned(), service)),
            |(path, service): &(String, &Service)| {
                let (file, name) = service.extends?;
                let path = file.map_or(Some(path.clone()), |file| resolve(split(path).0, file))?;
                Some((path.clone(), *by_name.get(&(path, name))?))
            },
        );
        chain.take(MAX_EXTENDS).any(|(_, service)| service.has_limit)
    };
    // The files of one folder are laid over each other, so a limit in any of them counts.
    let limited: HashSet<(&str, &str)> =
        all().filter(|it| is_limited(*it)).map(|it| (split(it.0).0, it.1.name)).collect();
    for (path, service) in all().filter(|(path, it)| it.runs && !limited.contains(&(split(path).0, it.name)))
    {
        let message = format!("service `{}` has no memory limit", service.name);
        report.push(Hit::new(&NO_LIMIT, service.name, message).in_file(path).at(service.site.clone()));
    }
}
