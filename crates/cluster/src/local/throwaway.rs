use std::io::Write;
use std::ops::Deref;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use lockgate_common::{OrFail, Result};
use tempfile::TempDir;

use super::{ControlPlane, Launch, Servers};
use crate::daemon;

/// Leads the servers' process group, and ends it when its input closes, which happens however we end.
/// Told a number of seconds, it first waits that long, or until the control plane is destroyed.
/// The servers go before their files, since the controller manager would make its folder again.
const TETHER: &str = r#"read -r left; PATH=/usr/bin:/bin:$PATH
while [ "${left:-0}" -gt 0 ] && [ -d "$1/plane" ]; do sleep 1; left=$((left - 1)); done
trap '' HUP; kill -s HUP 0; rm -rf -- "$1"; kill -s KILL 0"#;

/// A private control plane that ends, files and all, when it is dropped or its process dies.
#[derive(Debug)]
pub struct Throwaway {
    plane: ControlPlane,
    tether: Child,
    servers: Vec<Child>,
    _folder: TempDir,
}

impl Throwaway {
    /// Starts one in a new folder under `parent`.
    pub async fn start(parent: &Path, servers: &Servers) -> Result<Self> {
        let failed = || "cannot start a control plane";
        let folder = tempfile::Builder::new().prefix("lockgate-plane-").tempdir_in(parent).or_fail(failed)?;
        let mut tether = Command::new("/bin/sh");
        tether.args(["-c", TETHER, "lockgate"]).arg(folder.path());
        tether.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let tether = daemon::spawn_in_group(&mut tether, None).or_fail(failed)?;
        let plane = ControlPlane::at(folder.path().join("plane"));
        let mut own = Self { plane, tether, servers: Vec::new(), _folder: folder };
        Launch { plane: &own.plane, servers, tether: Some(own.tether.id()), children: &mut own.servers }
            .run()
            .await?;
        Ok(own)
    }

    /// Lets it outlive this process. It ends after `ttl`, or at [`ControlPlane::destroy`].
    pub fn keep(mut self, ttl: Duration) -> Result<ControlPlane> {
        let told = self.tether.stdin.take().map_or(Ok(()), |mut pipe| writeln!(pipe, "{}", ttl.as_secs()));
        told.or_fail(|| "cannot keep the control plane")?;
        let plane = self.plane.clone();
        std::mem::forget(self);
        Ok(plane)
    }
}

impl Deref for Throwaway {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Drop for Throwaway {
    fn drop(&mut self) {
        for child in self.servers.iter_mut().chain([&mut self.tether]) {
            // One that has ended already cannot be killed, and need not be.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
