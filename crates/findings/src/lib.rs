//! The one finding type, and all that needs nothing else: the store, remediation and report formats.
//!
//! A check makes [`Hit`]s. Each becomes an [`Observation`], which holds no matched text, and the
//! [`Store`] turns observations into [`Finding`]s with an id and a status.

mod directive;
mod finding;
pub mod github;
mod hit;
pub mod html;
mod observation;
mod remediation;
mod report;
pub mod sarif;
mod source;
mod store;

pub use directive::Directive;
pub use finding::{BySeverity, Finding, Severity, Status};
pub use hit::{About, Hit, Rule};
pub use observation::{Fingerprint, FingerprintKey, Observation};
pub use remediation::{Confidence, EditOp, FileEdit, Recipe, Remediation, Remedy, ShellCommand, shell_word};
pub use report::{CheckReport, Skipped};
pub use source::{Site, Source};
pub use store::{Count, Day, Filter, Page, RecordedScore, Sort, Stats, Store};
