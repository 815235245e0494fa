//! A project and its domains.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lockgate_common::{Error, Located, Result};
use regex::{Captures, Regex};

use crate::files::{Bounds, Class, children, file_name, parse_yaml, path_from_env};
use crate::{Spec, Target, kustomization_file};

/// The domain that lok8s falls back on.
const LOK8S_DEFAULT: &str = "lok8s.dev";

/// A folder with `clusters/<domain>/`. It may lie below the root of its repository.
#[derive(Debug, Clone)]
pub struct Project {
    pub root: PathBuf,
    pub clusters: PathBuf,
    /// The repository that holds it.
    pub bounds: Bounds,
}

/// One environment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Domain {
    pub name: String,
    pub folder: PathBuf,
    /// `None` if the folder has no spec.
    pub spec_file: Option<PathBuf>,
}

impl Project {
    /// The project that encloses the path which `located` selects.
    pub fn enclosing(located: &Located) -> Option<Self> {
        Self::above(located, &located.path())
    }

    /// The project of a command that was given no path: that of `PATH_BASE`, else of the working folder.
    pub fn current(located: &Located) -> Option<Self> {
        let here = std::env::current_dir().and_then(|folder| folder.canonicalize()).ok();
        let nearest =
            here.filter(|here| here.starts_with(located.path())).and_then(|here| Self::above(located, &here));
        // One project may lie inside another.
        match path_from_env("PATH_BASE") {
            Some(_) => Self::enclosing(located).or(nearest),
            None => nearest.or_else(|| Self::enclosing(located)),
        }
    }

    /// As [`current`](Self::current), for a command that cannot do without one.
    pub fn require(located: &Located) -> Result<Self> {
        Self::current(located).ok_or_else(|| Self::missing(located))
    }

    pub(crate) fn missing(located: &Located) -> Error {
        Error::new(format!("there is no project in {}", located.path().display()))
            .cause("no clusters/<domain>/cluster.yaml was found")
            .hint("run `lockgate init` to make one")
    }

    fn above(located: &Located, start: &Path) -> Option<Self> {
        let (root, clusters) = located.kubernetes_project(start)?;
        Some(Self { root, clusters, bounds: Bounds::new(&located.root) })
    }

    /// Every folder in `clusters` that has a domain's name, in order.
    pub fn domains(&self) -> Vec<Domain> {
        let is_inside = |folder: &Path| self.bounds.resolve(folder).is_ok_and(|real| real.is_dir());
        let folders = children(&self.clusters).into_iter();
        folders
            .filter(|folder| is_domain_name(file_name(folder)) && is_inside(folder))
            .map(Domain::at)
            .collect()
    }

    pub fn domain(&self, name: &str) -> Result<Domain> {
        if !is_domain_name(name) {
            return Err(Error::new(format!("`{name}` is not a domain's name"))
                .cause("a name has letters, digits, `.`, `_` and `-`, starts with a letter or digit, and has no `..`")
                .hint("run `lockgate domains` to see them"));
        }
        let domains = self.domains();
        let found = domains.iter().find(|domain| domain.name == name).cloned();
        found.ok_or_else(|| Error::unknown("domain", name, domains.iter().map(|domain| domain.name.as_str())))
    }

    /// The domain of `--domain`, `DOMAIN_NAME` or `clusters/.active`; else `lok8s.dev`, or the only one.
    pub fn active(&self, flag: Option<&str>) -> Result<Domain> {
        if let Some(name) = flag {
            return self.domain(name);
        }
        if let Some(name) = Self::domain_from_env() {
            return self.domain(&name).map_err(|error| error.cause("DOMAIN_NAME names it"));
        }
        let file = self.active_file();
        let chosen = self.bounds.read_text(&file)?.unwrap_or_default();
        if !chosen.trim().is_empty() {
            return self.domain(chosen.trim()).map_err(|_| {
                Error::new(format!("{}:1: names no domain of this project", self.bounds.name(&file)))
                    .hint("run `lockgate domains`, then `lockgate use DOMAIN`")
            });
        }
        let mut domains = self.domains();
        if domains.iter().any(|domain| domain.name == LOK8S_DEFAULT) {
            return self.domain(LOK8S_DEFAULT);
        }
        domains.retain(|domain| domain.spec_file.is_some());
        let names = domains.iter().map(|domain| domain.name.as_str()).collect::<Vec<_>>().join(", ");
        match domains.pop() {
            Some(only) if domains.is_empty() => Ok(only),
            Some(_) => Err(Error::new("no domain is active")
                .hint(format!("run `lockgate use DOMAIN` or give --domain, with one of: {names}"))),
            None => Err(Error::new("the project has no domain").hint("run `lockgate init`")),
        }
    }

    /// As [`active`](Self::active), for a command that would do harm in the wrong domain.
    /// Whoever stands in another domain's folder may well mean that one.
    pub fn active_beyond_doubt(&self, flag: Option<&str>) -> Result<Domain> {
        let active = self.active(flag)?;
        let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
        let is_other =
            |it: &Domain| it.spec_file.is_some() && it.name != active.name && here.starts_with(&it.folder);
        match self.domains().into_iter().find(is_other) {
            Some(other) if flag.is_none() => Err(Error::new(format!(
                "this is the folder of domain `{}`, but `{}` is active",
                other.name, active.name
            ))
            .hint("say which one you mean with --domain")),
            _ => Ok(active),
        }
    }

    pub fn domain_from_env() -> Option<String> {
        std::env::var("DOMAIN_NAME").ok().filter(|name| !name.is_empty())
    }

