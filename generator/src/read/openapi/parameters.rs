//! An operation's parameters.

use foldhash::HashMap;
use serde_json::json;

use super::document::{Document, Node};
use super::media::{self, MediaKind};
use super::operation::{Location, Parameter, Spelling, Style};
use super::paths::Endpoint;
use super::placed::Placed;
use super::schemas::SchemaReader;
use super::template::placeholders;
use super::withheld::Withheld;
use crate::diagnostic::{Diagnostic, quoted};
use crate::lists::distinct;
use crate::names::Scope;

/// Each location and its name in a document. Of two parameters with one name, the earlier keeps it.
const LOCATIONS: [(Location, &str); 4] = [
    (Location::Path, "path"),
    (Location::Query, "query"),
    (Location::Header, "header"),
    (Location::Cookie, "cookie"),
];

/// A parameter as it is written. In Swagger, a body and a form's fields are parameters too.
pub struct Declared<'a> {
    pub name: &'a str,
    /// Its `in`.
    pub place: &'a str,
    pub node: Node<'a>,
}

/// A parameter as a tool takes it.
pub struct Argument {
    pub parameter: Parameter,
    pub schema: Placed,
    pub is_required: bool,
}

/// The path's parameters and then the operation's, each of which replaces its namesake.
pub fn declared<'a>(
    document: &Document<'a>,
    endpoint: &Endpoint<'a>,
) -> Result<Vec<Declared<'a>>, Diagnostic> {
    let mut found: Vec<Declared> = Vec::new();
    let mut positions = HashMap::default();
    for holder in endpoint.path_items.iter().chain([&endpoint.node]) {
        for written in document.list(&holder.get("parameters"), "`parameters`")? {
            let node = document.object(&written, "a parameter")?;
            let text = |key| {
                let missing = || document.fault(&node, format!("this parameter has no `{key}`"));
                node.text(key).ok_or_else(missing)
            };
            let (name, place) = (text("name")?, text("in")?);
            let identity = match place {
                "header" => name.to_ascii_lowercase(),
                "body" => String::new(),
                _ => name.to_owned(),
            };
            let position = *positions.entry((place, identity)).or_insert(found.len());
            let declared = Declared { name, place, node };
            match found.get_mut(position) {
                Some(replaced) => *replaced = declared,
                None => found.push(declared),
            }
        }
    }
    Ok(found)
}

/// The arguments for an operation's parameters: the path's in its order, then the others.
pub fn arguments<'a>(
    document: &Document<'a>,
    schemas: &mut SchemaReader<'_, 'a>,
    endpoint: &Endpoint<'a>,
    template: &str,
    declared: &[Declared<'a>],
    withheld: &Withheld,
) -> Result<Vec<Argument>, Diagnostic> {
    let in_path = declared.iter().filter(|one| one.place == "path");
    let in_path: HashMap<_, _> = in_path.map(|one| (one.name, one)).collect();
    let mut arguments = Vec::new();
    for name in distinct(placeholders(template)) {
        arguments.push(match in_path.get(name) {
            Some(one) => argument(document, schemas, one, Location::Path)?,
            None => undeclared(name, endpoint),
        });
    }
    for one in declared {
        let location = LOCATIONS.iter().find(|(_, place)| *place == one.place);
        match location.map(|(location, _)| *location) {
            Some(Location::Path) => {}
            Some(location) if withheld.has(location, one.name) => {}
            Some(location) => arguments.push(argument(document, schemas, one, location)?),
            None if document.is_swagger() && matches!(one.place, "body" | "formData") => {}
            None => {
                let message = format!("a parameter can't be in {}", quoted(one.place));
                let fault = document.fault(&one.node.get("in"), message);
                return Err(fault.with_help("write path, query, header or cookie"));
            }
        }
    }
    Ok(arguments)
}

