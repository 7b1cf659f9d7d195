//! Reading definitions and user tools, and the diagnostics that come of it.

mod diagnostics;
mod encodings;
mod limits;
mod mutation;
mod openapi;
mod pull;
mod shapes;
mod support;
mod tool_schema;
mod user_tools;
mod yaml;
