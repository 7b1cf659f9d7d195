//! Random tools, and random changes to them. Few words are used, so that names and shapes collide.

use std::collections::BTreeMap;

use fastrand::Rng;
use protoagent_generator::internal::Definition;
use serde_json::{Map, Value, json};

use crate::support::{object, tool};

const TOOLS: [&str; 7] = [
    "getUser", "get_user", "get-user", "find", "find_all", "list", "Find",
];
const KEYS: [&str; 9] = [
    "filter", "request", "x", "y", "orderBy", "order_by", "from", "from_", "extra",
];
const VALUES: [&str; 8] = ["open", "Open", "OPEN", ",", ".", ";", "a-b", "a_b"];
const TITLES: [&str; 3] = ["Filter", "Book", "FindRequest"];
const TAGS: [&str; 4] = ["page", "Page", "row", "file"];
/// The key of each union of tagged objects. Such a union is changed only member by member.
const TAGGED: &str = "target";

pub struct Server {
    random: Rng,
    /// Each tool's schemas, as `input` and `output`.
    tools: BTreeMap<&'static str, Value>,
}

impl Server {
    pub fn new(seed: u64) -> Self {
        let mut server = Self {
            random: Rng::with_seed(seed),
            tools: BTreeMap::new(),
        };
        for _ in 0..3 {
            server.add_tool();
        }
        server
    }

    pub fn definitions(&self) -> Vec<Definition> {
        let definition = |(name, schemas): (&&str, &Value)| {
            let mut definition = tool(name, schemas["input"].clone());
            definition.output_schema = Some(schemas["output"].clone());
            definition
        };
        self.tools.iter().map(definition).collect()
    }

    pub fn change(&mut self) {
        let name = *self.random.choice(self.tools.keys()).unwrap();
        match self.random.u8(..10) {
            0 => self.add_tool(),
            1 if self.tools.len() > 1 => _ = self.tools.remove(name),
            _ => {
                let pointer = self.random.choice(parts(&self.tools[name])).unwrap();
                let mut part = self.tools[name].pointer(&pointer).unwrap().clone();
                self.change_part(&mut part);
                *self
                    .tools
                    .get_mut(name)
                    .unwrap()
                    .pointer_mut(&pointer)
                    .unwrap() = part;
            }
        }
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        self.random.choice(words).unwrap()
    }

    fn add_tool(&mut self) {
        let name = self.pick(&TOOLS);
        let schemas = json!({"input": self.object(2), "output": self.object(1)});
        self.tools.insert(name, schemas);
    }

    fn object(&mut self, depth: u8) -> Value {
        let mut properties = Map::new();
        for _ in 0..self.random.usize(1..4) {
            properties.insert(self.pick(&KEYS).into(), self.schema(depth));
        }
        if depth > 0 && self.random.u8(..4) == 0 {
            let members = [json!({"type": "string"}), self.tagged()];
            properties.insert(TAGGED.into(), json!({"anyOf": members}));
        }
        let mut required: Vec<_> = properties.keys().map(String::as_str).collect();
        required.retain(|_| self.random.u8(..3) > 0);
        self.random.shuffle(&mut required);
        object(&required, properties.clone().into())
    }

    fn tagged(&mut self) -> Value {
        let mut member = self.object(0);
        member["properties"]["tag"] = json!({"const": self.pick(&TAGS)});
        member["required"]
            .as_array_mut()
            .unwrap()
            .push(json!("tag"));
        member
    }

    fn schema(&mut self, depth: u8) -> Value {
        match self.random.u8(..if depth == 0 { 4 } else { 11 }) {
            0..3 => json!({"type": "string"}),
            3 => json!({"enum": self.random.choose_multiple(VALUES, 2)}),
            4..7 => self.object(depth - 1),
            7 => json!({"type": "array", "items": self.object(depth - 1)}),
            _ => self.copy().unwrap_or(json!({"type": "integer"})),
        }
    }

    /// A small object that some tool has already.
    fn copy(&mut self) -> Option<Value> {
        let tool = self.random.choice(self.tools.values())?;
        let part = tool.pointer(&self.random.choice(parts(tool))?)?;
        let is_plain = part["type"] == "object" && part["properties"].get("tag").is_none();
        (is_plain && part.to_string().len() < 600).then(|| part.clone())
    }

    fn change_part(&mut self, part: &mut Value) {
        if let Some(values) = part.get_mut("enum").and_then(Value::as_array_mut) {
            let value = json!(self.pick(&VALUES));
            match values.iter().position(|known| *known == value) {
                None => values.insert(0, value),
                Some(index) if values.len() > 2 => _ = values.remove(index),
                Some(_) => values.reverse(),
            }
        } else if let Some(members) = part.get_mut("anyOf").and_then(Value::as_array_mut) {
            let new = self.tagged();
            let has_tag = |one: &Value| one["properties"]["tag"] == new["properties"]["tag"];
            match members.iter().position(has_tag) {
                None => members.insert(0, new),
                Some(index) if members.len() > 2 => _ = members.remove(index),
                Some(_) => members.reverse(),
            }
        } else {
            self.change_object(part);
        }
    }

    fn change_object(&mut self, object: &mut Value) {
        let keys = object["properties"].as_object().unwrap().keys();
        let keys: Vec<_> = keys
            .filter(|key| KEYS.contains(&key.as_str()))
            .cloned()
            .collect();
        let key = self.random.choice(&keys).unwrap();
        let mut required = object["required"].as_array().unwrap().clone();
        let properties = &mut object["properties"];
        match self.random.u8(..9) {
            0 | 1 => self.random.shuffle(&mut required),
            2 if required.contains(&json!(key)) => required.retain(|one| one != key),
            2 | 3 if !required.contains(&json!(key)) => required.insert(0, json!(key)),
            4 if keys.len() > 1 => {
                properties.as_object_mut().unwrap().remove(key);
                required.retain(|one| one != key);
            }
            5 => properties[key] = toggle_union(&properties[key], self.pick(&["null", "boolean"])),
            6 => object["title"] = json!(self.pick(&TITLES)),
            7 => object["additionalProperties"] = json!(self.random.bool()),
            _ => properties[self.pick(&KEYS)] = self.schema(1),
        }
        object["required"] = required.into();
    }
}

/// Lets a value be of one more kind, or takes that away again.
fn toggle_union(schema: &Value, kind: &str) -> Value {
    match schema.get("oneOf") {
        Some(members) => members[1].clone(),
        None => json!({"oneOf": [{"type": kind}, schema]}),
    }
}

/// The pointer to each object, enum and tagged union in a tool's schemas.
fn parts(tool: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut pending = vec!["/input".to_owned(), "/output".to_owned()];
    while let Some(pointer) = pending.pop() {
        let part = tool.pointer(&pointer).unwrap();
        let keys = part["properties"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        pending.extend(keys.map(|key| format!("{pointer}/properties/{key}")));
        pending.extend(part.get("items").map(|_| format!("{pointer}/items")));
        for keyword in ["anyOf", "oneOf"] {
            let count = part[keyword].as_array().map_or(0, Vec::len);
            pending.extend((0..count).map(|index| format!("{pointer}/{keyword}/{index}")));
        }
        if ["properties", "enum", "anyOf"]
            .iter()
            .any(|key| part.get(key).is_some())
        {
            found.push(pointer);
        }
    }
    found
}
