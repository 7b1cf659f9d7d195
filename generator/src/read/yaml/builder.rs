//! Builds values from the YAML parser's events, without recursion and with a bound on what aliases may add.

use std::{collections::HashMap, ops::Range};

use saphyr_parser::{Event, ScalarStyle};
use serde_json::Value;

use super::{NO_BREAK_SPACE, Refusal, scalar};
use crate::read::{
    MAX_BYTES, MAX_BYTES_IN_WORDS, MAX_NESTING, too_deep,
    values::{Object, insert_once, must_be},
};

/// About what a value takes in memory, apart from its text.
const VALUE_BYTES: u64 = 128;

#[derive(Default)]
pub(super) struct Builder {
    pub documents: Vec<Value>,
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    copied_bytes: u64,
}

#[derive(Clone)]
struct Built {
    value: Value,
    bytes: u64,
    levels: usize,
}

/// A sequence or a mapping whose end is still to come.
struct Open {
    built: Built,
    anchor: usize,
    key: Option<Key>,
    /// What `<<` keys bring in; the mapping's own keys win.
    merged: Vec<Object>,
    is_data: bool,
}

struct Key {
    name: String,
    is_merge: bool,
    span: Range<usize>,
}

impl Built {
    fn new(value: Value, levels: usize) -> Self {
        Self {
            bytes: VALUE_BYTES + value.as_str().map_or(0, str::len) as u64,
            value,
            levels,
        }
    }
}

impl Open {
    fn key_is_one_of(&self, names: &[&str]) -> bool {
        self.key
            .as_ref()
            .is_some_and(|key| names.contains(&key.name.as_str()))
    }
}

impl Builder {
    pub fn accept(&mut self, event: Event<'_>, span: Range<usize>) -> Result<(), Refusal> {
        let here = |message| (message, span.clone());
        let (built, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                if let Some(mapping) = self.awaiting_key() {
                    if style == ScalarStyle::Plain
                        && text
                            .trim_start_matches([' ', '-'])
                            .starts_with(NO_BREAK_SPACE)
                    {
                        return Err(here(
                            "this key starts with something that only looks like indentation"
                                .to_owned(),
                        ));
                    }
                    let is_merge = text == "<<" && style == ScalarStyle::Plain;
                    mapping.key = Some(Key {
                        name: text.to_string(),
                        is_merge,
                        span: span.clone(),
                    });
                    return self
                        .remember(anchor, &Built::new(text.into(), 0))
                        .map_err(here);
                }
                (
                    Built::new(
                        scalar::resolve(&text, style, tag.as_deref()).map_err(here)?,
                        0,
                    ),
                    anchor,
                )
            }
            Event::Alias(anchor) => (self.recall(anchor).map_err(here)?, 0),
            Event::SequenceStart(anchor, tag) => {
                let tag = scalar::check_tag(tag.as_deref());
                return tag
                    .and_then(|()| self.start(Value::Array(Vec::new()), anchor))
                    .map_err(here);
            }
            Event::MappingStart(anchor, tag) => {
                let tag = scalar::check_tag(tag.as_deref());
                return tag
                    .and_then(|()| self.start(Value::Object(Object::new()), anchor))
                    .map_err(here);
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

    fn awaiting_key(&mut self) -> Option<&mut Open> {
        self.open
            .last_mut()
            .filter(|open| open.built.value.is_object() && open.key.is_none())
    }

    fn start(&mut self, empty: Value, anchor: usize) -> Result<(), String> {
        if self.open.len() == MAX_NESTING {
            return Err(too_deep());
        }
        let is_data = match &self.open[..] {
            [.., outer, parent] if outer.key_is_one_of(&["properties"]) => parent.is_data,
            [.., parent] => parent.is_data || parent.key_is_one_of(&scalar::DATA_KEYWORDS),
            [] => false,
        };
        self.open.push(Open {
            built: Built::new(empty, 1),
            anchor,
            key: None,
            merged: Vec::new(),
            is_data,
        });
        Ok(())
    }

    fn finish(
        &self,
        Open {
            mut built,
            anchor,
            merged,
            is_data,
            ..
        }: Open,
    ) -> (Built, usize) {
        if let Value::Object(object) = &mut built.value {
            for (key, value) in merged.into_iter().flatten() {
                object.entry(key).or_insert(value);
            }
            if !is_data {
                let grandparent = self.open.iter().rev().nth(1);
                scalar::mend_keywords(
                    object,
                    grandparent.is_some_and(|open| open.key_is_one_of(&["anyOf", "oneOf"])),
                );
            }
        }
        (built, anchor)
    }

    fn attach(&mut self, child: Built, span: Range<usize>) -> Result<(), Refusal> {
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(child.value);
            return Ok(());
        };
        parent.built.bytes += child.bytes;
        parent.built.levels = parent.built.levels.max(child.levels + 1);
        match (&mut parent.built.value, parent.key.take(), child.value) {
            (Value::Array(items), _, item) => items.push(item),
            (
                Value::Object(object),
                Some(Key {
                    name,
                    is_merge: false,
                    span,
                }),
                value,
            ) => {
                parent.built.bytes += name.len() as u64;
                insert_once(object, name, value).map_err(|message| (message, span))?;
            }
            (_, Some(merge), value) => {
                for mapping in if let Value::Array(mappings) = value {
                    mappings
                } else {
                    vec![value]
                } {
                    match mapping {
                        Value::Object(mapping) => parent.merged.push(mapping),
                        other => {
                            return Err((
                                must_be("what `<<` merges", "a mapping", &other),
                                merge.span,
                            ));
                        }
                    }
                }
            }
            (_, None, Value::String(name)) => {
                parent.key = Some(Key {
                    name,
                    is_merge: false,
                    span,
                })
            }
            (_, None, other) => return Err((must_be("a key", "a string", &other), span)),
        }
        Ok(())
    }

    fn remember(&mut self, anchor: usize, built: &Built) -> Result<(), String> {
        if anchor != 0 {
            self.charge(built.bytes)?;
            self.anchors.insert(anchor, built.clone());
        }
        Ok(())
    }

    fn recall(&mut self, anchor: usize) -> Result<Built, String> {
        let Some(&Built { bytes, levels, .. }) = self.anchors.get(&anchor) else {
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
