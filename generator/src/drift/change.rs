//! One difference between two lists of tools.

use serde::Serialize;

/// One difference. Its fields are those of `diff --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The tool's name: the old one, if it was renamed.
    pub tool: String,
    /// Where in a call it is, such as `arguments.edits[].text`. `None` for the tool as a whole.
    pub place: Option<String>,
    /// What sort of change it is.
    pub kind: ChangeKind,
    /// Whether a caller that worked may stop working.
    pub breaking: bool,
    /// Whether it counts as breaking only because it can't be shown to be harmless.
    pub undecided: bool,
    /// What changed, on one line that is safe for a terminal.
    pub message: String,
}

/// What sort of change one is. The names in JSON are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// A tool is new.
    ToolAdded,
    /// A tool is gone, or is no longer selected.
    ToolRemoved,
    /// A tool is gone, and one like it is new.
    ToolRenamed,
    /// A tool has a fault that leaves it out.
    ToolUnusable,
    /// A tool has gained or lost its mark as read-only.
    ReadOnly,
    /// A tool has gained or lost its mark as destructive.
    Destructive,
    /// A Python function or parameter has another name.
    PythonName,
    /// A positional Python parameter has moved.
    PythonPosition,
    /// Python's `None` for an optional argument is now sent.
    PythonNone,
    /// A result has become, or has stopped being, text or a FastMCP box.
    ResultKind,
    /// An argument or a field is new.
    FieldAdded,
    /// An argument or a field is gone.
    FieldRemoved,
    /// An argument or a field is gone, and one like it is new.
    FieldRenamed,
    /// An argument or a field has become required, or optional.
    Required,
    /// A key or an item has become allowed, or forbidden.
    Allowed,
    /// A value has other types.
    Type,
    /// A value is one of another list.
    Values,
    /// A union has other members.
    Union,
    /// A bound, a pattern, a format or another rule differs.
    Constraint,
    /// A default differs.
    Default,
    /// Something has become deprecated, or no longer is.
    Deprecated,
    /// A description differs.
    Description,
    /// The schemas differ, and the comparison was given up.
    TooComplex,
}

impl Change {
    /// A change of a tool as a whole.
    pub(super) fn new(
        tool: &str,
        kind: ChangeKind,
        breaking: bool,
        message: impl Into<String>,
    ) -> Self {
        Self {
            tool: tool.to_owned(),
            place: None,
            kind,
            breaking,
            undecided: false,
            message: message.into(),
        }
    }
}
