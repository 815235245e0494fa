//! A control plane as plain processes on loopback: etcd, the API server and the two controllers.
//!
//! A [`ControlPlane`] keeps its data and outlives its caller. A [`Throwaway`] does neither.

mod flags;
mod marker;
mod pki;
mod throwaway;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::config::Kubeconfig;
use lockgate_common::{OrFail, Result};
use serde::{Deserialize, Serialize};

use crate::api::{Api, within};
use crate::daemon::{self, Daemon, POLL};
use crate::state;
pub use marker::{NO_NODE, runs_pods};
pub use throwaway::Throwaway;

/// The name of its kubeconfig's one context.
pub const CONTEXT: &str = "lockgate-local";

const ETCD: &str = "etcd";
const API_SERVER: &str = "kube-apiserver";
const CONTROLLER_MANAGER: &str = "kube-controller-manager";
const SCHEDULER: &str = "kube-scheduler";
/// In the order in which they start.
pub const SERVERS: [&str; 4] = [ETCD, API_SERVER, CONTROLLER_MANAGER, SCHEDULER];

const START_PATIENCE: Duration = Duration::from_secs(180);
/// A server that has been running and does not become ready in this time is started again.
const HUNG: Duration = Duration::from_secs(15);
const ETCD_GRACE: Duration = Duration::from_secs(5);
/// Another program can take a port between our choosing it and the server's opening it.
const PORT_ATTEMPTS: usize = 4;

/// What to run.
#[derive(Debug, Clone)]
pub struct Servers {
    /// In the order of [`SERVERS`].
    programs: Vec<PathBuf>,
    /// Added to the API server's own, over which they win.
    pub api_server_flags: Vec<String>,
    /// The same, for the controller manager.
    pub controller_flags: Vec<String>,
    pub has_scheduler: bool,
}

impl Servers {
    /// `locate` gives the path of the program of a name.
    pub fn find(locate: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        Ok(Self {
            programs: SERVERS.into_iter().map(locate).collect::<Result<_>>()?,
            api_server_flags: Vec::new(),
            controller_flags: Vec::new(),
            has_scheduler: true,
        })
    }
}

/// The control plane whose files lie in one folder. Naming it creates nothing.
#[derive(Debug, Clone)]
pub struct ControlPlane {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// Kept across restarts, so that copies of the kubeconfig go on working.
    port: u16,
}

impl ControlPlane {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// An administrator's. It exists from the first start on.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    pub fn api(&self) -> Result<Api> {
        let failed = || format!("cannot use {}", self.kubeconfig().display());
        let kubeconfig = Kubeconfig::from_yaml(&state::read(&self.kubeconfig())?);
        let config = kubeconfig.and_then(kube::Config::try_from).map_err(|_| "it is damaged");
        let mut config = config.or_fail(failed)?;
        config.proxy_url = None;
        Api::new(config)
    }

    fn daemon(&self, name: &'static str) -> Daemon<'_> {
        Daemon { folder: &self.folder, name }
    }

    /// The servers that are not running.
    pub fn stopped(&self) -> Result<Vec<&'static str>> {
        let stopped = |name| self.daemon(name).is_running().map(|is_running| (!is_running).then_some(name));
        SERVERS.into_iter().filter_map(|name| stopped(name).transpose()).collect()
    }

    /// Starts whatever is not running. Returns whether there was any such thing.
    pub async fn up(&self, servers: &Servers) -> Result<bool> {
        let _lock = state::lock(&self.folder)?;
        let mut launch = Launch { plane: self, servers, tether: None, children: &mut Vec::new() };
        launch.run().await?;
        Ok(!launch.children.is_empty())
    }

    /// Stops the servers and keeps the data. Returns whether any was running.
    pub fn down(&self) -> Result<bool> {
        let _lock = state::lock(&self.folder)?;
        self.stop()
    }

    /// Returns whether there was a cluster.
    pub fn destroy(&self) -> Result<bool> {
        let _lock = state::lock(&self.folder)?;
        self.stop()?;
        state::remove(&self.folder)
    }

    fn stop(&self) -> Result<bool> {
        // Only etcd has anything to save, and the API server would wait a minute for its watchers.
        let grace = |name| if name == ETCD { ETCD_GRACE } else { Duration::ZERO };
        SERVERS.into_iter().rev().try_fold(false, |any, name| Ok(self.daemon(name).stop(grace(name))? || any))
    }

    fn write_kubeconfig(&self, port: u16) -> Result<()> {
        let data = |name| state::read(&self.folder.join("pki").join(name)).map(|pem| STANDARD.encode(pem));
        let (authority, certificate, key) = (data("ca.crt")?, data("admin.crt")?, data("admin.key")?);
        let kubeconfig = format!(
            "apiVersion: v1
kind: Config
current-context: {CONTEXT}
contexts:
- name: {CONTEXT}
  context:
    cluster: {CONTEXT}
    user: {CONTEXT}
clusters:
- name: {CONTEXT}
  cluster:
    server: https://127.0.0.1:{port}
    certificate-authority-data: {authority}
users:
- name: {CONTEXT}
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
"
        );
        state::write(&self.kubeconfig(), kubeconfig)
    }
}

