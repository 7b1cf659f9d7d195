//! Builds values from the YAML parser's events, without recursion and with a bound on what aliases
//! may add.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, ScalarStyle, Tag};
use serde_json::Value;

use super::scalar;
use crate::json::JsonObject;
use crate::read::fields::{insert_once, must_be};
use crate::read::limits::{MAX_BYTES, MAX_BYTES_IN_WORDS, MAX_NESTING, too_deep};
use crate::schema::mend_yaml_keywords;

/// Keywords whose values are data, in which no key is a keyword.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// What a web page puts for a space. To YAML it is a letter.
pub const NO_BREAK_SPACE: char = '\u{a0}';
/// The parser's number for no anchor.
const NO_ANCHOR: usize = 0;

/// What is wrong, and at which bytes.
pub type Refusal = (String, Range<usize>);

/// About what a value takes in memory, apart from its text.
const VALUE_BYTES: u64 = 128;

#[derive(Default)]
pub struct ValueBuilder {
    pub documents: Vec<Value>,
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, MeasuredValue>,
    copied_bytes: u64,
}

/// A value with its size and depth, which an alias to it would add.
#[derive(Clone)]
struct MeasuredValue {
    value: Value,
    bytes: u64,
    levels: usize,
}

/// A sequence or a mapping whose end is still to come.
struct OpenCollection {
    built: MeasuredValue,
    anchor: usize,
    key: Option<MappingKey>,
    /// What `<<` keys bring in; the mapping's own keys win.
    merged: Vec<JsonObject>,
    /// Whether it is inside a `default` or the like, where no key is a keyword.
    is_data: bool,
}

struct MappingKey {
    name: String,
    is_merge: bool,
    span: Range<usize>,
}

impl MappingKey {
    fn new(text: &str, style: ScalarStyle, span: &Range<usize>) -> Result<Self, String> {
        let is_plain = style == ScalarStyle::Plain;
        if is_plain
            && text
                .trim_start_matches([' ', '-'])
                .starts_with(NO_BREAK_SPACE)
        {
            return Err("this key starts with something that only looks like indentation".into());
        }
        Ok(Self {
            name: text.to_owned(),
            is_merge: is_plain && text == "<<",
            span: span.clone(),
        })
    }
}

impl MeasuredValue {
    fn new(value: Value, levels: usize) -> Self {
        Self {
            bytes: VALUE_BYTES + value.as_str().map_or(0, str::len) as u64,
            value,
            levels,
        }
    }
}

impl OpenCollection {
    fn key_is_one_of(&self, names: &[&str]) -> bool {
        self.key
            .as_ref()
            .is_some_and(|key| names.contains(&key.name.as_str()))
    }
}

impl ValueBuilder {
    pub fn accept(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), Refusal> {
        let here = |message| (message, span.clone());
        let (built, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                if let Some(mapping) = self.awaiting_key() {
                    mapping.key = Some(MappingKey::new(&text, style, &span).map_err(here)?);
                    let key = MeasuredValue::new(text.into(), 0);
                    return self.remember(anchor, &key).map_err(here);
                }
                let value = scalar::resolve(&text, style, tag.as_deref()).map_err(here)?;
                (MeasuredValue::new(value, 0), anchor)
            }
            Event::Alias(anchor) => (self.recall(anchor).map_err(here)?, NO_ANCHOR),
            Event::SequenceStart(anchor, tag) => {
                let empty = Value::Array(Vec::new());
                return self.start(empty, anchor, tag.as_deref()).map_err(here);
            }
            Event::MappingStart(anchor, tag) => {
                let empty = Value::Object(JsonObject::new());
                return self.start(empty, anchor, tag.as_deref()).map_err(here);
            }
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some(open) => self.finish(open),
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        self.remember(anchor, &built).map_err(here)?;
        self.attach(built, span)
    }

