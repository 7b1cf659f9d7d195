//! The Rust bindings, through a real Cargo and a real compiler.

mod build_script;
mod compile_errors;
mod examples;
mod joiners;
mod names_file;
mod on_a_host;
mod openapi;
mod random_schemas;
mod round_trip;
mod support;
mod usage;
mod warnings;
