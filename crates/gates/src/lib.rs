//! One pass over a repository. Start at [`check`].
//!
//! The files are listed once and each is read once, on every core. A gate sees each file that it asks
//! for, and then the repository as a whole.

mod cache;
mod config;
mod dotenv;
mod engine;
mod excerpt;
mod gate;
mod gates;
mod observe;
mod path;
mod read;
mod remedy;
mod repo;
mod scan;
mod secrets;
#[cfg(test)]
mod testing;
mod tree;

pub use config::Config;
pub use engine::{Draft, Drafts, Outcome, Request, STACK_BYTES, check};
pub use excerpt::{Excerpt, Reader};
pub use gate::Gate;
pub use gates::ALL;
pub use observe::Observer;
pub use remedy::remedy;
pub use secrets::{redact, redact_all};
pub use tree::Scope;
