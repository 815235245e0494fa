//! How an editor starts a server: the entry that is written, and what is made of one that is read.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::Arg;
use lockgate_common::{Error, Home, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::inherited::path_list;
use crate::{Inherited, Options, Roots, Tier};

const PRODUCT: &str = "lockgate";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: serde_json::Map<String, Value>,
}

impl Launch {
    /// An entry that does not depend on the folder or the environment that the editor starts it in.
    pub fn new(
        options: &Options,
        roots: &Roots,
        home: &Home,
        inherited: &Inherited,
        overrides: &[(String, String)],
    ) -> Result<Self> {
        let options = Options { roots: roots.all()[1..].to_vec(), ..options.clone() };
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let project = roots.project();
        // A relative folder would be searched in whatever project a call works on.
        let folders = std::env::split_paths(&set("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect();
        let mut variables = vec![
            ("PATH_BASE", project.into()),
            ("PATH", path_list(&[vec![project.join(".bin")], folders].concat())?),
        ];
        variables.extend(inherited.variables.clone());
        if set(Home::VARIABLE).or_else(|| set("XDG_DATA_HOME")).is_some() {
            variables.push((Home::VARIABLE, home.path().into()));
        }
        let mut env = serde_json::Map::new();
        for (name, value) in variables {
            env.insert(name.to_owned(), unicode(&value)?.into());
        }
        env.extend(overrides.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        let identity = inherited.words.iter().map(|word| unicode(word)).collect::<Result<_>>()?;
        Ok(Self {
            command: unicode(crate::own_executable()?.as_os_str())?,
            args: [vec!["mcp".to_owned(), "start".to_owned()], options.words(), identity].concat(),
            env,
        })
    }

    /// The launch in `entry`, if it starts this product's server: from this executable or another copy.
    pub(super) fn ours(entry: &Value) -> Option<Self> {
        let launch = Self::deserialize(entry).ok()?;
        let name = Path::new(&launch.command).file_stem()?.to_str()?;
        let is_our_program = name.starts_with(PRODUCT) || default_server_name().is_ok_and(|own| own == name);
        (is_our_program && launch.args.first().is_some_and(|word| word == "mcp")).then_some(launch)
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
    }

    /// Whether it holds something like `${workspaceFolder}`.
    pub(super) fn has_placeholder(&self) -> bool {
        let words = self.args.iter().chain([&self.command]).map(String::as_str);
        words.chain(self.project()).chain(self.variable(Home::VARIABLE)).any(|text| text.contains("${"))
    }

    /// `None` where the editor's working folder decides.
    pub fn project(&self) -> Option<&str> {
        self.variable("PATH_BASE")
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name)?.as_str()
    }

    /// It fails unless the words are those of `mcp` or `mcp start`.
    pub(super) fn options(&self, globals: &[Arg]) -> Result<Options> {
        let is_start = self.args.get(1).is_some_and(|word| word == "start");
        Options::parse(self.args.get(1 + usize::from(is_start)..).unwrap_or_default(), globals)
    }

    pub fn tier(&self, globals: &[Arg]) -> Result<Tier> {
        self.options(globals)?.tier(|name| self.variable(name).map(OsString::from))
    }
}

/// The executable's name.
pub fn default_server_name() -> Result<String> {
    let executable = crate::own_executable()?;
    let name = unicode(executable.file_name().unwrap_or_default())?;
    Ok(name.strip_suffix(std::env::consts::EXE_SUFFIX).unwrap_or(&name).to_owned())
}

fn unicode(text: &OsStr) -> Result<String> {
    text.to_str().map(str::to_owned).ok_or_else(|| {
        Error::new(format!("cannot write {} in a settings file", text.display()))
            .cause("it is not valid Unicode")
    })
}
