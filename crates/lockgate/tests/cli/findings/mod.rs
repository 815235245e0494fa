//! `lockgate findings`.

mod recipes;
mod report;
mod store;
mod triage;
