//! Runs the tests, with the programs that they use.

use std::process::Command;

use anyhow::Result;

use crate::{Profile, build, cargo, debian, root, run, target};

const PACKAGES: &[&str] =
    &["bsdutils", "curl", "docker-registry", "git", "iproute2", "openssh-client", "skopeo"];
const NODE_PACKAGES: &[&str] =
    &["busybox-static", "containerd", "containernetworking-plugins", "iproute2", "runc"];

#[derive(clap::Args)]
pub struct Args {
    /// Run the tests that need real Pods instead, on a node in private namespaces. This needs root
    #[arg(long)]
    pods: bool,
    /// Run only the tests whose names contain this
    filter: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        debian::install(if self.pods { NODE_PACKAGES } else { PACKAGES })?;
        let mut install = Command::new(build(Profile::Debug)?);
        run(install.args(["toolchain", "install"]).env("LOCKGATE_HOME", target().join("test-home")))?;
        if !self.pods {
            return run(cargo().args(["test", "--locked"]).args(self.filter));
        }
        let pods = ["test", "--locked", "--test", "pods"];
        // The sandbox has no network, so the test that installs the kubelet runs outside it first.
        run(cargo().args(pods).arg("node::"))?;
        let sandbox = serde_json::json!(["bash", root().join("crates/lockgate/tests/pods/sandbox.sh")]);
        run(cargo().args(pods).arg(format!("--config=target.'cfg(unix)'.runner={sandbox}")).args(self.filter))
    }
}
