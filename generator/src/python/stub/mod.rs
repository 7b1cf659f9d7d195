//! The stub: a view of finished strings, and the template that lays them out.

mod definitions;
mod functions;

use serde::Serialize;

use self::definitions::Definition;
use self::functions::Function;
use super::{Types, render};
use crate::catalog::Tool;
use crate::model::distinct;
use protoagent_templates::stub::{CLIENT, CLIENT_START};

#[derive(Serialize)]
struct Stub<'a> {
    typing: Vec<&'static str>,
    typing_extensions: Vec<&'static str>,
    functions: Vec<Function<'a>>,
    has_spellings: bool,
    types: Vec<Definition<'a>>,
    /// Other names for `_call`, for functions with a parameter of that name.
    call_aliases: Vec<String>,
    client: &'static str,
}

pub fn stub(types: &Types, tools: &[&Tool]) -> String {
    let functions: Vec<_> = tools
        .iter()
        .map(|tool| Function::new(types, tool))
        .collect();
    let declared = tools
        .iter()
        .flat_map(|tool| tool.arguments().children().into_iter().chain(tool.result()));
    let mut definitions = definitions::all(&types.declared, declared, false);
    definitions.extend(definitions::all(
        &types.observed,
        tools.iter().filter_map(|tool| tool.observed()),
        true,
    ));
    let definitions = definitions::only_mentioned(definitions, &functions);

    let annotations = functions.iter().flat_map(|function| &function.annotations);
    let annotations = annotations.chain(
        definitions
            .iter()
            .flat_map(|definition| &definition.annotations),
    );
    let words: foldhash::HashSet<&str> = annotations
        .flat_map(|annotation| names_in(annotation))
        .collect();
    let imports = |names: &[&'static str], always: &[&str]| {
        names
            .iter()
            .copied()
            .filter(|name| always.contains(name) || words.contains(name))
            .collect()
    };
    let stub = Stub {
        typing: imports(&["Any", "Generic", "Literal"], &["Any", "Generic"]),
        typing_extensions: imports(
            &["Never", "NotRequired", "TypeAlias", "TypedDict", "TypeVar"],
            &["TypeVar"],
        ),
        call_aliases: distinct(
            functions
                .iter()
                .map(|function| function.call.clone())
                .filter(|call| call != "_call"),
        ),
        client: CLIENT
            .split_once(CLIENT_START)
            .map_or(CLIENT, |(_imports, client)| client)
            .trim(),
        has_spellings: functions.iter().any(|function| function.respelt.is_some()),
        types: definitions,
        functions,
    };
    render("stub", &stub)
}

/// The names in an annotation, apart from text in its literals.
fn names_in(annotation: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_outside_names = move |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quoted || matches!(c, '"' | '[' | ']' | ',' | '|' | ' ')
    };
    annotation
        .split(is_outside_names)
        .filter(|name| !name.is_empty())
}
