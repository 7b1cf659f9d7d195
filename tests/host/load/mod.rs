//! No script can take the host, its neighbours or the audit down.

mod admission;
mod audit_recovery;
mod cache;
mod call_memory;
mod dead_folders;
pub mod requests;
mod run_limits;
mod serving_thread;
mod signals;
mod soak;
mod unread_output;