    /// Makes `name` the active domain.
    pub fn activate(&self, name: &str) -> Result<Domain> {
        let domain = self.domain(name)?;
        self.spec(&domain)?;
        self.bounds.write(&self.active_file(), format!("{name}\n").as_bytes(), Class::Shared)?;
        Ok(domain)
    }

    pub(crate) fn active_file(&self) -> PathBuf {
        self.clusters.join(".active")
    }

    pub fn spec(&self, domain: &Domain) -> Result<Spec> {
        let missing = || {
            let file = self.bounds.name(&domain.folder.join(Located::SPEC_FILES[0]));
            Error::new(format!("domain `{}` has no spec", domain.name)).hint(format!("create {file}"))
        };
        let file = domain.spec_file.as_ref().ok_or_else(missing)?;
        Spec::parse(&self.bounds.name(file), &self.bounds.read_text(file)?.ok_or_else(missing)?)
    }

    /// The domain whose cluster `domain` deploys to, with its spec: itself, or its `clusterRef`.
    pub fn cluster_of(&self, domain: &Domain) -> Result<(Domain, Spec)> {
        let spec = self.spec(domain)?;
        let Some(name) = &spec.cluster_ref else { return Ok((domain.clone(), spec)) };
        let cluster =
            self.domain(name).map_err(|error| error.cause(format!("{} refers to it", spec.file)))?;
        let spec = self.spec(&cluster)?;
        Ok((cluster, spec))
    }

    /// The kubeconfig that the project names or holds for `domain`.
    pub fn kubeconfig(&self, domain: &Domain) -> Result<Option<PathBuf>> {
        let (cluster, spec) = self.cluster_of(domain)?;
        if let Some(path) = &spec.kubeconfig {
            return Ok(Some(crate::files::normalize(&self.root.join(path))));
        }
        let referred = (cluster != *domain).then(|| format!("secret.{}", cluster.name));
        let names = referred.into_iter().chain(spec.name).filter(|name| is_domain_name(name));
        Ok(names.map(|name| self.kubeconfigs().join(format!("{name}.yaml"))).find(|file| file.is_file()))
    }

    pub fn kubeconfigs(&self) -> PathBuf {
        self.root.join(".kubeconfig")
    }

    /// Where a bare addon name is looked up.
    pub fn addons(&self) -> PathBuf {
        self.root.join(".lok8s/addons")
    }

    /// The variables that are substituted in a render of `domain`.
    pub fn variables(&self, domain: &Domain) -> Variables {
        let mut variables: BTreeMap<_, _> = self.api_endpoint(domain).into_iter().flatten().collect();
        let set = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        variables.extend(
            set.filter(|(name, _)| name.starts_with("LOK8S_SPEC_") || name.starts_with("LOK8S_USER_")),
        );
        Variables(variables)
    }

    fn api_endpoint(&self, domain: &Domain) -> Option<[(String, String); 2]> {
        let text = self.bounds.read_text(&self.kubeconfig(domain).ok()??).ok()??;
        let documents = parse_yaml("kubeconfig", &text).ok()?;
        let server =
            documents.first()?.get("clusters")?.items().first()?.at(&["cluster", "server"])?.text()?;
        let authority = server.split_once("://").map_or(server, |(_, rest)| rest).split('/').next()?;
        let authority = authority.rsplit('@').next()?;
        let with_port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let (host, port) = with_port.unwrap_or((authority, "6443"));
        Some([("LOK8S_USER_API_HOST".into(), host.into()), ("LOK8S_USER_API_PORT".into(), port.into())])
    }
}

impl Domain {
    fn at(folder: PathBuf) -> Self {
        let spec_file = Located::SPEC_FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file());
        Self { name: file_name(&folder).to_owned(), folder, spec_file }
    }

    pub fn target(&self) -> Target {
        Target::Kustomization(self.folder.clone())
    }

    /// What a build of it renders: its kustomization. Early lok8s had none, and built each folder in `targets`.
    pub fn targets(&self) -> Vec<Target> {
        let is_lok8s = self.spec_file.as_ref().is_some_and(|spec| file_name(spec) != Located::SPEC_FILES[0]);
        let is_early = is_lok8s && kustomization_file(&self.folder).is_none();
        let folders = if is_early { children(&self.folder.join("targets")) } else { Vec::new() };
        let targets: Vec<_> = folders.into_iter().filter(|folder| folder.is_dir()).collect();
        if targets.is_empty() {
            vec![self.target()]
        } else {
            targets.into_iter().map(Target::Kustomization).collect()
        }
    }
}

pub fn is_domain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && !name.contains("..")
}

/// The `LOK8S_SPEC_*` and `LOK8S_USER_*` variables that are set.
#[derive(Debug, Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// Replaces `$NAME` and `${NAME}` once. An unset name stays, and so does `${NAME:-default}`.
    pub fn substitute<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.0.is_empty() || !text.contains("LOK8S_") {
            return Cow::Borrowed(text);
        }
        let reference =
            Regex::new(r"\$(?:\{(LOK8S_[[:word:]]+)\}|(LOK8S_[[:word:]]+))").expect("a valid pattern");
        reference.replace_all(text, |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            self.0.get(name).map_or(&found[0], String::as_str).to_owned()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_set_variables_are_substituted_and_only_once() {
        let set = [("LOK8S_USER_A", "$LOK8S_USER_B"), ("LOK8S_USER_B", "b")];
        let variables = Variables(set.map(|(name, value)| (name.into(), value.into())).into());
        assert_eq!(
            variables.substitute("$LOK8S_USER_A ${LOK8S_USER_B}x $LOK8S_USER_BC ${LOK8S_USER_B:-y} $HOME"),
            "$LOK8S_USER_B bx $LOK8S_USER_BC ${LOK8S_USER_B:-y} $HOME"
        );
    }
}
