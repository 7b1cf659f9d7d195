//! The steps from a schema as written to its normal form.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::keywords::{Holds, holds};
use super::linker::bare_cycles;
use super::meant;
use super::normal_form::{Schema, SchemaFault, TEXT_UNIT, address};
use super::rewrite::Rewriter;
use super::walk::edit_subschemas;
use super::widen::{forget, widen};

const NESTING_LIMIT: usize = 128;
/// The most levels that are put around a schema from an API's document.
const WRAPPING: usize = 8;

/// How to read a schema.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    pub tolerance: Tolerance,
    /// Whether it describes a tool's arguments, which are always an object.
    pub arguments: bool,
    /// Whether a part that refuses what it was written for is read as it was meant.
    pub rereads: bool,
    /// Whether it is from an API's document. There the branches of a `oneOf` often overlap, and a
    /// discriminator or the server tells them apart, so it is read as `anyOf`.
    pub is_of_api: bool,
}

/// What a schema is forgiven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    Nothing,
    /// Dialects, and slips whose meaning is plain.
    Slips,
    /// Faults too: each leaves its own part wider.
    Faults,
}

impl ReadOptions {
    pub(super) fn is_strict(self) -> bool {
        self.tolerance == Tolerance::Nothing
    }
}

/// A schema in its normal form, or else every fault in the parts of it that are in use.
pub fn normalise(written: &Value, options: ReadOptions) -> Result<Schema, Vec<SchemaFault>> {
    let mut survey = Survey::default();
    // An API's schemas were within the limit in their file, and one must not cost all the others.
    let outer_levels = if options.is_of_api { WRAPPING } else { 0 };
    let is_too_deep = !survey.visit(written, NESTING_LIMIT + outer_levels);
    let anything = json!({});
    let readable = if is_too_deep { &anything } else { written };

    let mut rewriter = Rewriter::new(readable, options, survey.has_references);
    if is_too_deep {
        let message =
            format!("the schema is nested deeper than the limit of {NESTING_LIMIT} levels");
        rewriter.fault(message, "move inner parts to `$defs`");
    }
    let mut schema = Schema {
        value: rewriter.document(readable),
        origins: rewriter.linker.origins,
        size: survey.size,
        ignored: rewriter.faults,
        reread: Vec::new(),
    };
    cut_bare_cycles(&mut schema);
    sort_by_place(&mut schema.ignored);
    if !schema.ignored.is_empty() && options.tolerance != Tolerance::Faults {
        return Err(schema.ignored);
    }
    if options.rereads && rewriter.may_mean_more {
        meant::reread(&mut schema, readable);
    }
    if options.rereads && options.arguments {
        meant::reread_arguments(&mut schema);
    }
    sort_by_place(&mut schema.reread);
    if !schema.ignored.is_empty() || !schema.reread.is_empty() {
        widen(&mut schema.value);
    }
    Ok(schema)
}

/// The size of a part of a schema, as [`Schema::size`] counts it.
pub fn size_of(part: &Value) -> usize {
    let mut survey = Survey::default();
    survey.visit(part, NESTING_LIMIT);
    survey.size
}

fn sort_by_place(faults: &mut [SchemaFault]) {
    faults.sort_by(|a, b| a.pointer.cmp(&b.pointer));
}

fn cut_bare_cycles(schema: &mut Schema) {
    let (rings, faults): (HashSet<_>, Vec<_>) = bare_cycles(schema).into_iter().unzip();
    if rings.is_empty() {
        return;
    }
    schema.ignored.extend(faults);
    edit_subschemas(&mut schema.value, &mut |_, part| {
        if rings.contains(&address(part)) {
            forget(part, "$ref");
        }
    });
}

/// What one pass over a schema as written finds out.
#[derive(Default)]
struct Survey {
    size: usize,
    has_references: bool,
}

impl Survey {
    /// Takes in a value. Returns whether it has at most this many levels.
    fn visit(&mut self, value: &Value, levels: usize) -> bool {
        self.size += 1;
        match value {
            Value::Array(_) | Value::Object(_) if levels == 0 => false,
            Value::Array(items) => items.iter().all(|item| self.visit(item, levels - 1)),
            Value::Object(entries) => {
                self.has_references |= entries.keys().any(|key| holds(key) == Holds::Reference);
                entries.values().all(|entry| self.visit(entry, levels - 1))
            }
            Value::String(text) => {
                self.size += text.len() / TEXT_UNIT;
                true
            }
            _ => true,
        }
    }
}
