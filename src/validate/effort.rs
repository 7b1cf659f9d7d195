//! Bounds what the validator is asked to do.
//!
//! Its yes or no is cheap. But to explain a failed union it explains every branch, which under a
//! recursive schema doubles with each level of the value. And it follows references by recursion.

use std::collections::HashMap;

use serde_json::Value;

use crate::resources::memory_of;

/// How many pairs of a schema and a value may each give an error, and how many may be looked at.
const MAX_EXPLAINED: usize = 50_000;
const MAX_VISITED: usize = 500_000;
/// The memory that errors may take. Each has its value's path, and in a union a copy of the value.
const MAX_COPIED_BYTES: usize = 32 << 20;
/// How many patterns may be tried once a value is known to be wrong, since one try can be slow.
const MAX_PATTERNS_TRIED: usize = 500;
pub(super) const MAX_CHAIN: usize = 32;

/// How many of a value's errors can be asked for.
pub(super) enum ErrorBudget {
    Every,
    First,
    None,
}

/// A schema, and a value that it applies to.
struct Visit<'a> {
    schema: &'a Value,
    value: &'a Value,
    is_in_union: bool,
    path_bytes: usize,
}

pub(super) fn error_budget(root: &Value, value: &Value) -> ErrorBudget {
    let (mut visited, mut in_unions, mut patterns) = (0, 0, 0);
    let (mut path_bytes, mut union_bytes) = (0, 0);
    let mut pending = vec![Visit {
        schema: root,
        value,
        is_in_union: false,
        path_bytes: 0,
    }];
    while let Some(outer) = pending.pop() {
        for visit in outer.inner_visits(root) {
            visited += 1;
            patterns += usize::from(visit.schema.get("pattern").is_some());
            path_bytes += visit.path_bytes;
            if visit.is_in_union {
                in_unions += 1;
                union_bytes += visit.bytes_of_errors();
            }
            if visited > MAX_VISITED || in_unions > MAX_EXPLAINED || union_bytes > MAX_COPIED_BYTES
            {
                return ErrorBudget::None;
            }
            pending.push(visit);
        }
    }
    if visited > MAX_EXPLAINED || patterns > MAX_PATTERNS_TRIED || path_bytes > MAX_COPIED_BYTES {
        ErrorBudget::First
    } else {
        ErrorBudget::Every
    }
}

impl<'a> Visit<'a> {
    fn inner_visits(&self, root: &'a Value) -> impl Iterator<Item = Self> {
        let Self { schema, value, .. } = *self;
        let is_union = schema.get("anyOf").is_some() || schema.get("oneOf").is_some();
        let of_same_value = in_place(root, schema).map(move |inner| (inner, value, 0));
        let all = of_same_value.chain(parts(schema, value));
        all.map(move |(schema, value, step)| Self {
            schema,
            value,
            is_in_union: self.is_in_union || is_union,
            path_bytes: self.path_bytes + step,
        })
    }

    /// What it may add to a union's errors: one of its own, and one for each missing field.
    fn bytes_of_errors(&self) -> usize {
        let required = self.schema["required"].as_array().into_iter().flatten();
        let is_missing = |name: &&str| self.value.is_object() && self.value.get(name).is_none();
        let errors = 1 + required
            .filter_map(Value::as_str)
            .filter(is_missing)
            .count();
        errors * (self.path_bytes + memory_of(self.value))
    }
}

/// Whether one value can be handed through more than [`MAX_CHAIN`] schemas in a row.
pub(super) fn has_long_chain(root: &Value) -> bool {
    let mut lengths = HashMap::new();
    let definitions = root["$defs"]
        .as_object()
        .into_iter()
        .flat_map(|definitions| definitions.values());
    definitions
        .chain([root])
        .any(|start| chain(root, start, 0, &mut lengths) > MAX_CHAIN)
}

/// The keys of the definitions that hand a value on to a reference.
pub(super) fn definitions_that_refer(root: &Value) -> Vec<String> {
    fn refers(root: &Value, schema: &Value) -> bool {
        schema.get("$ref").is_some() || in_place(root, schema).any(|inner| refers(root, inner))
    }
    let definitions = root["$defs"].as_object().into_iter().flatten();
    let referring = definitions.filter(|(_, definition)| refers(root, definition));
    referring.map(|(key, _)| key.clone()).collect()
}

/// The references in the longest chain from `schema`. A ring counts once round.
fn chain(
    root: &Value,
    schema: &Value,
    before: usize,
    lengths: &mut HashMap<*const Value, usize>,
) -> usize {
    if before > MAX_CHAIN {
        return 0;
    }
    if let Some(&length) = lengths.get(&std::ptr::from_ref(schema)) {
        return length;
    }
    lengths.insert(schema, 0);
    let step = usize::from(schema.get("$ref").is_some());
    let rest = in_place(root, schema)
        .map(|inner| chain(root, inner, before + step, lengths))
        .max();
    let length = step + rest.unwrap_or(0);
    lengths.insert(schema, length);
    length
}

/// The schemas that apply to the same value. Normalising has made every reference a plain pointer.
fn in_place<'a>(root: &'a Value, schema: &'a Value) -> impl Iterator<Item = &'a Value> {
    let target = schema["$ref"]
        .as_str()
        .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let direct = under(
        schema,
        &["allOf", "anyOf", "oneOf", "not", "if", "then", "else"],
    );
    target
        .into_iter()
        .chain(direct)
        .chain(named(schema, "dependentSchemas"))
        .chain(named(schema, "dependencies"))
}

/// Each field or item of `value` with every schema that might apply to it, and its name's length.
fn parts<'a>(
    schema: &'a Value,
    value: &'a Value,
) -> impl Iterator<Item = (&'a Value, &'a Value, usize)> {
    let fields = value.as_object().into_iter().flatten();
    let fields = fields.flat_map(move |(name, field)| {
        schemas_of_field(schema, name).map(move |inner| (inner, field, name.len()))
    });
    let items = value.as_array().into_iter().flatten().enumerate();
    let items = items.flat_map(move |(position, item)| {
        schemas_of_item(schema, position).map(move |inner| (inner, item, 1))
    });
    fields.chain(items)
}

fn schemas_of_field<'a>(
    schema: &'a Value,
    name: &str,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    let listed = schema["properties"].get(name);
    let for_unlisted: &[&str] = match listed {
        Some(_) => &[],
        None => &["additionalProperties", "unevaluatedProperties"],
    };
    let for_any = named(schema, "patternProperties").chain(schema.get("propertyNames"));
    listed
        .into_iter()
        .chain(under(schema, for_unlisted))
        .chain(for_any)
}

fn schemas_of_item(schema: &Value, position: usize) -> impl Iterator<Item = &Value> {
    let listed = schema["prefixItems"]
        .get(position)
        .or(schema["items"].get(position));
    let for_unlisted = schema.get("items").filter(|items| !items.is_array());
    let for_any = under(schema, &["additionalItems", "unevaluatedItems", "contains"]);
    listed.or(for_unlisted).into_iter().chain(for_any)
}

/// The schema, or list of schemas, under each keyword.
fn under<'a>(schema: &'a Value, keywords: &'static [&str]) -> impl Iterator<Item = &'a Value> {
    let found = keywords.iter().filter_map(|keyword| schema.get(keyword));
    found.flat_map(|held| {
        held.as_array()
            .map_or(std::slice::from_ref(held), Vec::as_slice)
    })
}

fn named<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[keyword]
        .as_object()
        .into_iter()
        .flat_map(|schemas| schemas.values())
}
