//! A tool as a Python function: what the stub and the prompt both describe.

use super::identifiers::{function_names, parameter_names, unique_parameter_name};
use crate::catalog::{ResultKind, Tool};
use crate::model::{Field, TypeId};

/// The Python names of one tool.
#[derive(Debug)]
pub struct FunctionNames {
    pub function: String,
    /// Each parameter's name in the schema and in Python.
    parameters: Vec<(String, String)>,
}

impl FunctionNames {
    /// The names of each of a catalog's tools.
    pub fn allocate(tools: &[Tool]) -> Vec<Self> {
        let functions = function_names(tools.iter().map(Tool::name));
        let mut allocated = Vec::with_capacity(tools.len());
        for (tool, function) in tools.iter().zip(functions) {
            let fields = &tool.arguments().fields;
            let in_schema = fields.iter().map(|field| field.name.clone());
            allocated.push(Self {
                function,
                parameters: in_schema.zip(parameter_names(fields)).collect(),
            });
        }
        allocated
    }
}

/// A tool with its Python names.
#[derive(Clone, Copy)]
pub struct Function<'a> {
    pub tool: &'a Tool,
    pub name: &'a str,
    /// Each parameter's name in the schema and in Python.
    pub parameters: &'a [(String, String)],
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
    pub fn new(tool: &'a Tool, names: &'a FunctionNames) -> Self {
        Self {
            tool,
            name: &names.function,
            parameters: &names.parameters,
            observed: tool.observed(),
        }
    }

    /// Each field of the tool's arguments, with its parameter's name.
    pub fn fields(&self) -> impl Iterator<Item = (&'a Field, &'a str)> {
        let names = self.parameters.iter().map(|(_, name)| name.as_str());
        self.tool.arguments().fields.iter().zip(names)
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
