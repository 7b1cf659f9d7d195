//! The named types: classes and aliases.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::functions::{Function, bracketed};
use super::names_in;
use crate::model::{Object, Type, TypeId, reachable};
use crate::python::Table;
use crate::python::identifiers::is_identifier;
use crate::python::text::{self, Docstring, WIDTH};

#[derive(Serialize)]
pub struct Definition<'a> {
    name: &'a str,
    form: Form,
    docstring: String,
    /// What an alias stands for.
    value: String,
    keys: Vec<Key>,
    /// Whether a linter might take a `Call` for a class written the long way round.
    looks_like_class: bool,
    #[serde(skip)]
    pub annotations: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Alias,
    Class,
    /// `TypedDict("Name", {...})`, for keys that a class can't have.
    Call,
}

#[derive(Serialize)]
struct Key {
    name: String,
    annotation: String,
    docstring: String,
}

/// The named types that `roots` lead to, by name.
pub fn all(
    table: &Table,
    roots: impl Iterator<Item = TypeId>,
    is_observed: bool,
) -> Vec<Definition<'_>> {
    let define = |id: TypeId| {
        let (name, object) = (table.name(id)?, table.model.object(id));
        let mut docstring =
            Docstring::new(if object.is_some_and(|object| fits_class(table, object)) {
                8
            } else {
                4
            });
        docstring.paragraph(&table.model.node(id).description);
        if is_observed {
            docstring.paragraph("Observed in earlier results.");
        }
        Some(match object {
            Some(object) => typed_dict(table, name, object, docstring),
            None => alias(table, name, id, docstring),
        })
    };
    let mut definitions: Vec<_> = reachable(roots, |id| table.mentioned(id))
        .into_iter()
        .filter_map(define)
        .collect();
    definitions.sort_by_key(|definition| definition.name);
    definitions
}

/// Leaves out an alias that a result's annotation has spelt out, or that `Any` has absorbed.
pub fn only_mentioned<'a>(
    mut definitions: Vec<Definition<'a>>,
    functions: &[Function],
) -> Vec<Definition<'a>> {
    let mut unmentioned: HashMap<&str, &Definition> = definitions
        .iter()
        .map(|definition| (definition.name, definition))
        .collect();
    let mut pending: Vec<&String> = functions
        .iter()
        .flat_map(|function| &function.annotations)
        .collect();
    while let Some(annotation) = pending.pop() {
        pending.extend(
            names_in(annotation)
                .filter_map(|name| unmentioned.remove(name))
                .flat_map(|found| &found.annotations),
        );
    }
    let unmentioned: HashSet<&str> = unmentioned
        .into_values()
        .map(|definition| definition.name)
        .collect();
    definitions.retain(|definition| !unmentioned.contains(definition.name));
    definitions
}

fn is_class_key(name: &str) -> bool {
    is_identifier(name) && !name.starts_with("__")
}

/// In a class, a key called `list` would hide the builtin from the annotations beside it.
fn fits_class(table: &Table, object: &Object) -> bool {
    let annotations: Vec<String> = object
        .fields
        .iter()
        .map(|field| table.annotation(field.ty))
        .collect();
    let used: HashSet<&str> = annotations
        .iter()
        .flat_map(|annotation| names_in(annotation))
        .chain(["NotRequired"])
        .collect();
    object
        .fields
        .iter()
        .all(|field| is_class_key(&field.name) && !used.contains(field.name.as_str()))
}

fn typed_dict<'a>(
    table: &Table,
    name: &'a str,
    object: &Object,
    mut docstring: Docstring,
) -> Definition<'a> {
    let is_class = fits_class(table, object);
    let mut annotations = vec!["TypedDict".to_owned()];
    let mut keys = Vec::new();
    for field in &object.fields {
        let plain = table.annotation(field.ty);
        let written = if is_class {
            plain.clone()
        } else {
            deferred(&plain)
        };
        annotations.extend(
            [plain]
                .into_iter()
                .chain((!field.required).then(|| "NotRequired".to_owned())),
        );
        let mut own = Docstring::new(8);
        if is_class {
            own.paragraph(&field.notes.text(text::literal));
        }
        keys.push(Key {
            name: if is_class {
                field.name.clone()
            } else {
                text::string(&field.name)
            },
            annotation: if field.required {
                written
            } else {
                format!("NotRequired[{written}]")
            },
            docstring: own.finish(),
        });
    }
    if !is_class {
        docstring.section(
            "Keys:",
            object
                .fields
                .iter()
                .map(|field| (field.name.clone(), field.notes.text(text::literal))),
        );
    }
    Definition {
        name,
        form: if is_class { Form::Class } else { Form::Call },
        docstring: docstring.finish(),
        value: String::new(),
        looks_like_class: object
            .fields
            .iter()
            .all(|field| is_class_key(&field.name) || !field.name.is_ascii()),
        keys,
        annotations,
    }
}

fn alias<'a>(table: &Table, name: &'a str, id: TypeId, mut docstring: Docstring) -> Definition<'a> {
    let parts = table.alias_parts(id);
    let taken = "    : TypeAlias = ".len() + name.len();
    let plain = parts.join(" | ");
    let value = match &table.model[id] {
        Type::Enum(variants) => {
            docstring.section(
                "Values:",
                variants
                    .iter()
                    .map(|variant| (text::literal(&variant.value), variant.description.clone())),
            );
            let literals: Vec<_> = variants
                .iter()
                .map(|variant| text::literal(&variant.value))
                .collect();
            format!(
                "Literal[{}]",
                bracketed(&literals, taken + "Literal[]".len(), 4, true)
            )
        }
        _ if taken + plain.len() + 2 > WIDTH && parts.len() > 1 && !plain.contains("\"\"\"") => {
            format!("\"\"\"\n        {}\n    \"\"\"", parts.join("\n        | "))
        }
        _ => deferred(&plain),
    };
    let annotations = vec!["TypeAlias".to_owned(), plain];
    Definition {
        name,
        form: Form::Alias,
        docstring: docstring.finish(),
        value,
        keys: Vec::new(),
        looks_like_class: false,
        annotations,
    }
}

/// An annotation for where Python would evaluate it: in quotes, if it has `|` or names a type that may come later.
fn deferred(annotation: &str) -> String {
    const AT_HAND: [&str; 10] = [
        "Any", "Literal", "Never", "None", "bool", "dict", "float", "int", "list", "str",
    ];
    match annotation {
        _ if !annotation.contains('|')
            && names_in(annotation).all(|name| AT_HAND.contains(&name)) =>
        {
            annotation.to_owned()
        }
        _ if annotation.contains('"') => format!("'{annotation}'"),
        _ => format!("\"{annotation}\""),
    }
}
