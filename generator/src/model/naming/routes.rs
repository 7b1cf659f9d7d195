//! Finds the ways by which the tools lead to each type.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::labels::branch_labels;
use super::phrases::{element_key, is_vague, join, last_words, phrase};
use crate::definition::Part;
use crate::model::type_graph::Model;
use crate::model::types::{Object, Type, TypeId, Union};

/// How many of the routes to a list, a map or a nullable are followed on to what it holds.
const WRAPPER_ROUTES: usize = 4;

/// A tool's way into the model.
pub struct ToolTypes<'a> {
    pub tool: &'a str,
    pub arguments: Option<&'a Object>,
    pub result: Option<TypeId>,
    /// If some of it was widened or reread, the routes that it has to the letter.
    pub literal_routes: Option<RouteSet>,
}

/// Some of one tool's routes, told apart without the model that they are in.
#[derive(Default)]
pub struct RouteSet(HashSet<(bool, Option<String>, String, String)>);

impl RouteSet {
    pub fn of(model: &Model, tool: ToolTypes) -> Self {
        let routes = find_routes(model, &[tool]).into_iter().flatten();
        Self(routes.map(|route| route.identity()).collect())
    }
}

/// One way to reach a type.
#[derive(Clone)]
pub struct Route<'a> {
    /// The tool's index.
    pub tool: usize,
    pub part: Part,
    pub parameter: Option<&'a str>,
    /// The phrase for what holds the key. Empty for the tool itself.
    pub owner: String,
    pub key: String,
    /// The last few keys before this one, for when the owner's name isn't enough.
    pub trail: String,
    /// The description of the field that leads here.
    pub description: &'a str,
    /// Whether it exists only because a schema was widened or reread.
    pub is_lenient: bool,
}

/// A type, and a way to it.
type Step<'a> = (TypeId, Route<'a>);

/// The routes to each type, by id, shortest first. Primitives need no name, and have none.
///
/// A type has lenient routes only if it has no other, so that they can't change a name.
pub fn find_routes<'a>(model: &'a Model, tools: &[ToolTypes<'a>]) -> Vec<Vec<Route<'a>>> {
    let mut pending = VecDeque::new();
    for (index, tool) in tools.iter().enumerate() {
        pending.extend(first_steps(index, tool));
    }
    let mut routes: Vec<Vec<Route>> = vec![Vec::new(); model.nodes.len()];
    let mut lenient = VecDeque::new();
    while let Some((id, mut route)) = pending.pop_front().or_else(|| lenient.pop_front()) {
        if id.is_primitive() {
            continue;
        }
        if route.is_lenient {
            if routes[id.0].first().is_some_and(|first| !first.is_lenient) {
                continue;
            }
        } else if let Some(literal) = &tools[route.tool].literal_routes
            && !literal.0.contains(&route.identity())
        {
            route.is_lenient = true;
            lenient.push_back((id, route));
            continue;
        }
        let followed = match model[id] {
            // These have no name of their own, so each way to one is a way to what it holds.
            Type::List(_) | Type::Map(_) | Type::Nullable(_) => WRAPPER_ROUTES,
            _ => 1,
        };
        if routes[id.0].len() < followed {
            pending.extend(next_steps(model, id, &route, tools[route.tool].tool));
        }
        routes[id.0].push(route);
    }
    routes
}

fn first_steps<'a>(index: usize, tool: &ToolTypes<'a>) -> Vec<Step<'a>> {
    let start = |part, key| Route {
        tool: index,
        part,
        parameter: None,
        owner: String::new(),
        key,
        trail: String::new(),
        description: "",
        is_lenient: false,
    };
    let mut steps = Vec::new();
    if let Some(arguments) = tool.arguments {
        for field in arguments.fields.iter().filter(|one| !one.ty.is_primitive()) {
            let route = Route {
                parameter: Some(&field.name),
                description: &field.notes.description,
                ..start(Part::Input, phrase(&field.name))
            };
            steps.push((field.ty, route));
        }
        if let Some(ty) = arguments.extras_type() {
            steps.push((ty, start(Part::Input, "value".to_owned())));
        }
    }
    if let Some(ty) = tool.result {
        steps.push((ty, start(Part::Output, "result".to_owned())));
    }
    steps
}

/// The ways on from a type.
fn next_steps<'a>(model: &'a Model, id: TypeId, route: &Route<'a>, tool: &str) -> Vec<Step<'a>> {
    let name = model.node(id).name.as_deref();
    let key = name.map_or_else(|| route.key.clone(), phrase);
    let element = |ty, noun| (ty, route.with_key(element_key(&key, noun)));
    match &model[id] {
        Type::Nullable(inner) => vec![(*inner, route.clone())],
        Type::List(inner) => vec![element(*inner, "item")],
        Type::Map(inner) => vec![element(*inner, "value")],
        Type::Tuple(_) => {
            let items = model[id].children().into_iter();
            items.map(|item| element(item, "item")).collect()
        }
        Type::Object(object) => {
            let owner = if name.is_some() || !is_vague(&key) {
                key.clone()
            } else if route.owner.is_empty() {
                phrase(tool)
            } else {
                route.owner.clone()
            };
            let inside = Route {
                owner,
                trail: last_words(&join(&route.trail, &key)),
                description: "",
                ..route.clone()
            };
            field_steps(object, &inside)
        }
        Type::Union(union) => member_steps(model, union, route, &key),
        _ => Vec::new(),
    }
}

fn field_steps<'a>(object: &'a Object, inside: &Route<'a>) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for field in object.fields.iter().filter(|one| !one.ty.is_primitive()) {
        let mut route = inside.with_key(phrase(&field.name));
        route.description = &field.notes.description;
        steps.push((field.ty, route));
    }
    if let Some(ty) = object.extras_type() {
        steps.push((ty, inside.with_key("value".to_owned())));
    }
    steps
}

/// Where a union has several objects, each one's key gets its label.
fn member_steps<'a>(model: &Model, union: &Union, route: &Route<'a>, key: &str) -> Vec<Step<'a>> {
    let groups = union.groups.iter().map(|group| (*group, route.clone()));
    let mut steps: Vec<_> = groups.collect();
    let has_several_objects = model.objects_among(&union.members).len() > 1;
    let labels = branch_labels(model, &union.members);
    for (&member, label) in union.members.iter().zip(labels) {
        let key = if !has_several_objects || model.object(member).is_none() || label == "object" {
            key.to_owned()
        } else if label.starts_with("by ") {
            format!("{key} {label}")
        } else if label.ends_with(key) {
            label
        } else {
            format!("{label} {key}")
        };
        steps.push((member, route.with_key(last_words(&key))));
    }
    steps
}

impl Route<'_> {
    fn identity(&self) -> (bool, Option<String>, String, String) {
        let parameter = self.parameter.map(str::to_owned);
        let is_input = self.part == Part::Input;
        (is_input, parameter, self.trail.clone(), self.key.clone())
    }

    fn with_key(&self, key: String) -> Self {
        Self {
            key,
            ..self.clone()
        }
    }
}
