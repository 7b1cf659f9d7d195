//! Compares the operations of two versions of an API.
//!
//! Comparing each operation's whole schemas would take operations times components. So each
//! operation and each component is judged once, as if the components that it uses hadn't changed
//! (`rebased`). A component's changes are then told of each operation that leads to it (`routes`).
//! What breaks a caller in the whole breaks one in some part.

mod rebased;
mod routes;

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::Value;

use self::rebased::{Rebased, both_versions};
use self::routes::Users;
use super::change::Change;
use super::graph::Graph;
use super::inclusion::Values;
use super::place::{self, Step};
use super::verdicts::judge;
use crate::catalog::{ApiSchemas, Tool};
use crate::components::Components;
use crate::definition::Part;

const PARTS: [Part; 2] = [Part::Input, Part::Output];
static ANYTHING: Value = Value::Bool(true);

/// Two versions of one tool.
pub type Versions<'a> = [&'a Tool; 2];

/// The changes in the arguments and in the result of each pair of operations, by the old name.
pub fn operation_changes<'a>(pairs: &[Versions<'a>]) -> HashMap<&'a str, [Vec<Change>; 2]> {
    let mut apis: HashMap<_, ([&Components; 2], Vec<Versions>)> = HashMap::default();
    for pair in pairs {
        let components = pair.map(|tool| tool.definition().components.as_deref());
        if let [Some(old), Some(new)] = components {
            let api = apis.entry([old, new].map(std::ptr::from_ref));
            api.or_insert(([old, new], Vec::new())).1.push(*pair);
        }
    }
    let mut found = HashMap::default();
    for (components, pairs) in apis.into_values() {
        let names = pairs.iter().map(|[old, _]| old.name());
        found.extend(names.zip(compare(components, &pairs)));
    }
    found
}

fn compare<'a>([old, new]: [&Components; 2], pairs: &[Versions<'a>]) -> Vec<[Vec<Change>; 2]> {
    let rebase = |pair: &Versions<'a>, part| {
        let [old, new] = pair.map(|tool| tool.definition().schema(part).unwrap_or(&ANYTHING));
        Rebased::new(old, Some(new))
    };
    let operations: Vec<_> = pairs
        .iter()
        .map(|it| PARTS.map(|part| rebase(it, part)))
        .collect();
    let components: BTreeMap<_, _> = old
        .iter()
        .map(|(key, it)| (key, Rebased::new(it, new.get(key))))
        .collect();

    // Only what differs is read. Each such part has its two versions among the roots.
    let mut roots = Vec::new();
    let mut enter = |part: &Rebased| {
        let new = part.new.filter(|new| **new != part.old)?;
        roots.extend([part.old.clone(), new.clone()]);
        Some(roots.len() - 2)
    };
    let of_operations: Vec<_> = operations
        .iter()
        .map(|it| it.each_ref().map(&mut enter))
        .collect();
    let of_components = components
        .iter()
        .filter_map(|(key, it)| Some((*key, enter(it)?)));
    let of_components: Vec<_> = of_components.collect();
    let schemas = ApiSchemas::of_roots(&both_versions(old, &components, new), roots);
    let graph = Graph::new([&schemas.schema.value]);
    let judged = |root: usize, part, arguments_of: Option<&Versions>| {
        let [old, new] = [0, 1].map(|side| Values {
            schemas: vec![schemas.nth_root(root + side)],
            are_arguments: arguments_of.is_some(),
            declared: arguments_of.and_then(|pair| pair[side].declared_arguments()),
        });
        judge("", part, &graph, &old, &new)
    };

    let mut found = Vec::with_capacity(pairs.len());
    for (pair, [input, output]) in pairs.iter().zip(of_operations) {
        let of_input = input.map(|root| judged(root, Part::Input, Some(pair)));
        let of_output = output.map(|root| judged(root, Part::Output, None));
        found.push([of_input, of_output].map(Option::unwrap_or_default));
    }
    let users = Users::new(&components);
    for (key, root) in of_components {
        let changes = PARTS.map(|part| judged(root, part, None));
        if changes.iter().all(Vec::is_empty) {
            continue;
        }
        let routes = users.routes_to(key);
        for (operation, found) in operations.iter().zip(&mut found) {
            for (index, part) in PARTS.into_iter().enumerate() {
                if let Some(path) = routes.shortest_from(&operation[index]) {
                    let inside = |change| inside(change, part, &path);
                    found[index].extend(changes[index].iter().map(inside));
                }
            }
        }
    }
    for ([old, _], found) in pairs.iter().zip(&mut found) {
        for changes in found {
            settle(changes, old.name());
        }
    }
    found
}

/// A component's change, as one in a value that has the component at `path`.
fn inside(change: &Change, part: Part, path: &[Step]) -> Change {
    let own = change.place.as_deref().unwrap_or_default();
    let rest = own.trim_start_matches(char::is_alphabetic);
    Change {
        place: Some(place::written(part, path) + rest),
        ..change.clone()
    }
}

/// Gives changes their tool, in the order of their places, and says each once.
fn settle(changes: &mut Vec<Change>, tool: &str) {
    changes.sort_by_cached_key(|it| (it.place.clone(), it.message.clone(), !it.breaking));
    changes.dedup_by(|one, other| (&one.place, &one.message) == (&other.place, &other.message));
    for change in changes {
        tool.clone_into(&mut change.tool);
    }
}
