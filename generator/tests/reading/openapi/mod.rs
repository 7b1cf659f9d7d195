//! OpenAPI and Swagger documents as definitions and operations.

mod bodies;
mod damage;
mod documents;
mod parameters;
mod replies;
mod schemas;

use std::sync::Arc;

use protoagent_generator::internal::{Api, Catalog, Operation, PythonModule, Tool, read_api};
use serde_json::{Value, json};

use crate::support::{report, with};

const FERRIES: &str = include_str!("../../rust/fixtures/ferry_api.yaml");

fn read_text(text: &str) -> Api {
    read_api("api", "api.yaml", text.to_owned(), &[]).unwrap_or_else(|fault| panic!("{fault}"))
}

/// A document in OpenAPI 3.0, unless its fields say otherwise.
fn document(fields: Value) -> String {
    let version = match fields.get("swagger") {
        Some(_) => json!({}),
        None => json!({"openapi": "3.0.3"}),
    };
    with(version, fields).to_string()
}

/// A document whose one operation is `POST /x`.
fn posting(operation: Value, more: Value) -> String {
    let operation = with(json!({"operationId": "x"}), operation);
    document(with(json!({"paths": {"/x": {"post": operation}}}), more))
}

fn json_content(schema: Value) -> Value {
    json!({"content": {"application/json": {"schema": schema}}})
}

fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// An API whose operations are all usable.
struct Usable {
    api: Api,
    module: PythonModule,
}

impl Usable {
    #[track_caller]
    fn new(text: &str) -> Self {
        let api = read_text(text);
        assert_eq!(report(&api.loaded.faults), "");
        let catalog = Catalog::new(api.loaded.definitions.clone()).unwrap();
        assert!(catalog.faults().is_empty());
        let module = PythonModule::new(Arc::new(catalog));
        Self { api, module }
    }

    /// The first, by name.
    fn tool(&self) -> &Tool {
        &self.module.catalog().tools()[0]
    }

    fn operation(&self) -> &Operation {
        &self.api.operations[&self.tool().definition().source_name]
    }

    fn signature(&self) -> String {
        self.module.signature(self.tool())
    }

    fn types(&self) -> String {
        self.module.excerpt(&|_| true)
    }

    fn takes(&self, arguments: Value) -> bool {
        jsonschema::is_valid(self.tool().arguments_schema(), &arguments)
    }

    fn warnings(&self) -> String {
        report(
            self.module
                .catalog()
                .tools()
                .iter()
                .flat_map(Tool::warnings),
        )
    }
}
