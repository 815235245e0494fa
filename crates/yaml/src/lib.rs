//! YAML with source spans and Kubernetes' scalar rules.
//!
//! [`parse`] builds a tree of [`Node`]s; [`validate`] only checks. Both take JSON too, and both
//! refuse input that nests or expands beyond a limit with [`ErrorKind::Limit`], so that code which
//! walks a tree may recurse freely.
//!
//! ```
//! let text = "base: &base {mode: 0644}\nvolume:\n  <<: *base\n";
//! let documents = lockgate_yaml::parse(text)?;
//! let mode = documents[0].at(&["volume", "mode"]).unwrap();
//! assert_eq!(mode.as_i64(), Some(420));
//! assert_eq!(&text[mode.span()], "0644");
//! # Ok::<(), lockgate_yaml::Error>(())
//! ```

mod error;
mod events;
mod mend;
mod node;
mod scalar;
mod tree;
mod validate;

pub use error::{Error, ErrorKind};
pub use events::MAX_DEPTH;
pub use node::{Entry, Node};
pub use scalar::Scalar;
pub use tree::{documents, parse};
pub use validate::{DuplicateKey, validate};
