//! Rewrites a schema, keyword by keyword, and collects its faults.

use serde_json::{Map, Value, json};

use super::dialect::{self, Draft, TYPE_NAMES};
use super::keywords::{Holds, holds, respelt};
use super::references::{Context, References};
use super::resolve::Place;
use super::{Fault, Reading, Schema, TEXT_UNIT, push_step, sorted};
use crate::diagnostic::closest;
use crate::lookup::Lookup;

const NESTING_LIMIT: usize = 128;

/// A schema in its plain form, or every fault in the parts of it that are in use.
pub fn normalise(written: &Value, reading: Reading) -> Result<Schema, Vec<Fault>> {
    let mut survey = Survey::default();
    if !survey.visit(written, 1) {
        let message =
            format!("the schema is nested deeper than the limit of {NESTING_LIMIT} levels");
        return Err(vec![Fault {
            pointer: String::new(),
            message,
            help: "move inner parts to `$defs`".into(),
        }]);
    }
    let draft = Draft::of(written);
    let mut references = References::new(written, draft, reading.strict, survey.has_references);
    let context = references.root_context();
    let mut writer = Writer {
        reading,
        draft,
        references,
        pointer: String::new(),
        faults: Vec::new(),
    };

    let mut value = writer.body(written, context);
    if reading.arguments && value == Value::Bool(true) {
        value = json!({});
    }
    // A queue, not recursion, so that a chain of references can be of any length.
    let mut definitions = Map::new();
    while let Some((
        key,
        Place {
            schema, pointer, ..
        },
        context,
    )) = writer.references.pending.pop_front()
    {
        writer.pointer = pointer;
        definitions.insert(key, writer.body(schema, context));
    }
    if let (Value::Object(root), false) = (&mut value, definitions.is_empty()) {
        definitions.sort_keys();
        root.insert("$defs".to_owned(), definitions.into());
    }

    let schema = Schema {
        value,
        origins: writer.references.origins,
        size: survey.size,
    };
    let mut faults = writer.faults;
    faults.extend(super::references::bare_cycles(&schema));
    if faults.is_empty() {
        Ok(schema)
    } else {
        Err(faults)
    }
}

#[derive(Default)]
struct Survey {
    size: usize,
    has_references: bool,
}

impl Survey {
    /// Whether the value is within the nesting limit.
    fn visit(&mut self, value: &Value, depth: usize) -> bool {
        self.size += 1;
        match value {
            Value::Array(items) => {
                depth <= NESTING_LIMIT && items.iter().all(|item| self.visit(item, depth + 1))
            }
            Value::Object(entries) => {
                self.has_references |= entries
                    .keys()
                    .any(|key| key.starts_with('$') && holds(key) == Holds::Reference);
                depth <= NESTING_LIMIT && entries.values().all(|entry| self.visit(entry, depth + 1))
            }
            scalar => {
                self.size += scalar.as_str().map_or(0, str::len) / TEXT_UNIT;
                true
            }
        }
    }
}

struct Writer<'a> {
    reading: Reading,
    draft: Draft,
    references: References<'a>,
    /// Where we are in the schema as written.
    pointer: String,
    faults: Vec<Fault>,
}

impl<'a> Writer<'a> {
    fn fault(&mut self, message: String, help: impl Into<String>) {
        self.faults.push(Fault {
            pointer: self.pointer.clone(),
            message,
            help: help.into(),
        });
    }

    fn malformed(&mut self, keyword: &str, value: &Value, wanted: &str) {
        self.fault(
            format!("`{keyword}` can't be {}", describe(value)),
            format!("write {wanted}"),
        );
    }

    /// A slip whose meaning is plain, and which only a strict reading refuses.
    fn forgive(&mut self, keyword: &str, value: &Value, wanted: &str) {
        if self.reading.strict {
            self.malformed(keyword, value, wanted);
        }
    }

    fn inside<T>(&mut self, step: &str, work: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pointer.len();
        push_step(&mut self.pointer, step);
        let result = work(self);
        self.pointer.truncate(length);
        result
    }

    /// A subschema. One that something refers to moves to `$defs`, so that it is written once.
    fn schema(&mut self, written: &'a Value, outer: Context) -> Value {
        let context = self.references.enter(written, outer);
        let Some(reference) = self.references.moved(written, &self.pointer, context) else {
            return self.body(written, context);
        };
        let mut schema = Map::from_iter([("$ref".to_owned(), reference.into())]);
        schema.extend(
            written
                .find("description")
                .filter(|text| text.is_string())
                .map(|text| ("description".into(), text.clone())),
        );
        schema.into()
    }

