//! Which operation a server would take a path for.
//!
//! A value such as `search`, put into `/users/{name}`, asks for `/users/search`. Policy may not
//! allow that operation, so no other may reach it.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use protoagent_generator::internal::{Api, Operation, Piece, pieces};
use regex_lite::{Regex, escape};
use serde_json::Value;
use url::form_urlencoded;

use super::path::parameter_named;
use super::styles::text_of;

const INTEGER: &str = r"-?\d+";

pub(super) struct Routes {
    by_method: HashMap<String, Vec<Route>>,
    /// For each path, the names in the queries that its operations' templates have.
    query_names: HashMap<String, Vec<String>>,
}

struct Route {
    template: String,
    segments: Vec<Segment>,
}

enum Segment {
    /// One parameter.
    Any,
    /// One parameter that is an integer.
    Integer,
    /// Text and parameters, such as `{name}.json`.
    Mixed(Regex),
    Fixed(String),
}

impl Routes {
    pub(super) fn new(api: &Api) -> Self {
        let mut by_method = HashMap::<_, Vec<_>>::new();
        let mut query_names = HashMap::<_, Vec<_>>::new();
        for definition in &api.loaded.definitions {
            if let Some(operation) = api.operations.get(&definition.source_name) {
                let route = Route::new(operation, &definition.input_schema["properties"]);
                let method = operation.method.clone();
                by_method.entry(method).or_default().push(route);

                let (path, query) = path_and_query(&operation.path);
                for (name, _) in form_urlencoded::parse(query.as_bytes()) {
                    let names = query_names.entry(path.to_owned()).or_default();
                    names.push(name.into_owned());
                }
            }
        }
        Self {
            by_method,
            query_names,
        }
    }

    /// Whether a server could take `path`, made from this operation's template, for another's.
    pub(super) fn lead_elsewhere(&self, operation: &Operation, path: &str) -> bool {
        let Some((own, routes)) = self.beside(operation) else {
            return false;
        };
        readings(path).iter().any(|segments| {
            let mut takers = routes.iter().filter(|route| route.takes(segments));
            takers.any(|route| route.segments.len() != own.segments.len() || route.outranks(own))
        })
    }

    /// The same for any path, such as that of a redirect.
    pub(super) fn is_anothers(&self, operation: &Operation, path: &str) -> bool {
        let Some((own, routes)) = self.beside(operation) else {
            return false;
        };
        let readings = readings(path);
        let is_taken_by = |route: &Route| readings.iter().any(|one| route.takes(one));
        if is_taken_by(own) {
            self.lead_elsewhere(operation, path)
        } else {
            routes.iter().any(is_taken_by)
        }
    }

    /// The names in a query that tell this operation from others of its path, as in `/rpc?do=list`.
    pub(super) fn selecting_names(&self, operation: &Operation) -> &[String] {
        let (path, _) = path_and_query(&operation.path);
        self.query_names.get(path).map_or(&[], Vec::as_slice)
    }

    /// The operation's route, and all those of its method.
    fn beside(&self, operation: &Operation) -> Option<(&Route, &[Route])> {
        let routes = self.by_method.get(&operation.method)?;
        let own = routes.iter().find(|one| one.template == operation.path)?;
        Some((own, routes))
    }
}

pub(super) fn path_and_query(target: &str) -> (&str, &str) {
    target.split_once('?').unwrap_or((target, ""))
}

/// The segments as a server sees them that decodes a path before it routes it, as many do.
pub(super) fn decoded_segments(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let segments = decoded.split(['/', '\\']).filter(|one| !one.is_empty());
    segments.map(str::to_owned).collect()
}

/// The segments of a path, in each way that servers read them.
fn readings(path: &str) -> Vec<Vec<String>> {
    let as_sent = path.split('/').filter(|segment| !segment.is_empty());
    let as_sent = as_sent.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into());
    let mut readings = vec![as_sent.collect(), decoded_segments(path)];
    // Rails and Django REST framework take an ending such as `.json` for the reply's format.
    for mut segments in readings.clone() {
        if let Some(last) = segments.last_mut()
            && let Some(dot) = last.rfind('.')
        {
            last.truncate(dot);
            readings.push(segments);
        }
    }
    readings
}

impl Route {
    /// `schemas` has the schema of each argument.
    fn new(operation: &Operation, schemas: &Value) -> Self {
        let schema_of = |name: &str| match parameter_named(operation, name) {
            Some(parameter) => &schemas[&parameter.argument],
            None => &Value::Null,
        };
        let (path, _) = path_and_query(&operation.path);
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        Self {
            template: operation.path.clone(),
            segments: segments.map(|one| Segment::new(one, schema_of)).collect(),
        }
    }

    fn takes(&self, segments: &[String]) -> bool {
        let mut pairs = self.segments.iter().zip(segments);
        self.segments.len() == segments.len() && pairs.all(|(own, given)| own.takes(given))
    }

    /// Routers prefer fixed text to a parameter, from the left.
    fn outranks(&self, other: &Self) -> bool {
        let ranks = self.segments.iter().map(Segment::rank);
        ranks.gt(other.segments.iter().map(Segment::rank))
    }
}

impl Segment {
    fn new<'a>(template: &str, schema_of: impl Fn(&str) -> &'a Value) -> Self {
        match &pieces(template)[..] {
            [Piece::Text(text)] => Self::Fixed(percent_decode_str(text).decode_utf8_lossy().into()),
            [Piece::Text(""), Piece::Name(name), Piece::Text("")] => {
                if schema_of(name)["type"] == "integer" {
                    Self::Integer
                } else {
                    Self::Any
                }
            }
            pieces => {
                let patterns = pieces.iter().map(|piece| match piece {
                    Piece::Text(text) => escape(text),
                    Piece::Name(name) => pattern_of(schema_of(name)),
                });
                let pattern = format!("(?is)^{}$", String::from_iter(patterns));
                // Only its size can keep it from compiling.
                Regex::new(&pattern).map_or(Self::Any, Self::Mixed)
            }
        }
    }

    /// Many routers ignore case.
    fn takes(&self, given: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Integer => given.parse::<i128>().is_ok(),
            Self::Mixed(pattern) => pattern.is_match(given),
            Self::Fixed(text) => text.eq_ignore_ascii_case(given),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Any | Self::Integer => 0,
            Self::Mixed(_) => 1,
            Self::Fixed(_) => 2,
        }
    }
}

fn pattern_of(schema: &Value) -> String {
    match schema["enum"].as_array() {
        Some(values) => {
            let values = values.iter().map(|value| escape(&text_of(value)));
            format!("(?:{})", Vec::from_iter(values).join("|"))
        }
        None if schema["type"] == "integer" => INTEGER.to_owned(),
        None => ".+".to_owned(),
    }
}
