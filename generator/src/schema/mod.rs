//! Reads a schema of any draft or dialect into one plain form, for both types and validation.

mod dialect;
mod keywords;
mod normalise;
mod references;
mod resolve;
mod typos;
mod uri;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub(crate) use self::normalise::normalise;
pub(crate) use self::typos::likely_typos;
use crate::lookup::Lookup;

/// A schema in draft 2020-12 whose every keyword is well formed. Its keys are sorted.
///
/// It has no identifiers, anchors or unused definitions: each `$ref` is `#` or `#/$defs/KEY`.
#[derive(Clone, Debug)]
pub(crate) struct Schema {
    pub value: Value,
    /// By key in `$defs`.
    pub origins: BTreeMap<String, Origin>,
    /// The size of the schema as written: 1 a value, and 1 more for each [`TEXT_UNIT`] bytes of a string.
    pub size: usize,
}

/// Where an entry of `$defs` stood in the schema as written.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub pointer: String,
    /// Its author's name for it, if it was a definition.
    pub name: Option<String>,
}

/// Why a schema is unusable.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub pointer: String,
    pub message: String,
    pub help: String,
}

/// How to read a schema.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    /// Whether to refuse the dialects and slips that an imported schema is forgiven.
    pub strict: bool,
    /// Whether it describes a tool's arguments, which are always an object.
    pub arguments: bool,
}

pub(crate) const TEXT_UNIT: usize = 256;

const DEFINITIONS: &str = "#/$defs/";

impl Schema {
    /// What the `$ref` of one of this schema's parts points to.
    pub fn target(&self, part: &Value) -> Option<&Value> {
        match part.find("$ref")?.as_str()?.strip_prefix(DEFINITIONS) {
            Some(key) => self.value.get("$defs")?.get(key),
            None => Some(&self.value),
        }
    }

    /// Each entry of `$defs`, with its origin.
    pub fn definitions(&self) -> impl Iterator<Item = (&Value, &Origin)> {
        self.origins
            .iter()
            .map(|(key, origin)| (&self.value["$defs"][key], origin))
    }
}

/// Identifies a part of a schema by where it lies in memory. Never order output by it.
pub(crate) fn address(part: &Value) -> usize {
    std::ptr::from_ref(part).addr()
}

/// Appends one step to a JSON pointer.
pub(crate) fn push_step(pointer: &mut String, step: &str) {
    pointer.push('/');
    if step.contains(['~', '/']) {
        pointer.push_str(&step.replace('~', "~0").replace('/', "~1"));
    } else {
        pointer.push_str(step);
    }
}

/// A map's entries in key order, whether or not serde_json's `preserve_order` is on.
fn sorted(map: &Map<String, Value>) -> Vec<(&str, &Value)> {
    let mut entries: Vec<_> = map
        .iter()
        .map(|(key, value)| (key.as_str(), value))
        .collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    entries
}
