//! The release archive for this machine.

use std::process::Command;

use anyhow::{Context, Result};

use crate::Profile;

/// Writes `target/dist/lockgate-VERSION-ARCH-OS.tar.gz`, which unpacks into a folder of the same name.
pub fn run() -> Result<()> {
    let (arch, os) = (std::env::consts::ARCH, std::env::consts::OS);
    let name = format!("lockgate-{}-{arch}-{os}", env!("CARGO_PKG_VERSION"));
    let binary = crate::build(Profile::Release)?;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join(&name);
    std::fs::create_dir(&folder)?;
    std::fs::copy(&binary, folder.join(binary.file_name().context("the binary has no name")?))?;
    let mut copy = Command::new("cp");
    copy.arg("-R").args([
        "LICENSE",
        "README.md",
        "ARCHITECTURE.md",
        "CHANGELOG.md",
        "docs",
        "examples",
        "schemas",
    ]);
    crate::run(copy.arg(&folder).current_dir(crate::root()))?;

    let archive = crate::target().join(format!("dist/{name}.tar.gz"));
    std::fs::create_dir_all(crate::target().join("dist"))?;
    crate::run(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(scratch.path()).arg(&name))?;
    println!("{}", archive.display());
    Ok(())
}
