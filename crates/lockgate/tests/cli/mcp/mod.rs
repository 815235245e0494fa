mod advisories;
mod agent_loop;
mod catalog;
pub mod clients;
mod editors;
mod http;
mod log;
mod status;
mod stdio;
