//! The system packages that tests use.

use std::process::Command;

use anyhow::Result;

/// Installs those of `packages` that are missing, through sudo unless it is run by root.
pub fn install(packages: &[&str]) -> Result<()> {
    let mut query = Command::new("dpkg-query");
    let Ok(listed) = query.args(["--show", "--showformat=${Package} ${db:Status-Status}\n"]).output() else {
        eprintln!("This is not Debian. The tests expect the programs of: {}", packages.join(", "));
        return Ok(());
    };
    let listed = String::from_utf8_lossy(&listed.stdout);
    let is_installed = |package: &str| listed.lines().any(|line| line == format!("{package} installed"));
    let missing: Vec<&str> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing {}", missing.join(", "));
    let is_root = Command::new("id").arg("-u").output()?.stdout == b"0\n";
    let apt = |arguments: &[&str]| {
        let mut apt = Command::new(if is_root { "env" } else { "sudo" });
        crate::run(apt.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]).args(arguments))
    };
    apt(&["update"])?;
    apt(&[&["install", "--yes"], &missing[..]].concat())
}
