//! Names that mean what they say, and stay put under a names file.

mod aliases;
mod changes;
mod editing;
mod history;
mod meanings;
mod openapi;
mod pulling;
mod stability;
mod support;
