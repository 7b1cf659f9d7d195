//! A tool as a Python function: what the stub and the prompt both describe.

use super::function_names::FunctionNames;
use super::identifiers::unique_parameter_name;
use crate::catalog::{ResultKind, Tool};
use crate::model::{Field, TypeId};

/// A tool with its Python names.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub tool: &'a Tool,
    /// The tool's index in the catalog.
    pub index: usize,
    pub name: &'a str,
    /// Each parameter's name in the schema and in Python.
    pub parameters: &'a [(String, String)],
    /// How many of them may be given by position.
    pub positional: usize,
    /// The index of each one's field.
    field_indexes: &'a [usize],
    /// The observed type of its result, if one is to be shown.
    pub observed: Option<TypeId>,
}

/// What a function's return annotation is made of.
#[derive(Clone, Copy)]
pub enum Returns {
    Declared(TypeId),
    Text,
    /// Text that was observed to be the JSON of this type.
    ObservedText(TypeId),
    Observed(TypeId),
}

impl<'a> Function<'a> {
    pub fn new(tool: &'a Tool, index: usize, names: &'a FunctionNames) -> Self {
        Self {
            tool,
            index,
            name: &names.function,
            parameters: &names.parameters,
            positional: names.positional,
            field_indexes: &names.fields,
            observed: tool.observed(),
        }
    }

    /// Each field of the tool's arguments, with its parameter's name.
    pub fn fields(&self) -> impl Iterator<Item = (&'a Field, &'a str)> {
        let names = self.parameters.iter().map(|(_, name)| name.as_str());
        let fields = &self.tool.arguments().fields;
        self.field_indexes.iter().map(|at| &fields[*at]).zip(names)
    }

    /// The name and the type of its `**kwargs`, if it takes arguments that the schema doesn't list.
    pub fn extras(&self) -> Option<(String, TypeId)> {
        let ty = self.tool.arguments().extras_type()?;
        Some((unique_parameter_name(self.parameters, "kwargs"), ty))
    }

    pub fn returns(&self) -> Returns {
        match (self.observed, self.tool.result()) {
            (Some(ty), _) if self.tool.returns_text() => Returns::ObservedText(ty),
            (Some(ty), _) => Returns::Observed(ty),
            _ if self.tool.result_kind() == ResultKind::Text => Returns::Text,
            (None, None | Some(TypeId::NEVER)) => Returns::Declared(TypeId::ANY),
            (None, Some(ty)) => Returns::Declared(ty),
        }
    }
}

/// What the client's helper for HTTP replies is called, if any of the functions has such replies.
pub fn response_helper(functions: &[Function]) -> Option<&'static str> {
    let mut tools = functions.iter().map(|function| function.tool);
    if !tools.any(|tool| tool.definition().is_operation()) {
        return None;
    }
    // A tool keeps its name.
    let is_free = |name: &&str| functions.iter().all(|function| function.name != *name);
    ["with_response", "with_response_"]
        .into_iter()
        .find(is_free)
}
