//! Registers the server with editors, and changes nothing else in their settings.

mod format;
mod jsonc;
mod launch;
mod listing;
mod residue;
mod settings;
mod status;
mod table;
mod toml;

use std::path::{Path, PathBuf};

use lockgate_common::{Error, Home, Result};
use serde::Serialize;
use serde_json::Value;

use format::Object;
pub use launch::{Launch, default_server_name};
pub use listing::{Listed, Listing, list};
use settings::{Lock, Settings};
pub use status::{Health, Registration, Status, status};
pub use table::{EDITORS, Editor};

/// What it takes to make sense of an entry, and to show it safely.
pub struct Reader {
    /// The arguments that every command takes.
    pub globals: Vec<clap::Arg>,
    pub redact: crate::Redact,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Updated,
    Removed,
    Unchanged,
}

#[derive(Debug, Serialize)]
pub struct Edited {
    pub editor: &'static str,
    pub file: PathBuf,
    pub server_name: String,
    pub change: Change,
    /// The variables that the entry set before this update, and sets no longer.
    pub dropped_env_names: Vec<String>,
}

/// Adds the entry, or updates it and keeps what else the user has put in it, such as a time-out.
pub fn enable(
    editor: &'static Editor,
    file: &Path,
    name: &str,
    launch: &Launch,
    home: &Home,
) -> Result<Edited> {
    let lock = Lock::take(home)?;
    let settings = Settings::open(editor, file)?;
    let old = own_entry(&settings, name)?;
    let is_stdio = |old: &&Object| old.contains_key("command");
    let mut entry = old.and_then(Value::as_object).filter(is_stdio).cloned().unwrap_or_default();
    if editor.typed {
        entry.insert("type".into(), "stdio".into());
    }
    entry.insert("command".into(), launch.command.as_str().into());
    entry.insert("args".into(), launch.args.clone().into());
    entry.insert("env".into(), launch.env.clone().into());
    let change = match old {
        None => Change::Added,
        Some(old) if old.as_object() == Some(&entry) => Change::Unchanged,
        Some(_) => Change::Updated,
    };
    let old_names = old.and_then(|old| old["env"].as_object()).into_iter().flat_map(Object::keys);
    let dropped_env_names = old_names.filter(|name| !launch.env.contains_key(*name)).cloned().collect();
    if change != Change::Unchanged {
        settings.set(name, &entry, &lock)?;
    }
    Ok(Edited {
        editor: editor.id,
        file: settings.path,
        server_name: name.to_owned(),
        change,
        dropped_env_names,
    })
}

pub fn disable(editor: &'static Editor, file: &Path, name: &str, home: &Home) -> Result<Edited> {
    let lock = Lock::take(home)?;
    let settings = Settings::open(editor, file)?;
    let change = match own_entry(&settings, name)? {
        Some(_) => settings.remove(name, &lock).map(|()| Change::Removed)?,
        None => Change::Unchanged,
    };
    Ok(Edited {
        editor: editor.id,
        file: settings.path,
        server_name: name.to_owned(),
        change,
        dropped_env_names: Vec::new(),
    })
}

/// Another server's entry is never replaced or removed: it may hold the only copy of a key.
fn own_entry<'a>(settings: &'a Settings, name: &str) -> Result<Option<&'a Value>> {
    match settings.entry(name) {
        Some(entry) if Launch::ours(entry).is_none() && name != default_server_name()? => {
            Err(Error::new(format!("`{name}` in {} is another server", settings.path.display()))
                .hint("the file was left as it is; choose another `--server-name`"))
        }
        entry => Ok(entry),
    }
}
