//! Real control planes for tests, from the pinned programs. None outlives the test process.

use std::process::Command;
use std::sync::LazyLock;

use lockgate_toolchain::testing::program;

use crate::block_on;
use crate::local::{ControlPlane, Servers, Throwaway};

/// One for the whole test process. Give each test a namespace of its own.
pub fn shared() -> &'static ControlPlane {
    static SHARED: LazyLock<Throwaway> = LazyLock::new(|| private(&[]));
    &SHARED
}

/// One for a test that changes the whole cluster, or needs `flags` on the API server.
pub fn private(flags: &[&str]) -> Throwaway {
    start(|servers| servers.api_server_flags = flags.iter().map(|flag| (*flag).to_owned()).collect())
}

/// One whose servers `adjust` has changed.
pub fn start(adjust: impl FnOnce(&mut Servers)) -> Throwaway {
    let mut servers = Servers::find(|name| Ok(program(name))).expect("the pinned servers");
    adjust(&mut servers);
    // On a thread of its own, since the test may be on a runtime already.
    let start = move || block_on(Throwaway::start(&std::env::temp_dir(), &servers));
    std::thread::spawn(start).join().expect("no panic").unwrap_or_else(|error| panic!("{error}"))
}

/// The pinned kubectl, as the administrator of `plane`. It uses no file of the user's.
pub fn kubectl(plane: &ControlPlane) -> Command {
    let mut kubectl = Command::new(program("kubectl"));
    kubectl
        .env_clear()
        .env("KUBECONFIG", plane.kubeconfig())
        .env("HOME", plane.kubeconfig().with_file_name("home"));
    kubectl
}
