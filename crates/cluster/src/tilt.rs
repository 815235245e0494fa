//! Tilt in the background, on a domain's cluster.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use lockgate_common::{Error, OrFail, Result};
use lockgate_project::trust::Item;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::daemon::{self, Daemon, POLL};
use crate::json::Fields;
use crate::site::{Caller, Driver, Purpose, Site};
use crate::{Mask, Redact, state};

const USUAL_PORT: u16 = 10350;
const START_PATIENCE: Duration = Duration::from_secs(35);
/// For Tilt to end the programs that it serves.
const GRACE: Duration = Duration::from_secs(15);
/// What Tilt calls its own reading of the Tiltfile.
const TILTFILE: &str = "(Tiltfile)";

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// It runs, and no resource has an error.
    pub ok: bool,
    pub running: bool,
    /// Whether this command started or stopped it.
    pub changed: bool,
    pub url: Option<String>,
    pub log: Option<PathBuf>,
    /// Those with an error first.
    pub resources: Vec<Resource>,
}

#[derive(Debug, Serialize)]
pub struct Resource {
    pub name: String,
    /// Tilt's words: `ok`, `pending`, `in_progress`, `error`, `none` or `not_applicable`.
    pub update: String,
    pub runtime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Resource {
    pub fn is_failing(&self) -> bool {
        self.update == "error" || self.runtime == "error"
    }
}

#[derive(Serialize, Deserialize)]
struct Record {
    port: u16,
}

fn server(folder: &Path) -> Daemon<'_> {
    Daemon { folder, name: "tilt" }
}

/// Keeps Tilt to files of ours, and away from the project's untrusted programs.
fn prepare<'a>(command: &'a mut Command, folder: &Path, caller: &Caller) -> &'a mut Command {
    command
        .env("TILT_DEV_DIR", folder.join("state"))
        .env("KUBECONFIG", folder.join("kubeconfig"))
        .env("TILT_DISABLE_ANALYTICS", "1");
    if caller.roots.is_some() { command.env("PATH", caller.toolchain.search_path()) } else { command }
}

/// Starts Tilt, unless it is running, and waits until it has read the Tiltfile.
pub async fn up(site: &Site, caller: &Caller<'_>, redact: Redact) -> Result<Report> {
    let (folder, asked) = (site.folder("tilt"), Instant::now());
    let _lock = state::lock(&folder)?;
    let changed = !server(&folder).is_running()?;
    if changed {
        start(site, caller, &folder).await?;
    }
    loop {
        server(&folder).require_running().map_err(|error| Mask::new(redact, []).error(error))?;
        let report = status(site, caller, redact).map(|report| Report { changed, ..report });
        let is_read = |it: &Resource| it.name == TILTFILE && matches!(it.update.as_str(), "ok" | "error");
        if asked.elapsed() > START_PATIENCE
            || report.as_ref().is_ok_and(|report| report.resources.iter().any(is_read))
        {
            return report;
        }
        tokio::time::sleep(30 * POLL).await;
    }
}

async fn start(site: &Site, caller: &Caller<'_>, folder: &Path) -> Result<()> {
    let (root, bounds) = (&site.project.root, &site.project.bounds);
    let mut tiltfile = root.join("Tiltfile");
    if bounds.read(&tiltfile)?.is_none() {
        return Err(
            Error::new("the project has no Tiltfile").hint(format!("create {}", bounds.name(&tiltfile)))
        );
    }
    if caller.roots.is_some() {
        caller.require(Item::program(bounds, &tiltfile))?;
    }
    let (connection, program) =
        (caller.connect(Some(site), Purpose::Write)?, caller.toolchain.require("tilt")?);
    connection.open().await?;
    state::write(&folder.join("kubeconfig"), connection.kubeconfig()?)?;
    if connection.summary.driver == Driver::Local {
        // Tilt takes any cluster that it does not know for production. A JSON string is a Starlark string.
        let (context, included) =
            (Value::from(connection.summary.context), Value::from(tiltfile.to_string_lossy()));
        tiltfile = folder.join("Tiltfile");
        state::write(&tiltfile, format!("allow_k8s_contexts({context})\ninclude({included})\n"))?;
    }
    let [port] =
        daemon::free_ports(Some(site.number("/tilt/port")?.filter(|port| *port > 0).unwrap_or(USUAL_PORT)))?;
    state::save(&folder.join("tilt.json"), &Record { port })?;
    let mut command = daemon::command(&program);
    command.args([
        "up",
        "--stream",
        "--host=127.0.0.1",
        &format!("--port={port}"),
        &format!("--namespace={}", connection.namespace),
        "--file",
    ]);
    command.arg(tiltfile).current_dir(root).env("DOMAIN_NAME", &site.domain.name);
    server(folder).start(prepare(&mut command, folder, caller), None).map(drop)
}

pub fn status(site: &Site, caller: &Caller, redact: Redact) -> Result<Report> {
    let (folder, mask) = (site.folder("tilt"), Mask::new(redact, []));
    let is_running = server(&folder).is_running()?;
    let Some(Record { port }) = state::load(&folder.join("tilt.json"))?.filter(|_| is_running) else {
        return Ok(Report::default());
    };
    let mut get =
        lockgate_toolchain::command(&caller.toolchain.require("tilt")?, &caller.toolchain.search_path());
    get.args(["get", "uiresources", "--output=json", "--host=127.0.0.1", &format!("--port={port}")]);
    let output = prepare(&mut get, &folder, caller).output().or_fail(|| "cannot start tilt")?;
    let listed: Value =
        serde_json::from_slice(&output.stdout).ok().filter(|_| output.status.success()).ok_or_else(|| {
            mask.error(
                Error::new("Tilt does not answer")
                    .cause(daemon::last_words(&output.stderr))
                    .hint("run `lockgate tilt down`, then `lockgate tilt up`"),
            )
        })?;
    let resource = |item: &Value| Resource {
        name: item.name().into(),
        update: item.text("/status/updateStatus").into(),
        runtime: item.text("/status/runtimeStatus").into(),
        error: Some(item.text("/status/buildHistory/0/error"))
            .filter(|error| !error.is_empty())
            .map(|error| mask.message(error)),
    };
    let mut resources: Vec<_> = listed.list("/items").iter().map(resource).collect();
    resources.sort_by_key(|resource| (!resource.is_failing(), resource.name.clone()));
    let (url, log) = (Some(format!("http://127.0.0.1:{port}")), Some(server(&folder).log()));
    Ok(Report {
        ok: !resources.iter().any(Resource::is_failing),
        running: true,
        changed: false,
        url,
        log,
        resources,
    })
}

/// Stops Tilt, and leaves what it deployed. Returns whether it was running.
pub fn stop(site: &Site) -> Result<bool> {
    let folder = site.folder("tilt");
    let _lock = state::lock(&folder)?;
    server(&folder).stop(GRACE)
}
