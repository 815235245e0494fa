//! The pinned programs, for tests. They are kept in `target/test-home` and installed on first need.

use std::ffi::OsString;
use std::path::PathBuf;

use lockgate_common::Home;

use crate::{Package, install};

/// The path of the pinned program `name`.
pub fn program(name: &str) -> PathBuf {
    let this = std::env::current_exe().expect("a test has a path");
    let profile = this.ancestors().find(|folder| folder.join("deps").is_dir()).expect("run by cargo");
    let home = Home::at(profile.with_file_name("test-home"));
    let package = Package::named(name).expect("a pinned program");
    install(&home, package, &|_, _| {}).unwrap_or_else(|error| panic!("{error}"));
    install::folder(&home, package).join(name)
}

/// A `PATH` that starts with the pinned `programs`.
pub fn path(programs: &[&str]) -> OsString {
    let pinned = programs.iter().map(|name| program(name).parent().expect("a folder").to_owned());
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(pinned.chain(std::env::split_paths(&inherited))).expect("paths without a separator")
}
