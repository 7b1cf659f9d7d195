//! Tools that the embedding program implements.

use std::fmt::Display;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use protoagent_generator::internal::{Definition, SourceId, read_stream};
use protoagent_runtime::ToolSet;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;
use serde_json::{Value, json};

use crate::error::OfKind;
use crate::resources::Resources;
use crate::text::{QUOTED_CHARS, shorten};
use crate::{Call, Error, ErrorKind, HostErrorKind, Output, ToolError};

pub(crate) type Handler =
    Arc<dyn Fn(Call) -> BoxFuture<'static, Result<Output, ToolError>> + Send + Sync>;

pub(crate) fn handler_of<F, R>(function: impl Fn(Call) -> F + Send + Sync + 'static) -> Handler
where
    F: Future<Output = Result<R, ToolError>> + Send + 'static,
    R: Into<Output>,
{
    Arc::new(move |call| {
        let result = function(call);
        Box::pin(async { result.await.map(Into::into) })
    })
}

/// A tool to [register](crate::Host::register). Its future is dropped if the call is cancelled or times out.
#[derive(Clone)]
pub struct Tool {
    pub(crate) definition: Definition,
    pub(crate) handler: Handler,
    pub(crate) needs_person: bool,
    /// Whether an adapter took it over from a framework.
    pub(crate) is_adopted: bool,
}

impl Tool {
    /// A tool from the JSON Schema of its parameters and a handler of plain JSON.
    pub fn new<F, R>(
        name: &str,
        description: &str,
        parameters: Value,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
        R: Into<Output>,
    {
        Self {
            definition: Definition::new(name, SourceId::Host, description, parameters),
            handler: handler_of(handler),
            needs_person: false,
            is_adopted: false,
        }
    }

    /// A tool from an async function. Its schemas come from `A` and `R`, and its description from the doc comment of `A`.
    pub fn from_fn<A, R, E, F>(
        name: &str,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize + JsonSchema,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        Self::with_schemas_of::<A, R, _>(name, move |arguments, _| {
            let started = function(arguments);
            async {
                let result = started.await.map_err(ToolError::tool)?;
                serde_json::to_value(result).map_err(ToolError::tool)
            }
        })
    }

    /// The same for a function that counts its work against its run, and gives its `R` as JSON.
    pub(crate) fn with_schemas_of<A, R, F>(
        name: &str,
        function: impl Fn(A, Resources) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: JsonSchema,
        F: Future<Output = Result<Value, ToolError>> + Send + 'static,
    {
        let (description, parameters) = parameters_of::<A>();
        let returns = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator()
            .into_root_schema_for::<R>();
        let handler = move |call: Call| {
            let resources = call.resources.clone();
            let started = typed_arguments(call).map(|arguments| function(arguments, resources));
            async { started?.await }
        };
        Self::new(name, &description, parameters, handler).returns(returns.to_value())
    }

    /// The tools of a [`ToolSet`], such as the dispatcher of generated bindings.
    pub fn from_set(set: impl ToolSet) -> Result<Vec<Self>, Error> {
        let loaded = read_stream("the tool set's definitions", set.definitions().as_bytes())
            .of_kind(HostErrorKind::Tools)?;
        if !loaded.faults.is_empty() {
            return Err(Error::from_faults(loaded.faults)).of_kind(HostErrorKind::Tools);
        }
        let set = Arc::new(set);
        let handler: Handler = Arc::new(move |call| {
            let set = Arc::clone(&set);
            Box::pin(async move { set.call(&call.tool, call.arguments).await })
        });
        let tool = |mut definition: Definition| {
            definition.source = SourceId::Host;
            Self {
                definition,
                handler: Arc::clone(&handler),
                needs_person: false,
                is_adopted: false,
            }
        };
        Ok(loaded.definitions.into_iter().map(tool).collect())
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Replaces the description.
    #[must_use]
    pub fn description(mut self, description: &str) -> Self {
        description.clone_into(&mut self.definition.description);
        self
    }

    /// Gives the JSON Schema of the result, which types it in the stub.
    #[must_use]
    pub fn returns(mut self, schema: Value) -> Self {
        self.definition.output_schema = Some(schema);
        self
    }

    /// Marks a tool that waits for a person. It can be called directly, but never from a script.
    #[must_use]
    pub fn needs_person(mut self) -> Self {
        self.needs_person = true;
        self
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Tool")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}

/// The doc comment of `A`, and its schema as a tool's parameters.
fn parameters_of<A: JsonSchema>() -> (String, Value) {
    let generator = SchemaSettings::draft2020_12().into_generator();
    let mut schema = generator.into_root_schema_for::<A>();
    let description = match schema.remove("description") {
        Some(Value::String(description)) => description,
        _ => String::new(),
    };
    if schema.get("type").is_some_and(|kind| kind == "null") {
        return (description, json!({"type": "object", "properties": {}}));
    }
    // schemars leaves `properties` out of a struct with no fields, which would then take anything.
    let structure = [
        "properties",
        "oneOf",
        "anyOf",
        "allOf",
        "$ref",
        "additionalProperties",
    ];
    let has_structure = structure.iter().any(|key| schema.get(*key).is_some());
    if !has_structure && schema.get("type").is_some() {
        schema.insert("properties".to_owned(), json!({}));
    }
    (description, schema.to_value())
}

fn typed_arguments<A: DeserializeOwned>(mut call: Call) -> Result<A, ToolError> {
    if let Ok(arguments) = A::deserialize(&call.arguments) {
        return Ok(arguments);
    }
    make_whole_numbers_integers(&mut call.arguments);
    let cause = match A::deserialize(&call.arguments) {
        Ok(arguments) => return Ok(arguments),
        Err(error) => error.to_string(),
    };
    // `()` and unit structs stand for a tool with no parameters.
    A::deserialize(&Value::Null).map_err(|_| {
        let message = match argument_at_fault::<A>(&call.arguments, &cause) {
            Some(name) => format!("{}: `{}`: {cause}", call.tool, shorten(name, QUOTED_CHARS)),
            None => format!("{}: {cause}", call.tool),
        };
        call.reject(ToolError::new(ErrorKind::Arguments, message))
    })
}

/// The argument that serde is reading when it fails with `cause`, which doesn't say.
fn argument_at_fault<'a, A: DeserializeOwned>(
    arguments: &'a Value,
    cause: &str,
) -> Option<&'a str> {
    let mut unread = arguments.as_object()?.iter();
    // This is `None` again after the last, since a failure then is about the arguments as a whole.
    let mut current = None;
    let fields = std::iter::from_fn(|| {
        current = unread.next().map(|(name, value)| (name.as_str(), value));
        current
    });
    let error: serde_json::Error = A::deserialize(MapDeserializer::new(fields)).err()?;
    let (name, _) = current?;
    (error.to_string() == cause).then_some(name)
}

/// JSON Schema counts `1.0` as an integer, and serde doesn't.
fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() < i64::MAX as f64)
            {
                *value = Value::from(whole as i64);
            }
        }
        _ => {}
    }
}
