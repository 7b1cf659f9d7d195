//! One usable tool.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use serde_json::Value;

use crate::definition::{Definition, Part};
use crate::diagnostic::Diagnostic;
use crate::model::{Builder, Object, Type, TypeId, lower_arguments, lower_result};
use crate::python;
use crate::schema::{Fault, Reading, Schema, normalise};

/// What a call returns. Both the annotations and the host's unwrapping follow this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultKind {
    /// The value that the output schema describes.
    Structured,
    /// The `result` field of that value, since the schema has `x-fastmcp-wrap-result`.
    Boxed,
    /// The text blocks, joined.
    Text,
    /// Any JSON value.
    Json,
}

/// A tool whose schemas are usable.
#[derive(Debug)]
pub struct Tool {
    definition: Definition,
    pub(super) python_name: String,
    python_parameters: Vec<(String, String)>,
    // Only a tool that is called needs these three.
    input: OnceLock<Value>,
    output: OnceLock<Value>,
    declared_arguments: OnceLock<BTreeSet<String>>,
    arguments: Object,
    result: Option<TypeId>,
    is_loose: bool,
    observed: Option<TypeId>,
}

impl Tool {
    pub(super) fn new(
        definition: Definition,
        types: &mut Builder,
    ) -> Result<Self, Vec<(String, Diagnostic)>> {
        let mut faults = Vec::new();
        let mut report = |part,
                          Fault {
                              pointer,
                              message,
                              help,
                          }| {
            faults.push((
                definition.name.clone(),
                definition.fault(part, &pointer, message).with_help(help),
            ));
        };
        let mut read = |part, written| {
            Schema::read(written, reading(&definition, part))
                .map_err(|found| found.into_iter().for_each(|fault| report(part, fault)))
                .ok()
        };
        let input = read(Part::Input, &definition.input_schema);
        let output = definition
            .output_schema
            .as_ref()
            .and_then(|written| read(Part::Output, written));
        let lowered = input.as_ref().and_then(lower_arguments);
        if input.is_some() && lowered.is_none() {
            let pointer = if definition.input_schema.get("type").is_some() {
                "/type"
            } else {
                ""
            };
            let message =
                "a tool's arguments are an object, and this schema allows none".to_owned();
            let help =
                r#"write {"type": "object", "properties": {...}}, with this schema as a property"#
                    .to_owned();
            report(
                Part::Input,
                Fault {
                    pointer: pointer.to_owned(),
                    message,
                    help,
                },
            );
        }
        let arguments = lowered
            .filter(|_| faults.is_empty())
            .map(|lowered| types.add_arguments(lowered));
        let Some(arguments) = arguments else {
            return Err(faults);
        };

        let names = arguments.fields.iter().map(|field| field.name.clone());
        let mut tool = Self {
            python_name: String::new(),
            python_parameters: names
                .zip(python::parameter_names(&arguments.fields))
                .collect(),
            declared_arguments: OnceLock::new(),
            result: output
                .as_ref()
                .map(|schema| types.add_result(lower_result(schema))),
            is_loose: true,
            observed: None,
            definition,
            input: OnceLock::new(),
            output: OnceLock::new(),
            arguments,
        };
        if tool.result_kind() == ResultKind::Boxed {
            tool.result = tool.result.map(|boxed| match &types.node(boxed).ty {
                Type::Object(object) => {
                    object.field("result").map_or(TypeId::ANY, |field| field.ty)
                }
                _ => TypeId::ANY,
            });
        }
        tool.is_loose = tool
            .result
            .is_none_or(|ty| ty == TypeId::STRING || names_no_field(types, ty));
        Ok(tool)
    }

    pub(super) fn observe(&mut self, shape: &Value, types: &mut Builder) {
        if self.is_loose
            && let Ok(schema) = normalise(
                shape,
                Reading {
                    strict: false,
                    arguments: false,
                },
            )
        {
            let ty = types.add_result(lower_result(&schema));
            self.observed = Some(ty).filter(|ty| ![TypeId::ANY, TypeId::NEVER].contains(ty));
        }
    }

    /// The tool as its source describes it.
    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    /// The name of its function in the stub.
    pub fn python_name(&self) -> &str {
        &self.python_name
    }

    /// Each parameter's name in the schema and in Python, in the signature's order.
    pub fn python_parameters(&self) -> &[(String, String)] {
        &self.python_parameters
    }

    /// The input schema in draft 2020-12, with no `$schema`. Each `$ref` is `#` or `#/$defs/KEY`.
    pub fn arguments_schema(&self) -> &Value {
        self.input.get_or_init(|| self.normal_form(Part::Input))
    }

    /// The output schema in the same form. It describes the value as the tool sends it, before unboxing.
    pub fn result_schema(&self) -> Option<&Value> {
        self.definition
            .output_schema
            .as_ref()
            .map(|_| self.output.get_or_init(|| self.normal_form(Part::Output)))
    }

    /// Reading has succeeded once, or there would be no tool. Were it to fail now, the schema would admit nothing.
    fn normal_form(&self, part: Part) -> Value {
        self.schema(part)
            .map_or(Value::Bool(false), |schema| schema.value.into_owned())
    }

    pub(super) fn schema(&self, part: Part) -> Option<Schema<'static>> {
        let definition = &self.definition;
        let written = if part == Part::Input {
            &definition.input_schema
        } else {
            definition.output_schema.as_ref()?
        };
        normalise(written, reading(definition, part)).ok()
    }

    /// The arguments that a call may have, or `None` if the tool takes others too.
    pub fn declared_arguments(&self) -> Option<&BTreeSet<String>> {
        let names = || {
            self.arguments
                .fields
                .iter()
                .map(|field| field.name.clone())
                .collect()
        };
        self.arguments
            .extras_type()
            .is_none()
            .then(|| self.declared_arguments.get_or_init(names))
    }

    /// Whether its result's type, if it has one, says no more than text, `dict` or `list`.
    pub fn has_loose_result(&self) -> bool {
        self.is_loose
    }

    /// Whether every result is a string.
    pub fn returns_text(&self) -> bool {
        self.result_kind() == ResultKind::Text || self.result == Some(TypeId::STRING)
    }

    /// What a call returns.
    pub fn result_kind(&self) -> ResultKind {
        match &self.definition.output_schema {
            Some(schema) if schema["x-fastmcp-wrap-result"] == true => ResultKind::Boxed,
            Some(_) => ResultKind::Structured,
            None if self.definition.returns_text => ResultKind::Text,
            None => ResultKind::Json,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition.name
    }

    /// Its arguments, with types in [`Catalog::model`](super::Catalog::model). Here `Extras::Unstated` means none.
    pub(crate) fn arguments(&self) -> &Object {
        &self.arguments
    }

    /// The type of a structured result, after unboxing.
    pub(crate) fn result(&self) -> Option<TypeId> {
        self.result
    }

    /// The type observed in its results, in the catalog's model of those.
    pub(crate) fn observed(&self) -> Option<TypeId> {
        self.observed
    }
}

fn reading(definition: &Definition, part: Part) -> Reading {
    Reading {
        strict: definition.source == "python_tools",
        arguments: part == Part::Input,
    }
}

fn names_no_field(types: &Builder, ty: TypeId) -> bool {
    let element = if let Type::List(element) = types.node(ty).ty {
        element
    } else {
        ty
    };
    matches!(types.node(element).ty, Type::Any | Type::Map(TypeId::ANY))
}
