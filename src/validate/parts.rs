//! Finds the parts of a schema in normal form that may speak of one value.

use std::collections::HashSet;

use serde_json::Value;

/// `starts`, and all that their references, unions and conditions bring in, each once.
pub(crate) fn reachable<'a>(root: &'a Value, starts: Vec<&'a Value>) -> Vec<&'a Value> {
    let mut parts = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = starts;
    while let Some(part) = pending.pop() {
        if !seen.insert(std::ptr::from_ref(part)) {
            continue;
        }
        parts.push(part);
        pending.extend(target(root, part));
        for keyword in ["allOf", "anyOf", "oneOf"] {
            pending.extend(listed(part, keyword));
        }
        pending.extend(part.get("then"));
        pending.extend(part.get("else"));
        let dependent = part["dependentSchemas"].as_object().into_iter();
        pending.extend(dependent.flat_map(|schemas| schemas.values()));
    }
    parts
}

/// The schemas that `parts` list for the key `name`.
pub(crate) fn of_key<'a>(parts: &[&'a Value], name: &str) -> Vec<&'a Value> {
    let listed = parts.iter().filter_map(|part| part["properties"].get(name));
    listed.collect()
}

/// The schemas that `parts` give for any item of a list.
pub(crate) fn of_items<'a>(parts: &[&'a Value]) -> Vec<&'a Value> {
    let of_one = |part: &&'a Value| listed(part, "prefixItems").iter().chain(part.get("items"));
    parts.iter().flat_map(of_one).collect()
}

/// Whether `holds` holds for every value of `part`: of the part itself, of one that it must
/// also fit, or of each branch of a union.
pub(crate) fn always(root: &Value, part: &Value, holds: &impl Fn(&Value) -> bool) -> bool {
    /// Unions of references can multiply out. Past this many parts, the answer is no.
    const MAX_PARTS: usize = 500;
    always_within(root, part, holds, &mut { MAX_PARTS })
}

fn always_within(
    root: &Value,
    part: &Value,
    holds: &impl Fn(&Value) -> bool,
    fuel: &mut usize,
) -> bool {
    let Some(left) = fuel.checked_sub(1) else {
        return false;
    };
    *fuel = left;
    if *part == false || holds(part) {
        return true;
    }
    let mut inner = |part| always_within(root, part, holds, fuel);
    let mut conjuncts = listed(part, "allOf").iter().chain(target(root, part));
    conjuncts.any(&mut inner)
        || ["anyOf", "oneOf"].into_iter().any(|keyword| {
            let branches = listed(part, keyword);
            !branches.is_empty() && branches.iter().all(&mut inner)
        })
}

/// Whether the part's own `type`, `enum` or `const` allows no value of the JSON type `name`.
pub(crate) fn excludes_type(part: &Value, name: &str) -> bool {
    let is_it = |named: &Value| named == name || (name == "integer" && named == "number");
    let by_type = match &part["type"] {
        Value::Null => false,
        Value::Array(names) => !names.iter().any(is_it),
        named => !is_it(named),
    };
    let is_other = |value: &Value| !has_type(value, name);
    by_type
        || part.get("const").is_some_and(is_other)
        || (part["enum"].as_array()).is_some_and(|values| values.iter().all(is_other))
}

/// Whether a value is of the JSON type `name`.
pub(crate) fn has_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => {
            let is_whole = number.as_f64().is_some_and(|number| number.fract() == 0.0);
            name == "number" || (name == "integer" && is_whole)
        }
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn listed<'a>(part: &'a Value, keyword: &str) -> &'a [Value] {
    part[keyword].as_array().map_or(&[], Vec::as_slice)
}

fn target<'a>(root: &'a Value, part: &Value) -> Option<&'a Value> {
    root.pointer(part["$ref"].as_str()?.strip_prefix('#')?)
}
