//! One host's shapes, and how they take in a call or another host's file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use protoagent_generator::internal::Tool;
use serde_json::json;

use super::Known;
use super::shape::{ByTool, MAX_TOOLS, Shape};
use super::variation::{are_unrelated, mixes_text_and_data};

#[derive(Default)]
pub(super) struct Learned {
    shapes: ByTool,
    /// What the file held when it was last read.
    saved: ByTool,
    /// The tools whose shapes the file doesn't have yet, with how their calls compare to its own.
    unsaved: BTreeMap<String, Arguments>,
    /// A hash of the arguments of each tool's latest call. It is never stored.
    latest_arguments: HashMap<String, u64>,
    /// `shapes` as schemas, made when asked for.
    known: Arc<Known>,
    is_known_current: bool,
}

/// How the arguments behind two shapes of one tool compare.
#[derive(Clone, Copy, PartialEq)]
enum Arguments {
    Same,
    MayDiffer,
}

impl Learned {
    pub(super) fn new(shapes: ByTool) -> Self {
        Self {
            saved: shapes.clone(),
            shapes,
            ..Self::default()
        }
    }

    pub(super) fn known(&mut self) -> Arc<Known> {
        if !self.is_known_current {
            let typed = self.shapes.iter().filter(|(_, shape)| !shape.is_lost());
            let schemas = typed.map(|(tool, shape)| (tool.clone(), json!(shape)));
            let known: Known = schemas.collect();
            // A new `Arc` has the catalog built again, which a tool's first prose shouldn't.
            if known != *self.known {
                self.known = Arc::new(known);
            }
            self.is_known_current = true;
        }
        Arc::clone(&self.known)
    }

    pub(super) fn has_lost(&self, tool: &str) -> bool {
        self.shapes.get(tool).is_some_and(Shape::is_lost)
    }

    pub(super) fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// Takes in `seen`, the shape of one call's result.
    pub(super) fn add_call(&mut self, tool: &Tool, hash: u64, seen: Shape) {
        let name = &tool.definition().name;
        let takes_none = tool.declared_arguments().is_some_and(BTreeSet::is_empty);
        let to_any_call = if takes_none {
            Arguments::Same
        } else {
            Arguments::MayDiffer
        };
        let to_latest_call = match self.latest_arguments.insert(name.clone(), hash) {
            Some(latest) if latest == hash => Arguments::Same,
            _ => to_any_call,
        };
        if learn(&mut self.shapes, name, seen, to_latest_call) {
            self.unsaved.insert(name.clone(), to_any_call);
            self.is_known_current = false;
        }
    }

    /// `stored` with the unsaved shapes merged in. So what someone deleted from the file stays out.
    pub(super) fn add_unsaved_to(&self, mut stored: ByTool) -> ByTool {
        for (tool, arguments) in &self.unsaved {
            // Each call was compared to the saved shape as it came.
            let arguments = if stored.get(tool) == self.saved.get(tool) {
                Arguments::Same
            } else {
                *arguments
            };
            if let Some(shape) = self.shapes.get(tool) {
                learn(&mut stored, tool, shape.clone(), arguments);
            }
        }
        stored
    }

    /// Takes on what the file now holds. What calls taught while it was written stays unsaved.
    pub(super) fn adopt_saved(&mut self, saved: &ByTool) {
        let shapes = self.add_unsaved_to(saved.clone());
        self.unsaved
            .retain(|tool, _| shapes.get(tool) != saved.get(tool));
        self.saved.clone_from(saved);
        if shapes != self.shapes {
            self.shapes = shapes;
            self.is_known_current = false;
        }
    }
}

/// Widens a tool's shape to cover `seen`, or gives it up, and returns whether that changed it.
fn learn(shapes: &mut ByTool, tool: &str, seen: Shape, arguments: Arguments) -> bool {
    let before = shapes.get(tool);
    if before.is_none() && shapes.len() >= MAX_TOOLS {
        return false;
    }
    let mut after = before.cloned().unwrap_or_default();
    let varies = arguments == Arguments::MayDiffer && are_unrelated(&after, &seen);
    after.merge(seen);
    after.bound();
    if varies || after.is_lost() || mixes_text_and_data(&after) {
        after = Shape::lost();
    }
    let has_changed = before != Some(&after);
    if has_changed {
        shapes.insert(tool.to_owned(), after);
    }
    has_changed
}
