//! Schemas that are put together from parts of a document, and remember where each was written.

use serde_json::{Value, json};

use super::document::Node;
use crate::json::JsonObject;
use crate::pointer::with_step;

/// A schema for a tool, and where its parts were written.
pub struct Placed {
    pub schema: Value,
    /// A pointer into the schema, and the one into the document that it stands for.
    pub origins: Vec<(String, String)>,
}

impl Placed {
    pub fn new(schema: Value, written: &Node) -> Self {
        let origins = vec![(String::new(), written.pointer.clone())];
        Self { schema, origins }
    }

    /// The schema, once its origins are in `origins` as those of a part at `pointer`.
    pub fn nest(self, pointer: &str, origins: &mut Vec<(String, String)>) -> Value {
        let nested = |(inner, written)| (format!("{pointer}{inner}"), written);
        origins.extend(self.origins.into_iter().map(nested));
        self.schema
    }

    /// Adds what the parameter, field or body that has this schema says of itself.
    pub fn describe(&mut self, holder: &Node) {
        if self.schema == true {
            self.schema = json!({});
        }
        let Value::Object(keywords) = &mut self.schema else {
            return;
        };
        if let Some(description) = holder.text("description").filter(|it| !it.is_empty()) {
            keywords.insert("description".to_owned(), description.into());
        }
        if holder.flag("deprecated") == Some(true) {
            keywords.insert("deprecated".to_owned(), true.into());
        }
    }
}

/// An object's schema, built a field at a time.
#[derive(Default)]
pub struct Fields {
    properties: JsonObject,
    required: Vec<Value>,
    origins: Vec<(String, String)>,
}

impl Fields {
    pub fn add(&mut self, name: &str, schema: Placed, is_required: bool) {
        let schema = schema.nest(&with_step("/properties", name), &mut self.origins);
        self.properties.insert(name.to_owned(), schema);
        if is_required {
            self.required.push(name.into());
        }
    }

    pub fn requires_some(&self) -> bool {
        !self.required.is_empty()
    }

    pub fn finish(self, written: &Node, is_closed: bool) -> Placed {
        let mut placed = Placed::new(json!({"type": "object"}), written);
        placed.schema["properties"] = self.properties.into();
        if !self.required.is_empty() {
            placed.schema["required"] = self.required.into();
        }
        if is_closed {
            placed.schema["additionalProperties"] = false.into();
        }
        placed.origins.extend(self.origins);
        placed
    }
}
