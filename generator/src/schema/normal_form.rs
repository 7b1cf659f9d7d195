//! What reading a schema gives: its normal form, or its faults.

use std::collections::BTreeMap;

use serde_json::Value;

/// How many bytes of a string add 1 to a schema's size.
pub const TEXT_UNIT: usize = 256;

/// How a reference to an entry of `$defs` starts.
pub const DEFINITIONS: &str = "#/$defs/";

/// A schema in draft 2020-12 whose every keyword is well formed, with its keys sorted.
///
/// It has no identifiers, anchors or unused definitions: each `$ref` is `#` or `#/$defs/KEY`.
#[derive(Clone, Debug)]
pub struct Schema {
    pub value: Value,
    /// By key in `$defs`.
    pub origins: BTreeMap<String, DefinitionOrigin>,
    /// The size of the schema as written: 1 a value, and 1 more for each [`TEXT_UNIT`] bytes of a
    /// string.
    pub size: usize,
}

/// Where an entry of `$defs` stood in the schema as written.
#[derive(Clone, Debug)]
pub struct DefinitionOrigin {
    pub pointer: String,
    /// Its author's name for it, if it was a definition.
    pub name: Option<String>,
}

/// Something wrong in a schema as written.
#[derive(Clone, Debug)]
pub struct SchemaFault {
    pub pointer: String,
    pub message: String,
    pub help: String,
}

impl Schema {
    /// What the `$ref` of one of this schema's parts points to.
    pub fn target(&self, part: &Value) -> Option<&Value> {
        match part.get("$ref")?.as_str()?.strip_prefix(DEFINITIONS) {
            Some(key) => self.value.get("$defs")?.get(key),
            None => Some(&self.value),
        }
    }

    /// Each entry of `$defs`, with its origin.
    pub fn definitions(&self) -> impl Iterator<Item = (&Value, &DefinitionOrigin)> {
        self.origins
            .iter()
            .map(|(key, origin)| (&self.value["$defs"][key], origin))
    }
}

impl SchemaFault {
    pub fn new(pointer: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            pointer: pointer.to_owned(),
            message: message.into(),
            help: help.into(),
        }
    }
}

/// Identifies a part of a schema by where it lies in memory. Never order output by it.
pub fn address(part: &Value) -> usize {
    std::ptr::from_ref(part).addr()
}
