//! How each server is started. Files are named from the cluster's folder, in which the servers run.

/// One flag to a word.
fn words(flags: &str) -> Vec<String> {
    flags.split_whitespace().map(str::to_owned).collect()
}

pub(super) fn etcd(client: u16, peer: u16, is_disposable: bool) -> Vec<String> {
    let (client, peer) = (format!("https://127.0.0.1:{client}"), format!("https://127.0.0.1:{peer}"));
    // A lone member waits out one election timeout at each start.
    words(&format!(
        "--data-dir=etcd --logger=zap --log-level=warn --heartbeat-interval=10 --election-timeout=50
        --listen-client-urls={client} --advertise-client-urls={client}
        --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}
        --client-cert-auth --trusted-ca-file=pki/etcd-ca.crt --cert-file=pki/etcd.pem --key-file=pki/etcd.pem
        --peer-client-cert-auth --peer-trusted-ca-file=pki/etcd-ca.crt
        --peer-cert-file=pki/etcd.pem --peer-key-file=pki/etcd.pem
        --enable-grpc-gateway=false --unsafe-no-fsync={is_disposable}"
    ))
}

pub(super) fn api_server(port: u16, etcd: u16) -> Vec<String> {
    // The watch cache needs progress reports that etcd 3.4 does not send.
    words(&format!(
        "--bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
        --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/16
        --tls-cert-file=pki/apiserver.pem --tls-private-key-file=pki/apiserver.pem --client-ca-file=pki/ca.crt
        --anonymous-auth=false --authorization-mode=Node,RBAC --allow-privileged --profiling=false
        --etcd-servers=https://127.0.0.1:{etcd} --etcd-cafile=pki/etcd-ca.crt
        --etcd-certfile=pki/etcd.pem --etcd-keyfile=pki/etcd.pem
        --service-account-issuer=https://kubernetes.default.svc.cluster.local
        --service-account-key-file=pki/tokens.pub --service-account-signing-key-file=pki/tokens.key
        --watch-cache=false --enable-priority-and-fairness=false"
    ))
}

/// Neither of them opens a port.
const CONTROLLER: &str =
    "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --kube-api-qps=500 --kube-api-burst=1000";

pub(super) fn controller_manager() -> Vec<String> {
    // Left to itself, it creates its folder of volume plugins under /usr.
    words(&format!(
        "{CONTROLLER} --root-ca-file=pki/ca.crt --service-account-private-key-file=pki/tokens.key
        --cluster-signing-cert-file=pki/ca.crt --cluster-signing-key-file=pki/ca.key
        --flex-volume-plugin-dir=volume-plugins"
    ))
}

pub(super) fn scheduler() -> Vec<String> {
    words(CONTROLLER)
}
