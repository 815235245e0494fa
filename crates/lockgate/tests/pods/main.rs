//! Tests in which Pods really run. They need root, so only `cargo xtask test --pods` runs them.

mod disk;
mod node;
mod rehearse;
mod workloads;

// The fixtures of the other tests, of which these use a part.
#[allow(dead_code)]
#[path = "../cli"]
mod cli {
    pub mod cluster {
        pub mod bed;
    }
    pub mod mcp {
        pub mod clients;
    }
    pub mod project {
        pub mod site;
    }
    pub mod rehearse {
        pub mod suite;
    }
    pub mod support;
}
use cli::rehearse::suite;
use cli::{cluster, mcp, project, support};