    fn body(&mut self, written: &'a Value, context: Context) -> Value {
        let lenient = !self.reading.strict;
        match written {
            Value::Object(keywords) => return self.keywords(keywords, context).into(),
            Value::Bool(_) => return written.clone(),
            Value::Null if lenient => return true.into(),
            Value::Array(items) if lenient && items.is_empty() => return true.into(),
            Value::String(text) if lenient => {
                if let Some(flag) = dialect::flag(written) {
                    return flag.into();
                }
                if dialect::type_names(text).is_some() {
                    return self
                        .types(written)
                        .map_or(true.into(), |types| json!({"type": types}));
                }
            }
            _ => {}
        }
        self.fault(
            format!("a schema can't be {}", describe(written)),
            r#"write an object, such as {"type": "string"}"#,
        );
        true.into()
    }

    fn keywords(
        &mut self,
        written: &'a Map<String, Value>,
        context: Context,
    ) -> Map<String, Value> {
        let lenient = !self.reading.strict;
        let only_reference =
            self.draft <= Draft::UpTo7 && written.find("$ref").is_some_and(Value::is_string);
        let mut schema = Map::with_capacity(written.len());
        let mut further_references = Vec::new();
        for (spelling, value) in sorted(written) {
            let keyword = if lenient { respelt(spelling) } else { spelling };
            match holds(keyword) {
                Holds::Unknown | Holds::Definitions => {}
                Holds::Annotation if !dialect::is_sound_annotation(keyword, value) => {}
                Holds::Annotation => {
                    drop(schema.insert(keyword.to_owned(), with_sorted_keys(value)))
                }
                _ if only_reference && keyword != "$ref" => {}
                Holds::Reference => {
                    if let Some(reference) =
                        self.inside(spelling, |this| this.reference(keyword, value, context))
                    {
                        further_references
                            .extend(schema.insert("$ref".to_owned(), reference.into()));
                    }
                }
                Holds::Dependencies => self.inside(spelling, |this| {
                    this.dependencies(keyword, value, context, &mut schema)
                }),
                _ => {
                    let Some(keyword) = self.current_name(keyword, written) else {
                        continue;
                    };
                    if let Some(value) =
                        self.inside(spelling, |this| this.keyword(keyword, value, context))
                    {
                        schema.insert(keyword.to_owned(), value);
                    }
                }
            }
        }
        for reference in further_references {
            if let Value::Array(parts) = schema.entry("allOf").or_insert(json!([])) {
                parts.push(json!({"$ref": reference}));
            }
        }
        dialect::move_exclusive_bounds(&mut schema);
        if lenient {
            dialect::unquote_enum(written, &mut schema);
            if let (Some(Value::Object(properties)), false) =
                (written.find("properties"), only_reference)
            {
                let marked = sorted(properties)
                    .into_iter()
                    .filter(|(_, property)| *property.at("required") == true);
                dialect::require(&mut schema, marked.map(|(name, _)| name));
            }
            let is_arguments = self.reading.arguments && self.pointer.is_empty();
            if !is_arguments
                && ["nullable", "x-nullable"]
                    .iter()
                    .any(|key| written.find(key).and_then(dialect::flag) == Some(true))
            {
                dialect::allow_null(&mut schema);
            }
        }
        if !schema.keys().is_sorted() {
            schema.sort_keys();
        }
        schema
    }

