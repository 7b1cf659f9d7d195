//! `readOnly` and `writeOnly`: what a schema means in a request, and what in a reply.
//!
//! A component that goes both ways gets a twin for requests only if the two meanings differ.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::components::{Components, TWIN_OF, key_in, reference_to, references};
use crate::definition::Definition;
use crate::json::{entries, items};
use crate::names::Scope;
use crate::schema::{edit_subschemas, flag, visit_subschemas};

/// How many schemas are read to learn what one is made of.
const PART_LIMIT: usize = 64;
/// What a twin's key adds to its component's.
const TWIN: &str = "Input";

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Request,
    Reply,
}

/// Components as they are in one direction, by key.
type Views = BTreeMap<String, Value>;

/// Gives each schema its meaning in the direction in which it is sent, and drops unused components.
pub fn separate(definitions: &mut [Definition], components: &mut Components) {
    // A parameter is sent whatever its own schema is marked as.
    let inputs = definitions
        .iter_mut()
        .map(|it| &mut it.input_schema["properties"]);
    let arguments = inputs
        .flat_map(Value::as_object_mut)
        .flat_map(|it| it.values_mut());
    let mut requests = views(arguments, components, Direction::Request);
    let outputs = definitions.iter_mut().flat_map(|it| &mut it.output_schema);
    let replies = views(outputs, components, Direction::Reply);

    let mut keys = Scope::reserving(components.keys());
    let mut twins = HashMap::default();
    for key in differing(&requests, &replies) {
        twins.insert(key.to_owned(), keys.numbered(&format!("{key}{TWIN}"), "_"));
    }
    if !twins.is_empty() {
        let inputs = definitions.iter_mut().map(|it| &mut it.input_schema);
        for schema in inputs.chain(requests.values_mut()) {
            refer_to_twins(schema, &twins);
        }
    }

    let written = std::mem::take(components);
    for (key, mut schema) in requests {
        let twin = twins.get(&key).unwrap_or(&key);
        if *twin != key && schema.is_object() {
            schema[TWIN_OF] = key.as_str().into();
        }
        components.insert(twin.clone(), schema, written.place(&key).clone());
    }
    for (key, schema) in replies {
        let place = written.place(&key).clone();
        components.insert(key, schema, place);
    }
}

/// Turns the roots to a direction, and returns the components that they then lead to.
///
/// Each is turned before it is followed, since a field that is left out leads nowhere.
fn views<'a>(
    roots: impl Iterator<Item = &'a mut Value>,
    components: &Components,
    direction: Direction,
) -> Views {
    let mut pending = Vec::new();
    for root in roots {
        turn(root, components, direction);
        pending.extend(references(root).into_iter().map(str::to_owned));
    }
    let mut views = Views::new();
    while let Some(key) = pending.pop() {
        if !views.contains_key(&key)
            && let Some(schema) = components.get(&key)
        {
            let mut view = schema.clone();
            turn(&mut view, components, direction);
            pending.extend(references(&view).into_iter().map(str::to_owned));
            views.insert(key, view);
        }
    }
    views
}

/// A request has no `readOnly` field, and a reply need not have a `writeOnly` one.
fn turn(schema: &mut Value, components: &Components, direction: Direction) {
    let mark = match direction {
        Direction::Request => "readOnly",
        Direction::Reply => "writeOnly",
    };
    let is_marked = |field: &Value| {
        let mut parts = parts(field, components).into_iter();
        parts.find_map(|part| flag(&part[mark])) == Some(true)
    };
    // Outer objects go first, since one part of an `allOf` may mark what another requires.
    let mut marked: HashMap<String, Vec<String>> = HashMap::default();
    visit_subschemas(schema, &mut |pointer, object| {
        let parts = parts(object, components);
        let fields = parts.iter().flat_map(|part| entries(&part["properties"]));
        let fields = fields.filter(|(_, field)| is_marked(field));
        let mut names: Vec<_> = fields.map(|(name, _)| name.to_owned()).collect();
        names.extend(inherited(pointer, &marked).iter().cloned());
        if !names.is_empty() {
            marked.insert(pointer.to_owned(), names);
        }
        true
    });
    if !marked.is_empty() {
        edit_subschemas(schema, &mut |pointer, object| {
            if let Some(names) = marked.get(pointer) {
                leave_out(object, names, direction);
            }
        });
    }
}

/// The marked names of the object that the subschema at `pointer` is a part or a branch of.
fn inherited<'a>(pointer: &str, marked: &'a HashMap<String, Vec<String>>) -> &'a [String] {
    let mut steps = pointer.rsplitn(3, '/').skip(1);
    match (steps.next(), steps.next()) {
        (Some("allOf" | "anyOf" | "oneOf"), Some(whole)) => marked.get(whole).map_or(&[], |it| it),
        _ => &[],
    }
}

fn leave_out(object: &mut Value, names: &[String], direction: Direction) {
    let is_named = |name: &str| names.iter().any(|marked| marked == name);
    if let Some(Value::Array(required)) = object.get_mut("required") {
        required.retain(|name| !name.as_str().is_some_and(is_named));
    }
    if direction == Direction::Reply {
        return;
    }
    if let Some(Value::Object(fields)) = object.get_mut("properties") {
        fields.retain(|name, _| !is_named(name));
    }
    // A value that was read has these fields, and may be sent back as it is.
    if let Value::Object(keywords) = object {
        for keyword in ["additionalProperties", "unevaluatedProperties"] {
            match keywords.get_mut(keyword) {
                Some(Value::Bool(false)) => _ = keywords.remove(keyword),
                Some(others) => *others = true.into(),
                None => {}
            }
        }
    }
}

/// A schema, and what `$ref` and `allOf` bring in, nearest first.
fn parts<'a>(schema: &'a Value, components: &'a Components) -> Vec<&'a Value> {
    let mut parts = vec![schema];
    let mut next = 0;
    while let Some(&part) = parts.get(next).filter(|_| parts.len() < PART_LIMIT) {
        next += 1;
        parts.extend(key_in(part).and_then(|key| components.get(key)));
        parts.extend(items(&part["allOf"]).iter().take(PART_LIMIT));
    }
    parts
}

/// The keys of the components that go both ways and differ, or lead to one that does, in order.
fn differing<'a>(requests: &'a Views, replies: &Views) -> Vec<&'a str> {
    let mut users: HashMap<&str, Vec<&str>> = HashMap::default();
    let mut found = Vec::new();
    for (key, request) in requests {
        let Some(reply) = replies.get(key) else {
            continue;
        };
        if request != reply {
            found.push(key.as_str());
        }
        for used in references(request) {
            users.entry(used).or_default().push(key);
        }
    }
    let mut seen: HashSet<&str> = found.iter().copied().collect();
    let mut next = 0;
    while let Some(&key) = found.get(next) {
        next += 1;
        let users = users.get(key).into_iter().flatten().copied();
        found.extend(users.filter(|user| seen.insert(user)));
    }
    found.sort_unstable();
    found
}

fn refer_to_twins(schema: &mut Value, twins: &HashMap<String, String>) {
    edit_subschemas(schema, &mut |_, part| {
        if let Some(twin) = key_in(part).and_then(|key| twins.get(key)) {
            part["$ref"] = reference_to(twin).into();
        }
    });
}
