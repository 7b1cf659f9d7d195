//! A small library service, in the styles of several schema generators.

use std::collections::BTreeMap;

use protoagent_generator::internal::{Catalog, Definition, PythonModule};
use serde_json::{Value, json};

use crate::support::{module_of, object};

fn define(name: &str, description: &str, input: Value, output: Option<Value>) -> Definition {
    let mut definition = Definition::new(name, "mcp:library".into(), description, input);
    definition.returns_text = true;
    definition.output_schema = output;
    definition
}

pub fn library() -> Vec<Definition> {
    let definitions = json!({
        "Book": {
            "type": "object", "title": "Book", "description": "A title that the library holds.",
            "properties": {
                "isbn": {"type": "string", "title": "Isbn", "pattern": "^\\d{13}$"},
                "format": {"$ref": "#/$defs/Format"},
                "sequel": {"anyOf": [{"$ref": "#/$defs/Book"}, {"type": "null"}], "default": null},
                "authors": {"type": "array", "items": object(json!({"name": {"type": "string"}})), "minItems": 1},
            },
            "required": ["isbn", "format"],
        },
        "Format": {"type": "string", "enum": ["hardback", "paperback", "audio"], "title": "Format"},
        "Unused": object(json!({"nobody": {"type": "string"}})),
    });
    let search = json!({
        "type": "object", "$defs": definitions, "required": ["query"],
        "properties": {
            "query": {"type": "string", "description": "Words from the title, or an author's name"},
            "perPage": {"type": "integer", "minimum": 1, "maximum": 50, "default": 20},
            "from": {"type": "string", "format": "date", "description": "Leave out books published earlier."},
            "format": {"anyOf": [{"$ref": "#/$defs/Format"}, {"type": "null"}], "default": null},
            "order": {"oneOf": [
                {"const": "newest", "description": "By the date of publication."},
                {"const": "popular", "description": "By loans in the past year."},
            ]},
        },
    });
    let books = json!({
        "type": "object", "$defs": definitions, "required": ["result"], "x-fastmcp-wrap-result": true,
        "properties": {"result": {"type": "array", "items": {"$ref": "#/$defs/Book"}}},
    });
    let address = object(
        json!({"street": {"type": "string"}, "post-code": {"type": "string", "description": "With no spaces."}}),
    );
    let lend = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object", "required": ["isbn", "delivery"], "additionalProperties": false,
        "properties": {
            "isbn": {"type": "string"},
            "billingAddress": address,
            "delivery": {"description": "How the book gets to the reader.", "anyOf": [
                object(json!({"kind": {"const": "pickup"}, "branch": {"type": "integer"}})),
                object(json!({"kind": {"const": "post"}, "homeAddress": {"$ref": "#/properties/billingAddress"}})),
            ]},
        },
    });
    let loan =
        object(json!({"id": {"type": "integer"}, "due": {"type": "string", "nullable": true}}));
    let long = "Finds books in the catalogue, e.g. by title. Books that are on loan are listed too, after those that \
                are on a shelf.\n\n    Example:\n        search_books(\"tides\")";
    vec![
        define("searchBooks", long, search, Some(books)),
        define(
            "lend-book",
            "Lends a book to the current reader.",
            lend,
            Some(loan),
        ),
        define(
            "add_book",
            "Adds a book.",
            json!({"$ref": "#/$defs/Book", "$defs": definitions}),
            None,
        ),
        define(
            "get_reader",
            "The current reader's record.",
            object(json!({})),
            None,
        ),
        define(
            "tag",
            "Sets labels on a shelf.",
            json!({"additionalProperties": {"type": "string"}}),
            None,
        ),
    ]
}

/// The library, with a shape observed for `get_reader`.
pub fn observed_library() -> PythonModule {
    let loans = json!({"type": "array", "items": object(json!({"isbn": {"type": "string"}}))});
    let shape = object(json!({"name": {"type": "string"}, "loans": loans}));
    let shapes = BTreeMap::from([("get_reader".to_owned(), shape)]);
    module_of(Catalog::with_shapes(library(), &shapes).unwrap())
}
