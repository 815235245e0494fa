//! `lockgate findings`.

mod recipes;
mod store;
mod triage;
