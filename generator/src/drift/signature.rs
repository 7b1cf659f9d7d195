//! Compares the Python functions of two versions of a tool.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::change::{Change, ChangeKind};
use super::literal::listed;
use super::place::{self, Step};
use crate::catalog::Tool;
use crate::definition::Part;
use crate::diagnostic::quoted;
use crate::python::PythonModule;

/// What a script that calls a tool depends on.
pub struct Signature<'a> {
    tool: &'a str,
    function: &'a str,
    /// Each parameter's name in the schema and in Python.
    parameters: &'a [(String, String)],
    /// How many of those may be given by position.
    positional: usize,
    /// The optional arguments that `None` leaves out.
    omitted_by_none: BTreeSet<&'a str>,
    /// Those for which it sends a null that isn't their default.
    cleared_by_none: BTreeSet<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn new(module: &'a PythonModule, tool: &'a Tool) -> Self {
        let (mut omitted_by_none, mut cleared_by_none) = (BTreeSet::new(), BTreeSet::new());
        for field in tool.arguments().fields.iter().filter(|one| !one.required) {
            if !module.catalog().model().admits_null(field.ty) {
                omitted_by_none.insert(field.name.as_str());
            } else if field.notes.default != Some(Value::Null) {
                cleared_by_none.insert(field.name.as_str());
            }
        }
        Self {
            omitted_by_none,
            cleared_by_none,
            tool: tool.name(),
            function: module.function_name(tool),
            parameters: module.parameters(tool),
            positional: module.positional(tool).len(),
        }
    }

    pub fn changes_to(&self, new: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        // A renamed tool's function has another name as a matter of course.
        if self.tool == new.tool && self.function != new.function {
            changes.push(self.renaming("function", self.function, new.function));
        }
        let numbered = new.parameters.iter().enumerate();
        let now: BTreeMap<_, _> = numbered
            .map(|(at, (key, name))| (key, (at, name)))
            .collect();
        let mut has_moved = false;
        for (position, (key, name)) in self.parameters.iter().enumerate() {
            let Some(&(new_position, new_name)) = now.get(key) else {
                continue;
            };
            if name != new_name {
                changes.push(Change {
                    place: Some(place::written(Part::Input, &[Step::Field(key)])),
                    ..self.renaming("parameter", name, new_name)
                });
            }
            let stays = new_position == position && new_position < new.positional;
            has_moved |= position < self.positional && !stays;
        }
        if has_moved {
            let [was, is] = [self, new].map(Self::positional_names);
            let message =
                format!("its positional Python parameters were ({was}), and are now ({is})");
            changes.push(Change::new(
                self.tool,
                ChangeKind::PythonPosition,
                true,
                message,
            ));
        }
        let now_sent = self.omitted_by_none.intersection(&new.cleared_by_none);
        changes.extend(now_sent.map(|key| self.none_is_sent(key)));
        changes
    }

    fn none_is_sent(&self, key: &str) -> Change {
        let message = "Python's `None` left it out, and is now sent as null \
            (can't decide: the tool may treat the two alike)";
        Change {
            place: Some(place::written(Part::Input, &[Step::Field(key)])),
            undecided: true,
            ..Change::new(self.tool, ChangeKind::PythonNone, true, message)
        }
    }

    fn renaming(&self, what: &str, old: &str, new: &str) -> Change {
        let message = format!(
            "its Python {what} was {}, and is now {}",
            quoted(old),
            quoted(new)
        );
        Change::new(self.tool, ChangeKind::PythonName, true, message)
    }

    fn positional_names(&self) -> String {
        let positional = self.parameters.iter().take(self.positional);
        listed(positional.map(|(_, name)| name.clone()))
    }
}
