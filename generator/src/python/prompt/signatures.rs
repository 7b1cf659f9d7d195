//! Functions in the prompt's notation: `name(a: str, b?: int) -> Text`.

use super::notation::{DEPTH_LIMIT, NotationWriter, NotedLine};
use super::prose::{self, ListedParameters, Prose};
use crate::model::{Formats, Type, TypeId};
use crate::python::function::{Function, Returns};
use crate::python::types::{PythonTypes, TypeTable};

/// The most bytes of a line in an error message, unless its outermost level alone is longer.
const LINE_LIMIT: usize = 700;
/// More named types than this can't be spelt out in such a line.
const NAMED_TYPE_LIMIT: usize = LINE_LIMIT / 8;

/// Some functions' signatures, and the types that they use more than once.
pub struct Listing {
    pub functions: Vec<NotedLine>,
    pub types: Vec<NotedLine>,
    pub has_formats: bool,
}

impl Listing {
    pub fn new(types: &PythonTypes, functions: &[Function], prose: Prose) -> Self {
        let mut declared_roots = Vec::new();
        let mut observed_roots = Vec::new();
        for function in functions {
            declared_roots.extend(function.tool.arguments().children());
            declared_roots.extend(function.tool.result());
            observed_roots.extend(function.observed);
        }
        let mut declared = NotationWriter::sharing(&types.declared, declared_roots, prose);
        let mut observed = NotationWriter::sharing(&types.observed, observed_roots, prose);

        let mut lines = Vec::new();
        for function in functions {
            let description = &function.tool.definition().description;
            let listed = match prose {
                Prose::All => ListedParameters::new(description),
                Prose::Summary | Prose::None => ListedParameters::default(),
            };
            let mut line = write_function(function, &listed, &mut declared, &mut observed);
            line.push_str(mark(function));
            let mut notes = match prose {
                Prose::None => Vec::new(),
                Prose::Summary => Vec::from_iter(prose::summary(description)),
                Prose::All => prose::lines(description).collect(),
            };
            notes.extend(declared.take_notes());
            lines.push(NotedLine { line, notes });
        }
        let mut definitions = declared.definitions();
        // Notes on observed results are not listed, and must not pass for those of a definition.
        observed.take_notes();
        definitions.extend(observed.definitions());
        Self {
            functions: lines,
            types: definitions,
            has_formats: declared.has_written_format(),
        }
    }
}

/// What follows a function's signature where a model chooses among functions.
pub fn mark(function: &Function) -> &'static str {
    if function.tool.definition().destructive {
        " (destructive)"
    } else {
        ""
    }
}

/// Whether a function's signature has `Text` for its result, or for one of its alternatives.
pub fn may_return_text(types: &PythonTypes, function: &Function) -> bool {
    let alternatives = match function.returns() {
        Returns::Text | Returns::ObservedText(_) => return true,
        Returns::Declared(ty) => types.declared.result_alternatives(ty),
        Returns::Observed(ty) => types.observed.result_alternatives(ty),
    };
    alternatives.contains(&TypeId::STRING)
}

/// A signature on one line, with nested types spelt out as deep as fits.
pub fn signature(types: &PythonTypes, function: &Function) -> String {
    deepest_that_fits(0, |depth| {
        let mut declared = NotationWriter::bounded(&types.declared, depth, NAMED_TYPE_LIMIT);
        let mut observed = NotationWriter::bounded(&types.observed, depth, NAMED_TYPE_LIMIT);
        let listed = ListedParameters::default();
        write_function(function, &listed, &mut declared, &mut observed)
    })
}

/// An object's fields on one line, with nested types spelt out as deep as fits.
pub fn fields(table: &TypeTable, object: TypeId) -> String {
    // An object that is an argument too may have been widened to a union of itself and a plain
    // dict.
    let object = match &table.model[object] {
        Type::Union(union) => union.members[0],
        _ => object,
    };
    deepest_that_fits(1, |depth| {
        NotationWriter::bounded(table, depth, NAMED_TYPE_LIMIT).spell(object, &Formats::default())
    })
}

fn deepest_that_fits(least_depth: usize, write: impl Fn(usize) -> String) -> String {
    for depth in (least_depth + 1..=DEPTH_LIMIT).rev() {
        let line = write(depth);
        if line.len() <= LINE_LIMIT {
            return line;
        }
    }
    prose::shortened(&write(least_depth), 2 * LINE_LIMIT)
}

fn write_function(
    function: &Function,
    listed: &ListedParameters,
    declared: &mut NotationWriter,
    observed: &mut NotationWriter,
) -> String {
    let mut parameters = Vec::new();
    // Where a lock keeps required parameters from their positions, a model must know.
    let mut by_keyword = function.fields().skip(function.positional);
    let needs_star = by_keyword.any(|(field, _)| field.required);
    for (position, (field, name)) in function.fields().enumerate() {
        if needs_star && position == function.positional {
            parameters.push("*".to_owned());
        }
        let is_described = listed.has(name, &field.notes.description);
        parameters.push(declared.parameter(field, name, is_described));
    }
    if let Some((name, ty)) = function.extras() {
        let ty = declared.spell(ty, function.tool.extras_formats());
        parameters.push(format!("**{name}: {ty}"));
    }
    let description = &function.tool.definition().description;
    let no_formats = Formats::default();
    let returns = match function.returns() {
        Returns::Declared(ty) => declared.result(ty, description, function.tool.result_formats()),
        Returns::Text => "Text".to_owned(),
        Returns::ObservedText(ty) => {
            format!("Text[{}] (observed)", observed.spell(ty, &no_formats))
        }
        Returns::Observed(ty) => format!("{} (observed)", observed.result(ty, "", &no_formats)),
    };
    format!("{}({}) -> {returns}", function.name, parameters.join(", "))
}
