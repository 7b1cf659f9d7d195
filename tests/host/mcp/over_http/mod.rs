//! `serve --http`. The official clients also run the scenarios of `serve.rs` through it.

mod access;
mod bounds;
mod callers;
mod crowd;
mod messages;
pub mod served;
mod shutdown;
mod wire;
