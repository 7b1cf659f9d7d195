//! The tools that a source was found to hold.

use crate::definition::Definition;
use crate::diagnostic::Diagnostic;

/// What a source holds.
#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The usable tools, in the source's order.
    pub definitions: Vec<Definition>,
    /// What is wrong with the entries that were skipped.
    pub faults: Vec<Diagnostic>,
}

/// `GROUP_NAME` for a tool of a server or a namespace, unless its name starts that way already.
pub fn qualified(group: &str, name: &str) -> String {
    let prefix = format!("{group}_");
    if name.starts_with(&prefix) {
        name.to_owned()
    } else {
        prefix + name
    }
}
