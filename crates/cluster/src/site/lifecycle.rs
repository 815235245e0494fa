//! `up`, `down` and `destroy`.

use std::time::{Duration, Instant};

use lockgate_common::{Error, Result};
use lockgate_project::build::Builder;
use serde::Serialize;

use super::{Caller, Connection, Docker, Driver, Purpose, Site, Summary};
use crate::deploy::{self, BOOTSTRAP_MANAGER, Deployed, Options, until};
use crate::local::{self, NO_NODE, Servers};
use crate::{Api, state, tilt};

/// For the API server in a kind node that was only just started again.
const WAKE_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize)]
pub struct Started {
    /// Every bootstrap entry was applied and is ready.
    pub ok: bool,
    pub cluster: Summary,
    /// False if it was running already.
    pub started: bool,
    pub version: String,
    pub pods_run: bool,
    pub notes: Vec<String>,
    /// Up to the first that did not succeed.
    pub bootstrap: Vec<Bootstrapped>,
}

#[derive(Debug, Serialize)]
pub struct Bootstrapped {
    pub name: String,
    #[serde(flatten)]
    pub deployed: Deployed,
}

#[derive(Debug, Serialize)]
pub struct Stopped {
    pub cluster: Summary,
    /// False if there was nothing to stop or remove.
    pub changed: bool,
}

impl Site {
    /// Starts the cluster if it is ours to start, and applies the bootstrap entries with `options`.
    pub async fn up(
        &self,
        caller: &Caller<'_>,
        builder: &Builder<'_>,
        options: &Options<'_>,
    ) -> Result<Started> {
        caller.require_own(self)?;
        let steps = self.bootstrap(builder)?;
        let starting =
            || Error::new("the cluster is still starting").hint("call `up` again to go on waiting");
        let (started, connection, api, version) =
            until(options.cutoff, self.start(caller)).await.ok_or_else(starting)??;
        let pods_run =
            local::runs_pods(&api).await.map_err(|failure| failure.error("cannot read the cluster"))?;
        let mut notes = Vec::from_iter((!pods_run).then(|| NO_NODE.to_owned()));
        let minor =
            |version: &str| version.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join(".");
        if let Some(wanted) =
            self.spec.kubernetes_version.as_deref().filter(|wanted| minor(wanted) != minor(&version))
        {
            notes.push(format!("The spec asks for Kubernetes {wanted}, but this cluster runs {version}."));
        }
        let mut report = Started {
            ok: true,
            cluster: connection.summary,
            started,
            version,
            pods_run,
            notes,
            bootstrap: Vec::new(),
        };
        for step in steps {
            let wait = options.wait.filter(|_| step.waits);
            let options = Options {
                manager: BOOTSTRAP_MANAGER,
                namespace: &connection.namespace,
                wait,
                ..options.clone()
            };
            let mut deployed = deploy::deploy(&api, step.objects, &options).await?;
            deployed.notes.clear();
            report.ok = deployed.ok;
            report.bootstrap.push(Bootstrapped { name: step.name, deployed });
            if !report.ok {
                break;
            }
        }
        Ok(report)
    }

    async fn start(&self, caller: &Caller<'_>) -> Result<(bool, Connection, Api, String)> {
        let started = match self.driver {
            Driver::Local => self.plane().up(&Servers::find(|name| caller.toolchain.require(name))?).await?,
            Driver::Lo => self.kind().up(self, Docker(caller.toolchain)).await?,
            Driver::Existing => false,
        };
        let (connection, asked) = (caller.connect(Some(self), Purpose::Write)?, Instant::now());
        loop {
            match connection.open().await {
                Ok((api, version)) => return Ok((started, connection, api, version)),
                Err(_) if self.driver != Driver::Existing && asked.elapsed() < WAKE_PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(500)).await
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether Lockgate keeps a cluster for this domain. It may, though the spec has since changed its `kind`.
    pub fn has_own_cluster(&self) -> bool {
        self.folder("clusters").exists() || self.kind().exists()
    }

    /// Whether its cluster is one for `up` to create, and that has not happened.
    pub fn is_absent(&self) -> bool {
        self.driver != Driver::Existing && !self.has_own_cluster()
    }

    /// Stops the cluster and its Tilt, and keeps the data.
    pub fn down(&self, caller: &Caller) -> Result<Stopped> {
        self.stop(caller, || {
            Ok(self.plane().down()? | (self.kind().exists() && self.kind().down(Docker(caller.toolchain))?))
        })
    }

    /// Removes the cluster and its data. The registry keeps its images.
    pub fn destroy(&self, caller: &Caller) -> Result<Stopped> {
        self.stop(caller, || {
            state::remove(&self.folder("tilt"))?;
            Ok(self.plane().destroy()?
                | (self.kind().exists() && self.kind().destroy(Docker(caller.toolchain))?))
        })
    }

    fn stop(&self, caller: &Caller, stop: impl FnOnce() -> Result<bool>) -> Result<Stopped> {
        caller.require_own(self)?;
        let had_tilt = self.has_own_cluster() && tilt::stop(self)?;
        Ok(Stopped { cluster: Summary::of(self), changed: self.has_own_cluster() && stop()? || had_tilt })
    }

    /// What is amiss with a `Local` cluster's processes, some of which can stop unnoticed.
    pub fn stopped_servers(&self) -> Result<Vec<&'static str>> {
        if self.driver == Driver::Local { self.plane().stopped() } else { Ok(Vec::new()) }
    }
}
