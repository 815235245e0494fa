//! What is unsafe or fragile.

pub(crate) mod budgets;
pub(crate) mod cluster;
pub(crate) mod exposure;
mod pod_security;
pub(crate) mod rbac;
pub(crate) mod score;
pub(crate) mod workloads;

use lockgate_findings::Rule;

use crate::build::Build;
use crate::flaw::Flaws;
use crate::wiring::{ports, references, selectors};
use crate::{domain, gaps, lint};

pub(crate) const RULES: &[&[&Rule]] = &[
    pod_security::RULES,
    workloads::RULES,
    budgets::RULES,
    rbac::RULES,
    exposure::RULES,
    cluster::RULES,
    selectors::RULES,
    ports::RULES,
    &[&references::ACCOUNT, &domain::spec::SPEC],
    lint::apis::RULES,
    gaps::RULES,
];

pub(crate) fn check<'a>(build: &Build<'a>, is_domain: bool, flaws: &mut Flaws<'a>) {
    pod_security::check(build, flaws);
    workloads::check(build, flaws);
    budgets::check(build, flaws);
    rbac::check(build, flaws);
    exposure::check(build, is_domain, flaws);
}
