//! A real node, on which Pods run.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use lockgate_cluster::local::{ControlPlane, Throwaway};
use lockgate_cluster::testing;
use lockgate_common::Home;
use lockgate_toolchain::testing::program;
use lockgate_toolchain::{Package, install};

use crate::support::Ran;

/// Busybox, the only image that the node has. It can pull none.
pub const IMAGE: &str = "lockgate.test/busybox:1";

/// Users have no need of it, so the toolchain leaves it out.
const KUBELET: Package = Package {
    name: "kubelet",
    version: "1.34.3",
    programs: &["kubelet"],
    file: "kubernetes-node-1.34.3-h6950dcc_0.conda",
    size: 41_702_021,
    sha256: "d1f62e267993e810823d9feecd9937b0295115d285a703e345630a9df4131c16",
};

/// A control plane with one Ready node, for the whole test process. Give each test a namespace of its own.
pub fn node() -> &'static ControlPlane {
    static NODE: LazyLock<Throwaway> = LazyLock::new(start);
    &NODE
}

fn start() -> Throwaway {
    assert!(std::env::var_os("LOCKGATE_TEST_SANDBOX").is_some(), "run `cargo xtask test --pods`");
    let plane = testing::private(&[
        "--kubelet-client-certificate=pki/admin.crt",
        "--kubelet-client-key=pki/admin.key",
        "--kubelet-preferred-address-types=InternalIP",
    ]);
    let mut script = Command::new("bash");
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pods/node.sh"));
    script.arg(kubelet()).arg(plane.kubeconfig()).arg(IMAGE).stdin(Stdio::null());
    assert!(script.status().unwrap().success(), "the node did not start");
    for state in ["--for=create", "--for=condition=Ready"] {
        let ran = Ran::of(testing::kubectl(&plane).args(["wait", "node/node", state, "--timeout=120s"]));
        let logs =
            || Ran::of(Command::new("tail").args(["/run/node/containerd.log", "/run/node/kubelet.log"]));
        assert_eq!(ran.code, 0, "{}{}", ran.stderr, logs().stdout);
    }
    plane
}

fn kubelet() -> PathBuf {
    let api_server = program("kube-apiserver");
    let shelf = api_server.ancestors().nth(2).unwrap();
    install(&Home::at(shelf.parent().unwrap()), &KUBELET, &|_, _| {}).unwrap();
    shelf.join(format!("kubelet-{}/kubelet", KUBELET.version))
}

/// xtask runs this first, outside the sandbox, where there is a network to install it from.
#[test]
fn the_kubelet_is_of_the_servers_release() {
    let version = |program| Ran::of(Command::new(program).arg("--version")).stdout;
    assert_eq!(version(kubelet()), version(program("kube-apiserver")));
}