    fn awaiting_key(&mut self) -> Option<&mut OpenCollection> {
        self.open
            .last_mut()
            .filter(|open| open.built.value.is_object() && open.key.is_none())
    }

    fn start(&mut self, empty: Value, anchor: usize, tag: Option<&Tag>) -> Result<(), String> {
        scalar::check_tag(tag)?;
        if self.open.len() == MAX_NESTING {
            return Err(too_deep());
        }
        let is_data = match &self.open[..] {
            [.., outer, parent] if outer.key_is_one_of(&["properties"]) => parent.is_data,
            [.., parent] => parent.is_data || parent.key_is_one_of(&DATA_KEYWORDS),
            [] => false,
        };
        self.open.push(OpenCollection {
            built: MeasuredValue::new(empty, 1),
            anchor,
            key: None,
            merged: Vec::new(),
            is_data,
        });
        Ok(())
    }

    /// A collection's value and its anchor.
    fn finish(&self, mut open: OpenCollection) -> (MeasuredValue, usize) {
        if let Value::Object(object) = &mut open.built.value {
            for (key, value) in open.merged.into_iter().flatten() {
                object.entry(key).or_insert(value);
            }
            if !open.is_data {
                let is_alternative = match &self.open[..] {
                    [.., grandparent, _] => grandparent.key_is_one_of(&["anyOf", "oneOf"]),
                    _ => false,
                };
                mend_yaml_keywords(object, is_alternative);
            }
        }
        (open.built, open.anchor)
    }

    /// Adds a finished value to the collection around it, or to the documents.
    fn attach(&mut self, child: MeasuredValue, span: Range<usize>) -> Result<(), Refusal> {
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(child.value);
            return Ok(());
        };
        parent.built.bytes += child.bytes;
        parent.built.levels = parent.built.levels.max(child.levels + 1);
        match (&mut parent.built.value, parent.key.take(), child.value) {
            (Value::Array(items), _, item) => items.push(item),
            (Value::Object(object), Some(key), value) if !key.is_merge => {
                parent.built.bytes += key.name.len() as u64;
                insert_once(object, key.name, value).map_err(|message| (message, key.span))?;
            }
            (_, Some(merge), value) => {
                let mappings = match value {
                    Value::Array(mappings) => mappings,
                    one => vec![one],
                };
                for mapping in mappings {
                    let Value::Object(mapping) = mapping else {
                        let message = must_be("what `<<` merges", "a mapping", &mapping);
                        return Err((message, merge.span));
                    };
                    parent.merged.push(mapping);
                }
            }
            // An alias in the place of a key.
            (_, None, Value::String(name)) => {
                parent.key = Some(MappingKey {
                    name,
                    is_merge: false,
                    span,
                })
            }
            (_, None, other) => return Err((must_be("a key", "a string", &other), span)),
        }
        Ok(())
    }

    fn remember(&mut self, anchor: usize, built: &MeasuredValue) -> Result<(), String> {
        if anchor != NO_ANCHOR {
            self.charge(built.bytes)?;
            self.anchors.insert(anchor, built.clone());
        }
        Ok(())
    }

    fn recall(&mut self, anchor: usize) -> Result<MeasuredValue, String> {
        let Some(&MeasuredValue { bytes, levels, .. }) = self.anchors.get(&anchor) else {
            return Err(
                "this alias is inside the value that it names; a recursive schema needs `$ref`"
                    .to_owned(),
            );
        };
        if self.open.len() + levels > MAX_NESTING {
            return Err(too_deep());
        }
        self.charge(bytes)?;
        Ok(self.anchors[&anchor].clone())
    }

    /// Counts a copy that an anchor or an alias makes.
    fn charge(&mut self, bytes: u64) -> Result<(), String> {
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_BYTES {
            return Err(format!(
                "YAML aliases expand past the limit of {MAX_BYTES_IN_WORDS}"
            ));
        }
        Ok(())
    }
}