    /// Before 2020-12, a tuple was a list under `items`, and its rest was `additionalItems`.
    fn current_name<'k>(&self, keyword: &'k str, written: &Map<String, Value>) -> Option<&'k str> {
        let is_old_tuple = || {
            written.find("items").is_some_and(Value::is_array)
                && !(self.reading.strict && self.draft == Draft::Current)
        };
        match keyword {
            "items" if is_old_tuple() => Some("prefixItems"),
            "additionalItems" => is_old_tuple().then_some("items"),
            _ => Some(keyword),
        }
    }

    /// A keyword's value in its plain form, unless it says nothing or is at fault.
    fn keyword(&mut self, keyword: &str, value: &'a Value, context: Context) -> Option<Value> {
        let kind = holds(keyword);
        let wanted = wanted(keyword);
        let (read, is_exact): (Option<Value>, bool) = match (kind, value) {
            (Holds::Constant, _) | (Holds::Constants, Value::Array(_)) => {
                return Some(with_sorted_keys(value));
            }
            (_, Value::Null) | (Holds::Names, Value::Bool(_)) => {
                self.forgive(keyword, value, wanted);
                return None;
            }
            (Holds::Types, _) => return self.types(value),
            (Holds::Schema, _) => return Some(self.schema(value, context)),
            (Holds::Schemas, Value::Array(items)) => {
                let each = |(at, item): (usize, _)| {
                    self.inside(&at.to_string(), |this| this.schema(item, context))
                };
                return (!items.is_empty()).then(|| items.iter().enumerate().map(each).collect());
            }
            (Holds::NamedSchemas, Value::Object(entries)) => {
                let each = |(name, entry): (&str, _)| {
                    (
                        name.to_owned(),
                        self.inside(name, |this| this.schema(entry, context)),
                    )
                };
                return Some(Value::Object(
                    sorted(entries).into_iter().map(each).collect(),
                ));
            }
            // PHP and Lua write an empty map as an empty list, and the other way round.
            (Holds::NamedSchemas, Value::Array(items)) if items.is_empty() => {
                (Some(json!({})), false)
            }
            (Holds::Names, Value::Object(entries)) if entries.is_empty() => {
                (Some(json!([])), false)
            }
            (Holds::Names, Value::Array(items)) => (
                items
                    .iter()
                    .map(Value::as_str)
                    .collect::<Option<Vec<_>>>()
                    .map(dialect::unique),
                true,
            ),
            (Holds::Names, Value::String(name)) => (Some(json!([name])), false),
            (Holds::Number, Value::Bool(_)) if keyword.starts_with("exclusive") => {
                (Some(value.clone()), self.draft == Draft::UpTo4)
            }
            (Holds::Number, _) => {
                let number = dialect::number(value)
                    .filter(|n| keyword != "multipleOf" || n.as_f64() > Some(0.0));
                (number.map(Value::from), value.is_number())
            }
            (Holds::Count, _) => (dialect::count(value).map(Value::from), value.is_number()),
            (Holds::Flag, _) => (dialect::flag(value).map(Value::from), value.is_boolean()),
            (Holds::Pattern, Value::String(_)) => (Some(value.clone()), true),
            _ => (None, false),
        };
        match read {
            None => self.malformed(keyword, value, wanted),
            Some(_) if !is_exact => self.forgive(keyword, value, wanted),
            Some(_) => {}
        }
        read
    }

    fn types(&mut self, value: &Value) -> Option<Value> {
        let mut names = Vec::new();
        for written in value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
        {
            // YAML reads a bare `null` as no string at all.
            let Some(text) = written.as_str().or(written.is_null().then_some("None")) else {
                self.malformed("type", written, wanted("type"));
                continue;
            };
            if let Some(name) = TYPE_NAMES.iter().find(|name| **name == text) {
                names.push(*name);
                continue;
            }
            match dialect::type_names(text) {
                Some(meant) if !self.reading.strict => names.extend(meant),
                meant => {
                    let nearest = meant.map(|meant| meant[0]).filter(|name| *name != "any");
                    let help = match nearest.or_else(|| closest(text, TYPE_NAMES)) {
                        Some(name) => format!("did you mean `{name}`?"),
                        None => format!("the types are {}", TYPE_NAMES.join(", ")),
                    };
                    self.fault(format!("{} is not a type", describe(written)), help);
                }
            }
        }
        match names[..] {
            _ if names.is_empty() || names.contains(&"any") => None,
            [name] => Some(name.into()),
            _ => Some(dialect::unique(names)),
        }
    }

    fn dependencies(
        &mut self,
        keyword: &str,
        value: &'a Value,
        context: Context,
        schema: &mut Map<String, Value>,
    ) {
        let Value::Object(entries) = value else {
            return self.forgive(keyword, value, "an object");
        };
        for (name, entry) in sorted(entries) {
            let (keyword, read) = self.inside(name, |this| match entry {
                Value::Array(_) | Value::String(_) => (
                    "dependentRequired",
                    this.keyword("required", entry, context),
                ),
                _ => ("dependentSchemas", Some(this.schema(entry, context))),
            });
            if let Some(read) = read {
                schema.entry(keyword).or_insert(json!({}))[name] = read;
            }
        }
        // An old and a new spelling can feed one keyword.
        for keyword in ["dependentRequired", "dependentSchemas"] {
            if let Some(Value::Object(entries)) = schema.get_mut(keyword) {
                entries.sort_keys();
            }
        }
    }

    fn reference(&mut self, keyword: &str, value: &Value, context: Context) -> Option<String> {
        let wanted = r##"a pointer, such as "#/$defs/Name""##;
        match value {
            Value::String(reference) => match self.references.link(keyword, reference, context) {
                Ok(reference) => return Some(reference),
                Err((message, help)) => self.fault(message, help),
            },
            Value::Null => self.forgive(keyword, value, wanted),
            _ => self.malformed(keyword, value, wanted),
        }
        None
    }
}

fn wanted(keyword: &str) -> &'static str {
    match holds(keyword) {
        Holds::Schemas => "a list of schemas",
        Holds::NamedSchemas => "an object with a schema for each name",
        Holds::Types => "a type's name, or a list of them",
        Holds::Names => "a list of property names, beside `properties`",
        Holds::Number if keyword == "multipleOf" => "a number above 0",
        Holds::Number => "a number",
        Holds::Count => "a whole number, 0 or more",
        Holds::Flag => "true or false",
        Holds::Pattern => "a regular expression, as a string",
        Holds::Constants => "a list of the values allowed",
        _ => "a schema",
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Array(_) => "this list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) if text.len() > 60 => "this string".to_owned(),
        _ => value.to_string(),
    }
}

fn with_sorted_keys(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}
