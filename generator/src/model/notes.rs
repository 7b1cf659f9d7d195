//! What a schema says about a field beyond its type.

use serde_json::Value;

use crate::lookup::Lookup;
use crate::schema::Schema;

/// How many schemas are read for one field's notes.
const SOURCE_LIMIT: usize = 8;
/// The longest text that is copied from a definition to each field that refers to it.
const SHARED_TEXT_LIMIT: usize = 1000;

const CONSTRAINTS: [(&str, &str); 16] = [
    ("format", "format {}"),
    ("contentEncoding", "encoded as {}"),
    ("contentMediaType", "media type {}"),
    ("minimum", "at least {}"),
    ("exclusiveMinimum", "above {}"),
    ("maximum", "at most {}"),
    ("exclusiveMaximum", "below {}"),
    ("multipleOf", "a multiple of {}"),
    ("minLength", "at least {} characters"),
    ("maxLength", "at most {} characters"),
    ("pattern", "matches `{}`"),
    ("minItems", "at least {} items"),
    ("maxItems", "at most {} items"),
    ("uniqueItems", "no repeats"),
    ("minProperties", "at least {} keys"),
    ("maxProperties", "at most {} keys"),
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Notes {
    pub description: String,
    /// For documentation only: it is never sent, and may not even fit the type.
    pub default: Option<Value>,
    /// Phrases such as `at most 100`.
    pub constraints: Vec<String>,
    pub deprecated: bool,
}

impl Notes {
    pub(super) fn gather(schema: &Schema, declarations: &[&Value]) -> Self {
        let mut notes = Self::default();
        let mut sources: Vec<_> = declarations
            .iter()
            .take(SOURCE_LIMIT)
            .map(|part| Source::from(*part))
            .collect();
        let mut next = 0;
        while let Some(&source) = sources.get(next).filter(|_| next < SOURCE_LIMIT) {
            next += 1;
            let Value::Object(keywords) = source.part else {
                continue;
            };
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("$ref", _) => sources.extend(schema.target(source.part).map(|part| Source {
                        part,
                        shared: true,
                        ..source
                    })),
                    ("allOf", Value::Array(parts)) => sources.extend(
                        parts
                            .iter()
                            .take(SOURCE_LIMIT)
                            .map(|part| Source { part, ..source }),
                    ),
                    ("items", _) if !source.of_items => sources.push(Source {
                        part: value,
                        of_items: true,
                        ..source
                    }),
                    ("anyOf" | "oneOf", Value::Array(branches)) => {
                        let mut others = branches
                            .iter()
                            .take(SOURCE_LIMIT)
                            .filter(|branch| *branch.at("type") != "null");
                        if let (Some(part), None) = (others.next(), others.next()) {
                            sources.push(Source { part, ..source });
                        }
                    }
                    _ => {}
                }
            }
            notes.read(source);
        }
        if notes.description.is_empty() {
            notes.description = declarations
                .first()
                .and_then(|part| sole_branch_description(part))
                .unwrap_or_default()
                .to_owned();
        }
        notes
    }

    fn read(&mut self, source: Source) {
        let Value::Object(keywords) = source.part else {
            return;
        };
        let is_small = |value: &Value| match value {
            Value::String(text) => text.len() <= SHARED_TEXT_LIMIT,
            _ => !value.is_array() && !value.is_object(),
        };
        // An object that is named, or is a list's element, shows its description itself.
        let describes_field =
            !(source.shared || source.of_items) || !keywords.contains_key("properties");
        let mut constraints = Vec::new();
        for (keyword, value) in keywords
            .iter()
            .filter(|(_, value)| !source.shared || is_small(value))
        {
            match (keyword.as_str(), value) {
                ("description", Value::String(text))
                    if self.description.is_empty() && describes_field =>
                {
                    text.trim().clone_into(&mut self.description);
                }
                ("default", _) if !source.of_items => {
                    _ = (self.default.get_or_insert_with(|| value.clone()))
                }
                ("deprecated", Value::Bool(true)) if !source.of_items => self.deprecated = true,
                ("type" | "description", _) => {}
                _ => constraints.extend(constraint(keyword, value)),
            }
        }
        constraints.sort();
        for (_, phrase) in constraints {
            let phrase = if source.of_items {
                format!("each item: {phrase}")
            } else {
                phrase
            };
            if !self.constraints.contains(&phrase) {
                self.constraints.push(phrase);
            }
        }
    }

    /// The description, then one sentence with the rest. `spell` writes a value as the reader's language does.
    pub fn text(&self, spell: impl Fn(&Value) -> String) -> String {
        // A null default only says that the field is optional.
        let default = self
            .default
            .as_ref()
            .filter(|value| !value.is_null())
            .map(|value| format!("default {}", spell(value)));
        let deprecated = self.deprecated.then(|| "deprecated".to_owned());
        let remarks: Vec<String> = deprecated
            .into_iter()
            .chain(default)
            .chain(self.constraints.iter().cloned())
            .collect();
        let mut remarks = remarks.join("; ");
        let Some(initial) = remarks.get_mut(..1) else {
            return self.description.clone();
        };
        initial.make_ascii_uppercase();
        let joint = match self.description.chars().last() {
            None => "",
            Some(_) if self.description.contains('\n') => "\n",
            Some('.' | '!' | '?' | '。') => " ",
            Some(_) => ". ",
        };
        format!("{}{joint}{remarks}.", self.description)
    }
}

