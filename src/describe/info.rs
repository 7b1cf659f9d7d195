//! A tool as an operator is shown it.

use serde::Serialize;

use crate::Via;
use crate::registry::{Refusal, ToolEntry};
use crate::selection::Fence;

/// A tool, and whether a script could call it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its name in settings, on the wire and in audit rows.
    pub name: String,
    /// `builtin`, `host`, `python_tools`, `mcp:SERVER` or `file:PATH`.
    pub source: String,
    /// Its name as its source spells it.
    pub source_name: String,
    /// What it does.
    pub description: String,
    /// Its function in the stub.
    pub python_name: String,
    /// Whether a script could call it.
    pub bridged: bool,
    /// Why not.
    pub reason: Option<&'static str>,
    /// Whether the setting `ask` has each call of it wait for a person.
    pub asks: bool,
    /// The hash of a user tool's folder.
    pub hash: Option<String>,
    #[serde(skip)]
    refusal: Option<Refusal>,
}

impl ToolInfo {
    pub(crate) fn new(entry: &ToolEntry) -> Self {
        let definition = entry.definition();
        let refusal = entry.refusal(Via::Ptc, &Fence::default());
        Self {
            name: definition.name.clone(),
            source: definition.source.to_string(),
            source_name: definition.source_name.clone(),
            description: definition.description.clone(),
            python_name: entry.function_name().to_owned(),
            bridged: refusal.is_none(),
            reason: refusal.map(Refusal::reason),
            asks: entry.asks(),
            hash: entry.hash().map(str::to_owned),
            refusal,
        }
    }

    /// Why a script couldn't call it, in a few words.
    pub(crate) fn short_reason(&self) -> Option<&'static str> {
        self.refusal.map(Refusal::short_reason)
    }

    /// Whether a script couldn't call it because nothing allows it.
    pub(crate) fn needs_allowing(&self) -> bool {
        self.refusal == Some(Refusal::NotAllowed)
    }
}
