//! From schemas to types, the Python stub and the prompt, checked with real interpreters and type checkers.

mod checkers;
mod client;
mod dialects;
mod faults;
mod fixtures;
mod hints;
mod local_faults;
mod meant;
mod names;
mod openapi;
mod prompt;
mod prompt_formats;
mod random;
mod scale;
mod schemas;
mod shapes;
mod stand_in;
mod support;
mod text;
