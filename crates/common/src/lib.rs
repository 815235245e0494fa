//! What every other crate needs: the error shape, the state folder, project roots and safe text.

mod error;
pub mod fs;
mod home;
mod root;
pub mod text;

pub use error::{Error, OrFail, Result};
pub use home::Home;
pub use root::{Located, is_git_root, locate};
