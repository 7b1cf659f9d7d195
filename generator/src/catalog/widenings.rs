//! Reports where a type is wider than its schema.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value;

use super::Catalog;
use crate::definition::Part;
use crate::diagnostic::Diagnostic;
use crate::model::{lower_arguments, lower_result};
use crate::schema::{Schema, address, push_step};

pub fn report(catalog: &Catalog) -> Vec<Diagnostic> {
    // By tool, whether in the output, pointer and reason.
    let mut found = BTreeSet::new();
    for (position, tool) in catalog.tools.iter().enumerate() {
        let (input, output) = (tool.schema(Part::Input), tool.schema(Part::Output));
        let input = input
            .as_ref()
            .and_then(|schema| Some((false, schema, lower_arguments(schema)?.widenings)));
        let output = output
            .as_ref()
            .map(|schema| (true, schema, lower_result(schema).widenings));
        for (is_output, schema, widenings) in input
            .into_iter()
            .chain(output)
            .filter(|(.., found)| !found.is_empty())
        {
            let pointers = pointers(schema, widenings.iter().map(|(part, _)| *part));
            found.extend(widenings.iter().map(|(part, reason)| {
                (
                    position,
                    is_output,
                    pointers[&address(part)].clone(),
                    *reason,
                )
            }));
        }
    }
    for (site, reason) in catalog.python_types().widenings() {
        let mut pointer = String::new();
        let listed = &catalog.tools[site.tool].definition().input_schema["properties"];
        if let Some(parameter) = site
            .parameter
            .as_ref()
            .filter(|name| listed.get(name).is_some())
        {
            pointer.push_str("/properties");
            push_step(&mut pointer, parameter);
        }
        found.insert((site.tool, site.part == Some(Part::Output), pointer, reason));
    }
    let describe = |(tool, is_output, pointer, reason): (usize, bool, String, &str)| {
        let part = if is_output { Part::Output } else { Part::Input };
        catalog.tools[tool].definition().fault(
            part,
            &pointer,
            format!("the type is wider than the schema: {reason}"),
        )
    };
    found.into_iter().map(describe).collect()
}

/// Where some parts of a normalised schema stood in the schema as written, by address.
fn pointers<'a>(schema: &Schema, parts: impl Iterator<Item = &'a Value>) -> HashMap<usize, String> {
    let mut pointers = parts.map(|part| (address(part), String::new())).collect();
    visit(&schema.value, &mut String::new(), &mut pointers);
    for (definition, origin) in schema.definitions() {
        visit(definition, &mut origin.pointer.clone(), &mut pointers);
    }
    pointers
}

fn visit(value: &Value, pointer: &mut String, pointers: &mut HashMap<usize, String>) {
    if let Some(wanted) = pointers.get_mut(&address(value)) {
        wanted.clone_from(pointer);
    }
    let mut step = |step: &str, inner| {
        let length = pointer.len();
        push_step(pointer, step);
        visit(inner, pointer, pointers);
        pointer.truncate(length);
    };
    match value {
        Value::Object(entries) => entries.iter().for_each(|(key, inner)| step(key, inner)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(at, inner)| step(&at.to_string(), inner)),
        _ => {}
    }
}
