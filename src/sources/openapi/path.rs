//! Fills in an operation's path, so that it is still that operation's.

use percent_encoding::percent_decode_str;
use protoagent_generator::internal::{Location, Operation, Parameter};
use serde_json::Value;

use super::routes::{Piece, Routes, pieces};
use super::styles::{in_one_piece, percent_encoded};

/// The path, and the query that some documents write into one.
pub(super) fn fill(
    operation: &Operation,
    arguments: &Value,
    routes: &Routes,
) -> Result<(String, String), String> {
    let mut filled = String::new();
    let mut used = Vec::new();
    for piece in pieces(&operation.path) {
        match piece {
            Piece::Text(text) => filled += text,
            Piece::Name(name) => {
                let parameter = parameter_named(operation, name);
                let parameter = parameter.ok_or("its path has a name that is no parameter")?;
                let argument = format!("`{}`", parameter.argument);
                let value = written(parameter, &arguments[&parameter.argument]);
                filled += &value.map_err(|problem| format!("{argument}: {problem}"))?;
                used.push(argument);
            }
        }
    }
    let (path, query) = filled.split_once('?').unwrap_or((&filled, ""));
    let segments = decoded_segments(path);
    if !used.is_empty() && segments.iter().any(|segment| is_dots(segment)) {
        let problem = "a value in a path can't be `.` or `..`, or hold one between slashes";
        return Err(format!("{}: {problem}", used.join(", ")));
    }
    if !used.is_empty() && routes.lead_elsewhere(operation, path, &segments) {
        let problem = "that would make the path of another operation";
        return Err(format!("{}: {problem}", used.join(", ")));
    }
    Ok((path.to_owned(), query.to_owned()))
}

pub(super) fn parameter_named<'a>(operation: &'a Operation, name: &str) -> Option<&'a Parameter> {
    let mut parameters = operation.parameters.iter();
    parameters.find(|one| one.location == Location::Path && one.name == name)
}

fn written(parameter: &Parameter, value: &Value) -> Result<String, String> {
    let text = in_one_piece(&parameter.name, value, parameter.spelling, percent_encoded)?;
    if value.is_null() || text.is_empty() {
        return Err("it is part of the path, so it can't be empty".to_owned());
    }
    Ok(text)
}

/// The segments as a server sees them that decodes a path before it routes it, as many do.
fn decoded_segments(path: &str) -> Vec<String> {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let segments = decoded.split(['/', '\\']).filter(|one| !one.is_empty());
    segments.map(str::to_owned).collect()
}

/// Java's servers drop what follows a `;`.
fn is_dots(segment: &str) -> bool {
    matches!(segment.split(';').next(), Some("." | ".."))
}
