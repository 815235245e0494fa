//! The private control plane: which release it behaves as, what runs in it, and its end.

use lockgate_cluster::Api;
use lockgate_cluster::json::Fields;
use lockgate_cluster::local::{Servers, Throwaway};
use lockgate_common::Result;
use lockgate_toolchain::{Package, Toolchain};

use crate::Request;
use crate::summary::Receipt;

/// Those that would act on the absence of nodes and volumes are left out, and so is the one that starts Jobs.
const CONTROLLERS: &str = "deployment,replicaset,statefulset,job,replicationcontroller,resourcequota,serviceaccount,root-ca-cert-publisher";
/// These take long to start, and matter only where something is deleted or someone else uses the copy.
const MORE_CONTROLLERS: &str =
    "garbagecollector,namespace,pvc-protection,clusterrole-aggregation,endpointslice";
/// How many earlier releases a Kubernetes server can behave as, and the first that any can.
const EMULATED: u32 = 3;
const FIRST_EMULATED: u32 = 31;

/// The minor release that a cluster behaves as.
pub(crate) async fn minor(api: &Api) -> Result<Option<u32>> {
    let version =
        api.get("/version").await.map_err(|failure| failure.error("cannot read the cluster's version"))?;
    // Providers write `31+`.
    Ok(["/emulationMinor", "/minor"]
        .iter()
        .find_map(|path| version.text(path).trim_end_matches('+').parse().ok()))
}

pub(super) fn choose(request: &Request, wanted: Option<u32>) -> Result<Servers> {
    let toolchain = request.builder.renderer.toolchain;
    let mut servers = Servers::find(|name| toolchain.require(name))?;
    let options = &request.options;
    let needs_more = options.prune || options.force_recreate || request.keep || !request.command.is_empty();
    let more = if needs_more { format!(",{MORE_CONTROLLERS}") } else { String::new() };
    servers.controller_flags.push(format!("--controllers={CONTROLLERS}{more}"));
    servers.has_scheduler = false;
    if let Some(minor) = wanted.and_then(|wanted| emulation(toolchain, wanted)) {
        servers.api_server_flags.push(format!("--emulated-version=1.{minor}"));
        servers.controller_flags.push(format!("--emulated-version=1.{minor}"));
    }
    Ok(servers)
}

/// The release nearest to `wanted` that the server at hand can behave as, unless that is its own.
fn emulation(toolchain: &Toolchain, wanted: u32) -> Option<u32> {
    let minor_of = |version: &str| version.split('.').nth(1)?.parse::<u32>().ok();
    // Asking takes a tenth of a second.
    if minor_of(Package::named("kubernetes").ok()?.version) == Some(wanted) {
        return None;
    }
    let said = lockgate_toolchain::command(&toolchain.find("kube-apiserver")?.path, &toolchain.search_path())
        .arg("--version")
        .output()
        .ok()?;
    let own = minor_of(&String::from_utf8_lossy(&said.stdout))?;
    Some(wanted.max(own.saturating_sub(EMULATED)).max(FIRST_EMULATED)).filter(|minor| *minor < own)
}

/// Ends it, and looks for what is left.
pub(super) async fn end(plane: Throwaway, api: &Api) -> Receipt {
    let folder = plane.kubeconfig().with_file_name("");
    drop(plane);
    let answers = api.get("/version").await.is_ok().then(|| "its API server".to_owned());
    let remaining: Vec<_> =
        answers.into_iter().chain(folder.exists().then(|| folder.display().to_string())).collect();
    Receipt { complete: remaining.is_empty(), remaining, ..Receipt::default() }
}
