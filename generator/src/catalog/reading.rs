//! Reads a definition's schemas with the tolerance that its source is due.

use serde_json::Value;

use crate::definition::{Definition, Part};
use crate::diagnostic::Diagnostic;
use crate::schema::{ReadOptions, Schema, SchemaFault, Tolerance, normalise};
use crate::source_id::SourceId;

/// A fault is passed over only where the user can't mend it, and a server checks the call anyway.
pub fn tolerance(definition: &Definition) -> Tolerance {
    match definition.source {
        _ if definition.is_operation() => Tolerance::Faults,
        SourceId::UserTools => Tolerance::Nothing,
        SourceId::Builtin | SourceId::Host => Tolerance::Slips,
        _ => Tolerance::Faults,
    }
}

/// The output schema. In an imported tool, a value that is no schema at all declares nothing.
pub fn declared_output(definition: &Definition) -> Option<&Value> {
    let written = definition.output_schema.as_ref()?;
    let is_schema = written.is_object() || written.is_boolean();
    (is_schema || tolerance(definition) != Tolerance::Faults).then_some(written)
}

/// The faults that were passed over in the input and output schemas, and the parts that were reread.
pub fn warnings(
    definition: &Definition,
    schemas: [&Option<Schema>; 2],
) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let read = [Part::Input, Part::Output].into_iter().zip(schemas);
    let read = read.filter_map(|(part, schema)| Some((part, schema.as_ref()?)));
    let listed = |list: fn(&Schema) -> &[SchemaFault]| {
        let of_part = move |(part, schema)| list(schema).iter().map(move |it| (part, it));
        read.clone().flat_map(of_part)
    };
    placed_warnings(
        definition,
        listed(|it| &it.ignored),
        listed(|it| &it.reread),
    )
}

/// The same, from each fault and the schema that it is in.
pub fn placed_warnings<'a>(
    definition: &Definition,
    ignored: impl Iterator<Item = (Part, &'a SchemaFault)>,
    reread: impl Iterator<Item = (Part, &'a SchemaFault)>,
) -> (Vec<Diagnostic>, Vec<Diagnostic>) {
    let placed = |(part, found): (Part, &SchemaFault), outcome: &str| {
        let message = format!("{}{outcome}", found.message);
        let warning = definition.fault(part, &found.pointer, message);
        warning.with_help(&found.help)
    };
    let mut ignored: Vec<_> = ignored.map(|it| placed(it, ", so it is ignored")).collect();
    let reread = reread.map(|reading| placed(reading, "")).collect();
    if definition.output_schema.is_some() && declared_output(definition).is_none() {
        let message = "the result's schema is not an object, so it is ignored";
        ignored.push(definition.fault(Part::Output, "", message));
    }
    (ignored, reread)
}

/// One of a definition's schemas, if it declares something.
pub fn declared(definition: &Definition, part: Part) -> Option<&Value> {
    match part {
        Part::Input => Some(&definition.input_schema),
        Part::Output => declared_output(definition),
    }
}

pub fn options(definition: &Definition, part: Part) -> ReadOptions {
    ReadOptions {
        tolerance: tolerance(definition),
        arguments: part == Part::Input,
        rereads: tolerance(definition) != Tolerance::Nothing,
        is_of_api: definition.is_operation(),
    }
}

/// The normal form of one of a definition's schemas. `None` if it is absent, or added to `faults`.
pub fn read_schema(
    definition: &Definition,
    part: Part,
    faults: &mut Vec<Diagnostic>,
) -> Option<Schema> {
    let written = definition.with_components(declared(definition, part)?);
    match normalise(&written, options(definition, part)) {
        Ok(schema) => Some(schema),
        Err(found) => {
            for fault in found {
                let diagnostic = definition.fault(part, &fault.pointer, fault.message);
                faults.push(diagnostic.with_help(fault.help));
            }
            None
        }
    }
}
