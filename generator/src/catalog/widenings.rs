//! Finds where a type is wider than its schema.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value;

use super::tool::Tool;
use crate::definition::Part;
use crate::diagnostic::Diagnostic;
use crate::model::{lower_arguments, lower_result};
use crate::pointer::push_step;
use crate::schema::{Schema, address};

/// A part of a schema whose type admits more than it does. They are reported in this type's order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Widening {
    /// The tool's index in the catalog.
    pub tool: usize,
    pub part: Part,
    /// Into the schema as written.
    pub pointer: String,
    pub reason: &'static str,
}

impl Widening {
    pub fn diagnostic(&self, tools: &[Tool]) -> Diagnostic {
        let message = format!("the type is wider than the schema: {}", self.reason);
        let definition = tools[self.tool].definition();
        definition.fault(self.part, &self.pointer, message)
    }
}

/// Lowers each schema again, since few callers ask and a catalog keeps no record of them.
pub fn find(tools: &[Tool]) -> BTreeSet<Widening> {
    let mut found = BTreeSet::new();
    for (index, tool) in tools.iter().enumerate() {
        let input = tool.own_form(Part::Input);
        let output = tool.own_form(Part::Output);
        let mut add = |part, schema, widened: Vec<(&Value, &'static str)>| {
            let pointers = written_pointers(schema, &widened);
            for (subschema, reason) in widened {
                found.insert(Widening {
                    tool: index,
                    part,
                    pointer: pointers[&address(subschema)].clone(),
                    reason,
                });
            }
        };
        if let Some(schema) = &input
            && let Some(lowered) = lower_arguments(schema)
        {
            add(Part::Input, schema, lowered.widenings);
        }
        if let Some(schema) = &output {
            add(Part::Output, schema, lower_result(schema).widenings);
        }
    }
    found
}

/// Where some parts of a normalised schema stood in the schema as written, by address.
fn written_pointers(schema: &Schema, widened: &[(&Value, &str)]) -> HashMap<usize, String> {
    let mut pointers = HashMap::default();
    for (subschema, _) in widened {
        pointers.insert(address(subschema), String::new());
    }
    fill_in(&schema.value, &mut String::new(), &mut pointers);
    for (definition, origin) in schema.definitions() {
        fill_in(definition, &mut origin.pointer.clone(), &mut pointers);
    }
    pointers
}

/// Sets the entry of each part of `value` that has one in `pointers`.
fn fill_in(value: &Value, pointer: &mut String, pointers: &mut HashMap<usize, String>) {
    if let Some(wanted) = pointers.get_mut(&address(value)) {
        wanted.clone_from(pointer);
    }
    let mut descend = |step: &str, inner| {
        let length = pointer.len();
        push_step(pointer, step);
        fill_in(inner, pointer, pointers);
        pointer.truncate(length);
    };
    match value {
        Value::Object(entries) => {
            for (key, inner) in entries {
                descend(key, inner);
            }
        }
        Value::Array(items) => {
            for (index, inner) in items.iter().enumerate() {
                descend(&index.to_string(), inner);
            }
        }
        _ => {}
    }
}