#[derive(Clone, Copy)]
struct Source<'a> {
    part: &'a Value,
    /// Whether it was reached through a reference.
    shared: bool,
    of_items: bool,
}

impl<'a> From<&'a Value> for Source<'a> {
    fn from(part: &'a Value) -> Self {
        Self {
            part,
            shared: false,
            of_items: false,
        }
    }
}

/// Some generators wrap a described schema in a union with its JSON text.
fn sole_branch_description(part: &Value) -> Option<&str> {
    let branches = part.find("anyOf").or(part.find("oneOf"))?.as_array()?;
    let mut descriptions = branches
        .iter()
        .filter_map(|branch| branch.find("description")?.as_str());
    descriptions
        .next()
        .filter(|_| descriptions.next().is_none())
        .map(str::trim)
}

/// A constraint's rank and phrase, unless it rules out nothing that a caller would try.
fn constraint(keyword: &str, value: &Value) -> Option<(usize, String)> {
    /// zod puts this bound on every integer.
    const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
    if let Some(phrase) = beyond_types(keyword, value) {
        return Some((0, phrase));
    }
    let rank = CONSTRAINTS.iter().position(|(name, _)| *name == keyword)?;
    let is_least_count = keyword.starts_with("min") && keyword != "minimum";
    if *value == false
        || (is_least_count && *value == 0)
        || value.as_f64().is_some_and(|n| n.abs() == SAFE_INTEGER)
    {
        return None;
    }
    if is_least_count && *value == 1 {
        return Some((rank, "not empty".to_owned()));
    }
    let value = value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned);
    Some((rank, CONSTRAINTS[rank].1.replace("{}", &value)))
}

/// Structure that a language's types may have no way to show.
fn beyond_types(keyword: &str, value: &Value) -> Option<String> {
    let is_odd = |value: &Value| value.is_f64() || value.is_array() || value.is_object();
    let listed = |words: Vec<String>| words.join(", ");
    match (keyword, value) {
        ("const", _) if is_odd(value) => Some(format!("exactly {value}")),
        ("enum", Value::Array(values)) if values.iter().any(is_odd) => Some(format!(
            "one of {}",
            listed(values.iter().map(Value::to_string).collect())
        )),
        ("prefixItems", Value::Array(items)) => {
            let word = |item: &Value| {
                ["title", "description", "type"]
                    .iter()
                    .find_map(|key| item[key].as_str())
                    .unwrap_or("value")
                    .to_owned()
            };
            Some(format!(
                "items in order: {}",
                listed(items.iter().map(word).collect())
            ))
        }
        _ => None,
    }
}
