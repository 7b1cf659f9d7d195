//! Fills in an operation's path, so that it is still that operation's.

use protoagent_generator::internal::{Location, Operation, Parameter, Piece, pieces};
use serde_json::Value;

use super::routes::{Routes, decoded_segments, path_and_query};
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
    let (path, query) = path_and_query(&filled);
    let segments = decoded_segments(path);
    if !used.is_empty() && segments.iter().any(|segment| is_dots(segment)) {
        let problem = "a value in a path can't be `.` or `..`, or hold one between slashes";
        return Err(format!("{}: {problem}", used.join(", ")));
    }
    if !used.is_empty() && routes.lead_elsewhere(operation, path) {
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

/// Java's servers drop what follows a `;`.
fn is_dots(segment: &str) -> bool {
    matches!(segment.split(';').next(), Some("." | ".."))
}
