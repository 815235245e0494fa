//! Selectors, ports and references that match nothing.
//!
//! What kube-linter checks by default belongs to both gates; the other references only to `lint`.

pub(crate) mod ports;
pub(crate) mod references;
pub(crate) mod selectors;

use crate::build::Build;
use crate::flaw::Flaws;

pub(crate) fn check<'a>(build: &Build<'a>, flaws: &mut Flaws<'a>) {
    selectors::check(build, flaws);
    ports::check(build, flaws);
    references::service_accounts(build, flaws);
}
