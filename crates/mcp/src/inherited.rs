//! What the owner chose when starting the server, and no caller can change.

use std::any::TypeId;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches};
use lockgate_common::{OrFail, Result};

/// Passed on to calls and to editor entries. Its paths are absolute, since those start in other folders.
#[derive(Debug, Clone, Default)]
pub struct Inherited {
    /// `--name=value`, for the tools that use an identity.
    pub(crate) words: Vec<OsString>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
}

impl Inherited {
    /// Those of the options `identity` that the command line gave, and those of `path_lists` that are set.
    pub fn new(identity: &[Arg], given: &ArgMatches, path_lists: &[&'static str]) -> Result<Self> {
        let mut inherited = Self::default();
        for arg in identity {
            let id = arg.get_id().as_str();
            let is_given = given.value_source(id) == Some(ValueSource::CommandLine);
            let Some(long) = arg.get_long().filter(|_| is_given) else { continue };
            let is_path = arg.get_value_parser().type_id() == TypeId::of::<PathBuf>();
            for value in given.get_raw(id).into_iter().flatten() {
                let mut word = OsString::from(format!("--{long}="));
                word.push(if is_path { absolute(value)?.into() } else { value.to_owned() });
                inherited.words.push(word);
            }
        }
        for &name in path_lists {
            let list = std::env::var_os(name).unwrap_or_default();
            let paths = std::env::split_paths(&list).filter(|path| !path.as_os_str().is_empty());
            let paths: Vec<_> = paths.map(|path| absolute(path.as_ref())).collect::<Result<_>>()?;
            if !paths.is_empty() {
                inherited.variables.push((name, path_list(&paths)?));
            }
        }
        Ok(inherited)
    }
}

fn absolute(path: &OsStr) -> Result<PathBuf> {
    std::path::absolute(path).or_fail(|| format!("cannot resolve `{}`", path.display()))
}

/// As in `PATH`, with the first of any that repeat.
pub(crate) fn path_list(paths: &[PathBuf]) -> Result<OsString> {
    let first_of_each = paths.iter().enumerate().filter(|(index, path)| !paths[..*index].contains(path));
    std::env::join_paths(first_of_each.map(|(_, path)| path)).or_fail(|| "cannot write a list of paths")
}
