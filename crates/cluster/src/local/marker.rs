//! How a cluster says that it runs no Pods, whichever kubeconfig leads to it.

use serde_json::json;

use crate::api::{APPLY, Api, Failure, Query, Resource, side_by_side};
use crate::json::Fields;

const NAME: &str = "lockgate-local";
const MARKER: &str = "/api/v1/namespaces/kube-public/configmaps/lockgate-local";

/// What every report on such a cluster says.
pub const NO_NODE: &str = "This cluster has no node: workloads are admitted, but no Pod runs.";

/// Writes the marker, and lets every identity read it.
pub(super) async fn write(api: &Api) -> Result<(), Failure> {
    let rbac = |plural| format!("/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public/{plural}/{NAME}");
    let objects = [
        (
            MARKER.to_owned(),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"version": "1", "about": NO_NODE}}),
        ),
        (
            rbac("roles"),
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role",
                "rules": [{"apiGroups": [""], "resources": ["configmaps"], "resourceNames": [NAME], "verbs": ["get"]}]}),
        ),
        (
            rbac("rolebindings"),
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding",
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": NAME},
                "subjects": [{"kind": "Group", "name": "system:authenticated"}]}),
        ),
        // Its controller is still starting, and no Pod is admitted without it.
        (
            "/api/v1/namespaces/default/serviceaccounts/default".to_owned(),
            json!({"apiVersion": "v1", "kind": "ServiceAccount"}),
        ),
    ];
    let objects = objects.map(|(path, mut object)| {
        object["metadata"]["name"] = path.rsplit('/').next().into();
        (format!("{path}?fieldManager={NAME}&force=true"), object)
    });
    let written = side_by_side(objects.iter().map(|(path, object)| api.patch(path, APPLY, object))).await;
    written.into_iter().try_for_each(|reply| reply.map(drop))
}

/// False for a marked cluster, unless someone has joined a node to it.
pub async fn runs_pods(api: &Api) -> Result<bool, Failure> {
    match api.get(MARKER).await {
        Ok(_) => {}
        Err(failure) if matches!(failure.code, 403 | 404) => return Ok(true),
        Err(failure) => return Err(failure),
    }
    let nodes = api.list(&Resource::new("v1", "Node", "nodes", false), Query::default(), |_| {}).await;
    Ok(nodes.is_ok_and(|nodes| nodes.items.iter().any(|node| node.condition("Ready", "True").is_some())))
}
