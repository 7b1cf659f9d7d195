//! The value of a tool that has an output schema.

use protoagent_generator::internal::ResultKind;
use serde_json::{Value, json};

use super::blocks::plain_text;
use super::in_lone_box;
use crate::resources::parse_compact;
use crate::validate::fits;

/// What an output schema says that a tool returns.
pub(super) struct Promise<'a> {
    /// It describes the box, if there is one.
    schema: &'a Value,
    is_boxed: bool,
}

impl<'a> Promise<'a> {
    /// `None` for a tool whose result is text.
    pub(super) fn new(kind: ResultKind, schema: Option<&'a Value>) -> Option<Self> {
        let is_boxed = match kind {
            ResultKind::Text | ResultKind::Json => return None,
            ResultKind::Structured => false,
            ResultKind::Boxed => true,
        };
        let schema = schema.unwrap_or(&Value::Bool(true));
        Some(Self { schema, is_boxed })
    }

    pub(super) fn is_of_text(&self) -> bool {
        self.declared_type() == "string"
    }

    /// The value in structured content. Null is one only where the schema allows it. Elsewhere it
    /// stands for "none".
    pub(super) fn value_in(&self, mut data: Value) -> Option<Value> {
        if data.is_null() && (self.is_boxed || !self.allows(&data)) {
            return None;
        }
        match data.get_mut("result") {
            Some(inner) if self.is_boxed => Some(inner.take()),
            _ => Some(data),
        }
    }

    /// The other fields of a box, if it has any.
    pub(super) fn beside_box(&self, data: &Value) -> Option<Value> {
        let fields = data
            .as_object()
            .filter(|fields| self.is_boxed && fields.len() > 1)?;
        fields.get("result")?;
        let others = fields.iter().filter(|(key, _)| *key != "result");
        Some(
            others
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect(),
        )
    }

    /// The list of a tool that promised one, and sent a text block for each item.
    pub(super) fn list_in_blocks(&self, blocks: &[Value]) -> Option<Value> {
        if self.declared_type() != "array" {
            return None;
        }
        let texts: Vec<&str> = blocks.iter().map(plain_text).collect::<Option<_>>()?;
        let parsed = texts
            .iter()
            .map(|text| parse_compact(text).unwrap_or_else(|_| Value::from(*text)));
        let parsed: Vec<Value> = parsed.collect();
        if let [only] = &parsed[..]
            && (only.is_array() || self.is_boxed && in_lone_box(only).is_some_and(Value::is_array))
        {
            return None;
        }
        [parsed.into(), texts.into()]
            .into_iter()
            .find(|list| self.allows(list))
    }

    /// The value of a tool that sent no structured content. `None` if the text can't be one.
    pub(super) fn value_in_text(&self, text: &str) -> Option<Value> {
        if self.is_of_text() {
            return Some(text.into());
        }
        let parsed = parse_compact(text)
            .ok()
            .map(|data| self.without_lone_box(data));
        let is_declared = |data: &Value| match data {
            Value::Object(_) => self.declared_type() == "object",
            Value::Array(_) => self.declared_type() == "array",
            _ => false,
        };
        if parsed.as_ref().is_some_and(is_declared) {
            return parsed;
        }
        let mut readings = Vec::from_iter(parsed.clone());
        if text.is_empty() {
            readings.extend([Value::Null, json!([]), json!({})]);
        }
        readings.push(text.into());
        let allowed = readings.into_iter().find(|reading| self.allows(reading));
        // Results aren't validated, so that a server that strays from its schema stays usable.
        allowed.or(parsed)
    }

    /// Text may spell the box, or only what is in it.
    fn without_lone_box(&self, mut data: Value) -> Value {
        if self.is_boxed && in_lone_box(&data).is_some() {
            return data["result"].take();
        }
        data
    }

    fn declared_type(&self) -> &Value {
        if self.is_boxed {
            &self.schema["properties"]["result"]["type"]
        } else {
            &self.schema["type"]
        }
    }

    fn allows(&self, value: &Value) -> bool {
        if self.is_boxed {
            fits(self.schema, &json!({"result": value}))
        } else {
            fits(self.schema, value)
        }
    }
}
