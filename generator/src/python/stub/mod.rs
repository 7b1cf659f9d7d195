//! The stub: a view of finished strings, which its template lays out.

mod definitions;
mod functions;
mod layout;
mod read_back;

use protoagent_templates::stub::CLIENT;
use serde::Serialize;

use self::definitions::{AliasSource, TypeSource, define_all};
use self::functions::{CALL, FunctionSource, StubReferences};
use super::function::{Function, response_helper};
use super::types::PythonTypes;
use super::{literal, templates};
use crate::catalog::Catalog;
use crate::lists::distinct;

/// What a stub may import for type checkers, in the order that a linter wants.
const TYPING: [&str; 3] = ["Any", "Generic", "Literal"];
const TYPING_EXTENSIONS: [&str; 5] = ["Never", "NotRequired", "TypeAlias", "TypedDict", "TypeVar"];
/// Those that the client uses.
const CLIENT_IMPORTS: [&str; 3] = ["Any", "Generic", "TypeVar"];
const CLIENT_EXPORTS: [&str; 6] = [
    "tools",
    "Text",
    "ToolError",
    "ToolArgumentError",
    "ToolBlockedError",
    "ToolTimeoutError",
];

#[derive(Serialize)]
pub struct Stub<'a> {
    typing: Vec<&'static str>,
    typing_extensions: Vec<&'static str>,
    functions: Vec<FunctionSource<'a>>,
    has_spellings: bool,
    has_outlines: bool,
    /// The members of the object with the outlines of APIs' components, each as a literal string.
    shared_outlines: Vec<String>,
    types: Vec<TypeSource<'a>>,
    aliases: Vec<AliasSource<'a>>,
    hidden_aliases: Vec<AliasSource<'a>>,
    has_types: bool,
    /// Other names for `_call`, for functions with a parameter of that name.
    call_aliases: Vec<String>,
    client: &'static str,
    response_helper: Option<&'static str>,
    /// Whether to write the functions and their types alone.
    is_excerpt: bool,
    /// The names in `__all__`.
    pub exports: Vec<&'a str>,
}

impl<'a> Stub<'a> {
    pub fn new(catalog: &Catalog, types: &'a PythonTypes, functions: &[Function<'a>]) -> Self {
        let outlines = functions.iter().filter_map(|it| it.tool.outline());
        let shared_outlines = catalog.shared_outlines().members(outlines).into_iter();
        let shared_outlines = shared_outlines.map(|it| literal::single_quoted(&format!(",{it}")));
        let response_helper = response_helper(functions);
        let mut references = StubReferences::default();
        let tools: Vec<_> = functions.iter().map(|function| function.index).collect();
        let observing = functions
            .iter()
            .filter(|function| function.observed.is_some());
        let observing: Vec<_> = observing.map(|function| function.index).collect();
        let functions: Vec<_> = functions
            .iter()
            .zip(read_back::other_bodies(
                catalog,
                &types.declared.model,
                functions,
            ))
            .map(|(function, body)| FunctionSource::new(types, function, body, &mut references))
            .collect();
        let StubReferences {
            mut declared,
            mut observed,
        } = references;
        let (mut definitions, mut aliases) = define_all(&types.declared, &tools, &mut declared, "");
        let remark = "Observed in earlier results.";
        let (observed_definitions, observed_aliases) =
            define_all(&types.observed, &observing, &mut observed, remark);
        definitions.extend(observed_definitions);
        aliases.extend(observed_aliases);

        let is_used = |name: &&str| {
            CLIENT_IMPORTS.contains(name)
                || declared.fixed_names.contains(name)
                || observed.fixed_names.contains(name)
        };
        let calls = functions.iter().map(|function| function.call.clone());
        let mut exports: Vec<_> = functions.iter().map(|function| function.name).collect();
        exports.extend(definitions.iter().map(|definition| definition.name));
        exports.extend(aliases.iter().map(|alias| alias.name));
        exports.extend(CLIENT_EXPORTS);
        exports.extend(response_helper);
        let has_types = !definitions.is_empty() || !aliases.is_empty();
        let (hidden_aliases, aliases) = aliases.into_iter().partition(|alias| alias.is_hidden);
        Self {
            typing: TYPING.into_iter().filter(is_used).collect(),
            typing_extensions: TYPING_EXTENSIONS.into_iter().filter(is_used).collect(),
            has_spellings: functions.iter().any(|function| function.respelt.is_some()),
            has_outlines: functions.iter().any(|function| function.outline.is_some()),
            shared_outlines: shared_outlines.collect(),
            call_aliases: distinct(calls.filter(|call| call != CALL)),
            client: CLIENT,
            response_helper,
            is_excerpt: false,
            types: definitions,
            aliases,
            hidden_aliases,
            has_types,
            functions,
            exports,
        }
    }

    pub fn render(&self) -> String {
        templates::STUB.render(self)
    }

    pub fn render_excerpt(mut self) -> String {
        self.is_excerpt = true;
        self.hidden_aliases.clear();
        self.has_types = !self.types.is_empty();
        self.render().trim_start().to_owned()
    }
}
