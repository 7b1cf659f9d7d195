//! Offers each type the names that a person might give it, as plain words.

mod labels;
pub mod phrases;
mod routes;

use foldhash::{HashMap, HashSet};

pub use self::labels::{branch_labels, kind};
use self::phrases::{common_ending, is_vague, join, phrase};
use self::routes::{Route, find_routes};
pub use self::routes::{RouteSet, ToolTypes};
use super::type_graph::{Model, Naming, UsageSite};
use super::types::{Object, Type, TypeId};
use crate::definition::Part;
use crate::lists::distinct;

/// Fills in the model's namings, and drops each description that only repeats its fields'.
pub fn offer_names(model: &mut Model, tools: &[ToolTypes]) {
    let routes = find_routes(model, tools);
    let mut authored_names = HashSet::default();
    for (node, routes) in model.nodes.iter().zip(&routes) {
        if let (Some(name), Some(first)) = (&node.name, routes.first())
            && !first.is_lenient
        {
            authored_names.insert((name, first.part == Part::Output));
        }
    }

    let mut namings = vec![Naming::default(); model.nodes.len()];
    let mut described_by_fields = Vec::new();
    for (id, routes) in model.ids().zip(&routes) {
        let node = model.node(id);
        let repeats = |route: &Route| route.description == node.description;
        if node.name.is_none() && routes.iter().all(repeats) {
            described_by_fields.push(id);
        }
        let Some(first) = routes.first() else {
            continue;
        };
        let tool = phrase(tools[first.tool].tool);
        let candidates = match &node.name {
            Some(name) => {
                // A class that a tool both takes and gives can have a schema for each way.
                let has_twin = authored_names.contains(&(name, first.part != Part::Output));
                authored_candidates(name, &tool, first.part, has_twin)
            }
            None => derived_candidates(model, id, routes, &tool),
        };
        let site = UsageSite {
            tool: first.tool,
            part: Some(first.part),
            is_lenient: first.is_lenient,
            parameter: first.parameter.map(str::to_owned),
        };
        namings[id.0] = Naming {
            candidates,
            site,
            is_component: false,
        };
    }
    for api in &model.apis {
        for (key, id) in &api.components {
            let name = model.node(*id).name.as_deref().unwrap_or(key);
            // No operation's name, since which one leads here first says nothing of it.
            let qualified = format!("{} {key}", api.name.as_deref().unwrap_or("api"));
            namings[id.0].candidates = distinct([name.to_owned(), key.clone(), qualified]);
            namings[id.0].is_component = true;
        }
    }

    model.namings = namings;
    for id in described_by_fields {
        model.nodes[id.0].description.clear();
    }
}

/// The candidates of a type that its author named.
fn authored_candidates(name: &str, tool: &str, part: Part, has_twin: bool) -> Vec<String> {
    if !has_twin {
        return vec![name.to_owned(), join(tool, &phrase(name))];
    }
    let direction = match part {
        Part::Input => "input",
        Part::Output => "output",
    };
    let directed = join(&phrase(name), direction);
    vec![name.to_owned(), directed.clone(), join(tool, &directed)]
}

/// The candidates of a type that is named after where it is used.
fn derived_candidates(model: &Model, id: TypeId, routes: &[Route], tool: &str) -> Vec<String> {
    let first = &routes[0];
    let key = shared_key(routes, model.object(id));
    let has_one_owner =
        !first.owner.is_empty() && routes.iter().all(|route| route.owner == first.owner);
    let has_one_tool = routes.iter().all(|route| route.tool == first.tool);
    // An enum's key is a word such as `state`, which is too little in a large catalog.
    let is_local_enum =
        matches!(model[id], Type::Enum(_)) && !key.contains(' ') && routes.len() == 1;

    let mut names = Vec::new();
    if !is_vague(&key) && !is_local_enum {
        names.push(key.clone());
    } else if !has_one_tool && !has_one_owner {
        // One tool's name would mislead the readers of the others.
        if let Some(field) = model.object(id).and_then(|object| object.fields.first()) {
            names.push(join(&phrase(&field.name), &key));
        }
    }
    if has_one_owner {
        names.push(join(&first.owner, &key));
    }
    names.push(join(tool, &key));
    names.push(join(tool, &join(&first.owner, &key)));
    names.push(join(tool, &join(&first.trail, &key)));

    let suffix = wrapper_suffix(model, id);
    distinct(names.into_iter().map(|name| name + suffix))
}

/// What a union or a nullable adds to its name, so that the plain one is left to what it holds.
fn wrapper_suffix(model: &Model, id: TypeId) -> &'static str {
    let is_nameable = |member: &TypeId| matches!(model[*member], Type::Object(_) | Type::Enum(_));
    match &model[id] {
        // Several objects are each named by their labels.
        Type::Union(union) if model.objects_among(&union.members).len() > 1 => "",
        Type::Union(union) if union.members.iter().any(is_nameable) => " choice",
        Type::Nullable(_) => " or null",
        _ => "",
    }
}

/// The phrase for a type that goes by several keys: `billing address` and `shipping address` give
/// `address`.
fn shared_key(routes: &[Route], object: Option<&Object>) -> String {
    let keys = distinct(routes.iter().map(|route| route.key.as_str()));
    if let [only] = keys[..] {
        return only.to_owned();
    }
    let ending = common_ending(&keys);
    if !is_vague(&ending) {
        return ending;
    }
    let is_telling_word = |key: &str| !is_vague(key) && !key.contains(' ');
    if let [one, other] = keys[..]
        && is_telling_word(one)
        && is_telling_word(other)
    {
        return format!("{one} or {other}");
    }
    if let Some(object) = object
        && let [field] = &object.fields[..]
    {
        return format!("with {}", phrase(&field.name));
    }

    let mut uses: HashMap<&str, usize> = HashMap::default();
    for route in routes {
        *uses.entry(&route.key).or_default() += 1;
    }
    // Of equals, the last is the maximum, and we want the first.
    let best = keys
        .iter()
        .rev()
        .max_by_key(|key| (!is_vague(key), uses[**key]));
    best.map_or(ending, |key| (*key).to_owned())
}
