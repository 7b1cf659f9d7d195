//! What changed between two lists of tools, and whether it breaks a caller.

mod arguments;
mod limits;
mod openapi;
mod random;
mod refactorings;
mod results;
mod support;
mod tools;