/// One attempt to get every server running.
struct Launch<'a> {
    plane: &'a ControlPlane,
    servers: &'a Servers,
    /// The process group of a throwaway control plane.
    tether: Option<u32>,
    children: &'a mut Vec<Child>,
}

impl Launch<'_> {
    async fn run(&mut self) -> Result<()> {
        let plane = self.plane;
        let has_core = plane.daemon(ETCD).is_running()? && plane.daemon(API_SERVER).is_running()?;
        let api = match if has_core { self.await_api(HUNG).await.ok() } else { None } {
            Some(api) => api,
            None => self.restart_core().await?,
        };
        // Started earlier, they would find the API server not ready and sleep for a second.
        let is_wanted = |name: &&str| *name != SCHEDULER || self.servers.has_scheduler;
        let wanted: Vec<_> = SERVERS.into_iter().filter(is_wanted).collect();
        let controllers = [flags::controller_manager(), self.servers.controller_flags.clone()].concat();
        for (name, flags) in [(CONTROLLER_MANAGER, controllers), (SCHEDULER, flags::scheduler())] {
            if wanted.contains(&name) && !plane.daemon(name).is_running()? {
                self.start(name, &flags)?;
            }
        }
        let asked = Instant::now();
        // The system namespaces may appear a moment after the server is ready.
        while let Err(failure) = marker::write(&api).await {
            if failure.code != 404 || asked.elapsed() > HUNG {
                return Err(failure.error("cannot mark the cluster as one without a node"));
            }
            tokio::time::sleep(POLL).await;
        }
        wanted.into_iter().try_for_each(|name| plane.daemon(name).require_running())
    }

    async fn restart_core(&mut self) -> Result<Api> {
        self.plane.stop()?;
        let mut attempts = 1;
        loop {
            let error = match self.start_core().await {
                Ok(api) => return Ok(api),
                Err(error) => error,
            };
            self.plane.stop()?;
            if attempts == PORT_ATTEMPTS || !error.to_string().contains("address already in use") {
                return Err(error);
            }
            attempts += 1;
        }
    }

    async fn start_core(&mut self) -> Result<Api> {
        let (plane, record) = (self.plane, self.plane.folder.join("cluster.json"));
        let wanted = state::load::<Record>(&record)?.map(|record| record.port);
        let [port, etcd, peer] = daemon::free_ports(wanted)?;
        pki::ensure(&plane.folder.join("pki"))?;
        self.start(ETCD, &flags::etcd(etcd, peer, self.tether.is_some()))?;
        state::save(&record, &Record { port })?;
        plane.write_kubeconfig(port)?;
        let started = Instant::now();
        // Refused once, the API server would not try again for a second.
        while !daemon::is_listening(etcd) && started.elapsed() < START_PATIENCE {
            plane.daemon(ETCD).require_running()?;
            tokio::time::sleep(POLL / 4).await;
        }
        self.start(
            API_SERVER,
            &[flags::api_server(port, etcd), self.servers.api_server_flags.clone()].concat(),
        )?;
        self.await_api(START_PATIENCE).await
    }

    async fn await_api(&self, patience: Duration) -> Result<Api> {
        let (api, started) = (self.plane.api()?, Instant::now());
        while within(Duration::from_secs(5), api.text("/readyz")).await.is_err() {
            [ETCD, API_SERVER].into_iter().try_for_each(|name| self.plane.daemon(name).require_running())?;
            if started.elapsed() > patience {
                return Err(self
                    .plane
                    .daemon(API_SERVER)
                    .failure(&format!("was not ready after {} s", patience.as_secs())));
            }
            tokio::time::sleep(2 * POLL).await;
        }
        Ok(api)
    }

    fn start(&mut self, name: &'static str, flags: &[String]) -> Result<()> {
        let mut programs = SERVERS.iter().zip(&self.servers.programs);
        let program = programs.find(|(known, _)| **known == name).map_or(Path::new(name), |(_, path)| path);
        let mut command = daemon::command(program);
        // etcd reads its settings from the environment too. Collecting garbage less often shortens the start.
        command.args(flags).current_dir(&self.plane.folder).env_clear().env("GOGC", "400");
        self.children.push(self.plane.daemon(name).start(&mut command, self.tether)?);
        Ok(())
    }
}
