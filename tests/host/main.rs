//! The host library and the command, end to end, on a real Python.

mod audit;
mod bridge;
mod builtins;
mod cache_folder;
mod commands;
mod config;
mod confinement;
mod costly_schemas;
mod data_work;
mod endings;
mod manual;
mod mcp;
mod model;
mod module_bytecode;
mod policy;
mod prestart;
mod processes;
mod results;
mod runs;
mod selection;
mod sessions;
mod support;
mod tools;
mod user_tool_agent;
mod user_tools;
mod waiting;
