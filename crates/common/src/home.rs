use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::{Error, OrFail, Result};

/// The folder that holds all of Lockgate's state. Naming it creates nothing.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub const VARIABLE: &str = "LOCKGATE_HOME";

    /// `LOCKGATE_HOME`, or else `lockgate` in the platform's data folder.
    pub fn from_env() -> Result<Self> {
        let path = match std::env::var_os(Self::VARIABLE).filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(path).or_fail(|| "cannot resolve LOCKGATE_HOME")?,
            None => etcetera::base_strategy::choose_native_strategy()
                .map_err(|cause| Self::unusable("cannot find a folder for Lockgate's state".into(), cause))?
                .data_dir()
                .join("lockgate"),
        };
        Ok(Self(path))
    }

    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder `name` inside it, created with mode 0700 if missing.
    pub fn dir(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        Self::create(self.0.join(name))
    }

    /// The path of the file `name` inside it, whose folder is created if missing.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        Ok(Self::create(self.0.clone())?.join(name))
    }

    fn create(path: PathBuf) -> Result<PathBuf> {
        match crate::fs::create_private_dir(&path) {
            Ok(()) => Ok(path),
            Err(cause) => Err(Self::unusable(format!("cannot create {}", path.display()), cause)),
        }
    }

    fn unusable(message: String, cause: impl std::fmt::Display) -> Error {
        Error::new(message).cause(cause).hint("set LOCKGATE_HOME to a folder that you can write to")
    }
}
