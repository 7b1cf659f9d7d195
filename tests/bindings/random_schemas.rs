//! Random schemas, and random values that are likely to fit them.

use fastrand::Rng;
use serde_json::{Map, Value, json};

/// Few, so that the members of a union overlap.
const KEYS: [&str; 8] = [
    "kind",
    "id",
    "pageSize",
    "page_size",
    "type",
    "extra",
    "self",
    "größe",
];
const DEFINITIONS: [&str; 3] = ["Node", "Option", "Value"];
const PROSE: [&str; 24] = [
    "word",
    " ",
    " ",
    "\n",
    "\n\n",
    "    ",
    "\t",
    "`",
    "```",
    "~~~",
    "[",
    "]",
    "(",
    ")",
    "<b>",
    "<",
    "> ",
    "- ",
    "1. ",
    "|",
    "\\",
    "https://example.com",
    "#",
    "\n|-|\n",
];

pub struct Random(pub Rng);

impl Random {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())].clone()
    }

    fn several<T>(
        &mut self,
        least: usize,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.0.usize(least..=most))
            .map(|_| make(self))
            .collect()
    }

    pub fn prose(&mut self) -> String {
        self.several(0, 24, |random| random.pick(&PROSE)).concat()
    }

    pub fn arguments_schema(&mut self) -> Value {
        let definitions: Map<_, _> = DEFINITIONS
            .iter()
            .map(|name| (name.to_string(), self.container(2)))
            .collect();
        json!({"type": "object", "properties": {"v": self.container(3)}, "required": ["v"], "$defs": definitions})
    }

    fn schema(&mut self, depth: usize) -> Value {
        match self.0.usize(..if depth == 0 { 6 } else { 10 }) {
            0..=2 => {
                json!({"type": self.pick(&["string", "integer", "number", "boolean", "null"])})
            }
            3 => json!({"enum": self.several(1, 3, Self::scalar)}),
            4 => json!({"$ref": format!("#/$defs/{}", self.pick(&DEFINITIONS))}),
            5 => self.pick(&[
                json!({}),
                json!({"type": ["integer", "null"]}),
                json!({"type": ["string", "number"]}),
            ]),
            _ => self.container(depth),
        }
    }

    /// A schema that is never a bare reference, so that no definition is just itself.
    fn container(&mut self, depth: usize) -> Value {
        let inner = |random: &mut Self| random.schema(depth - 1);
        let nullable = |random: &mut Self, kind| {
            if random.0.u8(..4) == 0 {
                json!([kind, "null"])
            } else {
                json!(kind)
            }
        };
        match self.0.usize(..8) {
            0 => json!({"type": nullable(self, "array"), "items": inner(self)}),
            1 => json!({"type": nullable(self, "object"), "additionalProperties": inner(self)}),
            2 => {
                let rest = if self.0.bool() {
                    json!(false)
                } else {
                    inner(self)
                };
                json!({"type": "array", "prefixItems": self.several(1, 2, inner), "items": rest, "minItems": self.0.u8(..3)})
            }
            3 | 4 => {
                let member = |random: &mut Self| match random.0.usize(..4) {
                    0 => json!({"enum": random.several(1, 2, Self::scalar)}),
                    1 if depth > 1 => random.container(depth - 1),
                    _ => random.object(depth - 1),
                };
                json!({"anyOf": self.several(2, 3, member)})
            }
            _ => self.object(depth - 1),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let fields = self.several(1, 3, |random| {
            (random.pick(&KEYS).to_owned(), random.schema(depth))
        });
        let mut properties: Map<_, _> = fields.into_iter().collect();
        let mut required: Vec<_> = properties
            .keys()
            .filter(|_| self.0.u8(..3) == 0)
            .cloned()
            .collect();
        if self.0.bool() && !properties.contains_key("kind") {
            properties.insert("kind".to_owned(), json!({"const": self.scalar()}));
            required.push("kind".to_owned());
        }
        let mut object = json!({"type": "object", "description": self.prose(), "properties": properties, "required": required});
        match self.0.usize(..3) {
            0 => object["additionalProperties"] = json!(false),
            1 => object["additionalProperties"] = self.schema(0),
            _ => {}
        }
        object
    }

    fn scalar(&mut self) -> Value {
        let kind = self.pick(&[
            "string", "string", "string", "integer", "number", "boolean", "null",
        ]);
        self.scalar_of(kind)
    }

    fn scalar_of(&mut self, kind: &str) -> Value {
        let integers = [
            json!(0),
            json!(-7),
            json!(2.0),
            json!(i64::MIN),
            json!(u64::MAX),
            json!((1_i64 << 53) + 1),
        ];
        match kind {
            "string" => self.pick(&["a", "b", "A", "a-b", "", "1"]).into(),
            "number" if self.0.bool() => self.pick(&[0.1, -2.5, 1e-300, 1e300]).into(),
            "integer" | "number" => self.pick(&integers),
            "boolean" => self.0.bool().into(),
            _ => Value::Null,
        }
    }

    /// Where `depth` runs out, lists are empty and optional fields left out.
    pub fn value(&mut self, root: &Value, schema: &Value, depth: i32) -> Value {
        let list = |keyword: &str| schema[keyword].as_array().cloned().unwrap_or_default();
        let inner = |random: &mut Self, schema: &Value| random.value(root, schema, depth - 1);
        let most = if depth > 0 { 2 } else { 0 };
        let kind = if schema["type"].is_array() {
            self.pick(&list("type"))
        } else {
            schema["type"].clone()
        };
        match kind.as_str() {
            _ if depth < -4 => Value::Null,
            Some("array") => {
                let mut items: Vec<_> = list("prefixItems")
                    .iter()
                    .map(|item| inner(self, item))
                    .collect();
                if self.0.u8(..4) == 0 {
                    items.pop();
                } else if schema["items"] != false {
                    items.extend(self.several(0, most, |random| inner(random, &schema["items"])));
                }
                items.into()
            }
            Some("object") => {
                let mut object = Map::new();
                for (key, field) in schema["properties"].as_object().into_iter().flatten() {
                    if list("required").contains(&json!(key)) || (depth > 0 && self.0.bool()) {
                        object.insert(key.clone(), inner(self, field));
                    }
                }
                if schema["additionalProperties"] != false && depth > 0 && self.0.bool() {
                    object.insert(
                        self.pick(&["other", "id", "a"]).to_owned(),
                        inner(self, &schema["additionalProperties"]),
                    );
                }
                object.into()
            }
            Some(kind) => self.scalar_of(kind),
            None if schema["enum"].is_array() => self.pick(&list("enum")),
            None if schema["anyOf"].is_array() => {
                let member = self.pick(&list("anyOf"));
                self.value(root, &member, depth)
            }
            None => match (schema["$ref"].as_str(), schema.get("const")) {
                (Some(reference), _) => inner(self, root.pointer(&reference[1..]).unwrap()),
                (None, Some(constant)) => constant.clone(),
                (None, None) => self.anything(),
            },
        }
    }

    fn anything(&mut self) -> Value {
        let shapes = [
            self.scalar(),
            self.scalar(),
            json!([]),
            json!({}),
            json!({"a": null}),
            json!([self.scalar()]),
        ];
        self.pick(&shapes)
    }

    /// Replaces one part of a value with anything.
    pub fn damage(&mut self, value: &mut Value) {
        let mut parts: Vec<&mut Value> = match value {
            Value::Array(items) if self.0.u8(..4) > 0 => items.iter_mut().collect(),
            Value::Object(fields) if self.0.u8(..4) > 0 => fields.values_mut().collect(),
            _ => return *value = self.anything(),
        };
        if !parts.is_empty() {
            let part = parts.swap_remove(self.0.usize(..parts.len()));
            self.damage(part);
        }
    }
}