/// Adds its location to the key of each argument whose name another has, or `taken` does.
pub fn tell_apart(arguments: &mut [Argument], taken: Option<&str>) {
    let mut scope = Scope::reserving(taken);
    let mut clashing = Vec::new();
    for (location, place) in LOCATIONS {
        for (index, Argument { parameter, .. }) in arguments.iter().enumerate() {
            if parameter.location == location && !scope.claim(&parameter.name) {
                clashing.push((index, format!("{}_{place}", parameter.name)));
            }
        }
    }
    for (index, key) in clashing {
        arguments[index].parameter.argument = scope.numbered(&key, "_");
    }
}

fn argument<'a>(
    document: &Document<'a>,
    schemas: &mut SchemaReader<'_, 'a>,
    declared: &Declared<'a>,
    location: Location,
) -> Result<Argument, Diagnostic> {
    let node = &declared.node;
    let mut spelling = spelling(document, node, location)?;
    let mut schema = match media::in_content(node) {
        Some(media) if media.kind == MediaKind::Json => {
            spelling.style = Style::Json;
            schemas.read(&media.schema)
        }
        // We can write no other media type, so the caller does.
        Some(media) => Placed::new(json!({"type": "string"}), &media.schema),
        None => own_schema(schemas, node),
    };
    schema.describe(node);
    Ok(Argument {
        parameter: parameter(declared.name, location, spelling),
        schema,
        is_required: location == Location::Path || node.flag("required") == Some(true),
    })
}

/// A parameter's `schema`. In Swagger it has a schema's keywords itself.
pub fn own_schema<'a>(schemas: &mut SchemaReader<'_, 'a>, node: &Node<'a>) -> Placed {
    let schema = node.get("schema");
    if !schema.is_absent() {
        return schemas.read(&schema);
    }
    let mut placed = schemas.read(node);
    if let Some(keywords) = placed.schema.as_object_mut() {
        keywords.remove("required");
    }
    placed
}

/// The argument for a name in the path that no parameter has.
fn undeclared(name: &str, endpoint: &Endpoint) -> Argument {
    Argument {
        parameter: parameter(name, Location::Path, usual_spelling(Location::Path)),
        schema: Placed::new(json!({"type": ["string", "integer"]}), &endpoint.node),
        is_required: true,
    }
}

fn parameter(name: &str, location: Location, spelling: Spelling) -> Parameter {
    Parameter {
        argument: name.to_owned(),
        name: name.to_owned(),
        location,
        spelling,
    }
}

fn usual_spelling(location: Location) -> Spelling {
    let is_form = matches!(location, Location::Query | Location::Cookie);
    Spelling {
        style: if is_form { Style::Form } else { Style::Simple },
        explode: is_form,
        allow_reserved: false,
    }
}

/// How a parameter is written. A form's field is written as one in the query is.
pub fn spelling(
    document: &Document,
    node: &Node,
    location: Location,
) -> Result<Spelling, Diagnostic> {
    let usual = usual_spelling(location).style;
    let (key, choices) = if document.is_swagger() {
        ("collectionFormat", "csv, ssv, tsv, pipes or multi")
    } else {
        let styles = "simple, label, matrix, form, spaceDelimited, pipeDelimited or deepObject";
        ("style", styles)
    };
    let written = node.text(key);
    let style = match written {
        None | Some("" | "csv" | "multi") => usual,
        Some("simple") => Style::Simple,
        Some("label") => Style::Label,
        Some("matrix") => Style::Matrix,
        Some("form" | "cookie") => Style::Form,
        Some("spaceDelimited" | "ssv") => Style::Delimited(' '),
        Some("pipeDelimited" | "pipes") => Style::Delimited('|'),
        Some("tsv") => Style::Delimited('\t'),
        Some("deepObject") => Style::DeepObject,
        Some(other) => {
            let message = format!("{} is not a `{key}`", quoted(other));
            let fault = document.fault(&node.get(key), message);
            return Err(fault.with_help(format!("write {choices}")));
        }
    };
    let explode = if document.is_swagger() {
        written == Some("multi")
    } else {
        let usually = matches!(style, Style::Form | Style::DeepObject);
        node.flag("explode").unwrap_or(usually)
    };
    Ok(Spelling {
        style,
        explode,
        allow_reserved: location == Location::Query && node.flag("allowReserved") == Some(true),
    })
}
