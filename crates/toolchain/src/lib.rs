//! Pinned outside programs: find them, and install them if they are missing.
//!
//! Start at [`Toolchain`].

mod find;
mod install;
mod pins;
#[doc(hidden)]
pub mod testing;

pub use find::{Origin, Program, Toolchain, command, is_executable};
pub use install::{CHANNEL_VARIABLE, Progress, install, is_installed};
pub use pins::{PACKAGES, Package};
