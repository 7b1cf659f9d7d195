//! The host library and the command, end to end, on a real Python.

mod mcp;
mod model;
mod support;
