//! Compares the operations of two versions of an API, whose components are read once.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::change::Change;
use super::graph::Graph;
use super::inclusion::Values;
use super::verdicts::judge;
use crate::catalog::{ApiSchemas, Tool};
use crate::components::{Components, references};
use crate::definition::Part;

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
    let each = apis.into_values();
    each.flat_map(|(components, pairs)| compare(components, &pairs))
        .collect()
}

fn compare<'a>(
    components: [&Components; 2],
    pairs: &[Versions<'a>],
) -> Vec<(&'a str, [Vec<Change>; 2])> {
    let unchanged = unchanged_components(components);
    let is_unchanged = |pair: &Versions, part| {
        let [old, new] = pair.map(|tool| tool.definition().schema(part));
        let mut used = old.into_iter().flat_map(references);
        old == new && used.all(|key| unchanged.contains(key))
    };
    let read = |side: usize| {
        let operations: Vec<_> = pairs.iter().map(|pair| pair[side].definition()).collect();
        ApiSchemas::read(components[side], &operations)
    };
    let (schemas, graph) = (OnceCell::new(), OnceCell::new());
    // Many operations return the same.
    let mut of_results: HashMap<_, Vec<Change>> = HashMap::default();

    let mut found = Vec::with_capacity(pairs.len());
    for (position, pair) in pairs.iter().enumerate() {
        let name = pair[0].name();
        let judged = |part| {
            if is_unchanged(pair, part) {
                return Vec::new();
            }
            let apis = schemas.get_or_init(|| [0, 1].map(read));
            let roots = apis.iter().map(|api| &api.schema.value);
            let graph = graph.get_or_init(|| Graph::new(roots));
            let [old, new] = [0, 1].map(|side| Values {
                schemas: vec![apis[side].root(position, part)],
                are_arguments: part == Part::Input,
                declared: pair[side]
                    .declared_arguments()
                    .filter(|_| part == Part::Input),
            });
            judge(name, part, graph, &old, &new)
        };
        let results = pair.map(|tool| tool.definition().schema(Part::Output));
        let of_result = of_results
            .entry(results)
            .or_insert_with(|| judged(Part::Output));
        let mut of_result = of_result.clone();
        for change in &mut of_result {
            name.clone_into(&mut change.tool);
        }
        found.push((name, [judged(Part::Input), of_result]));
    }
    found
}

/// The keys of the components that are as they were, as is all that they lead to.
fn unchanged_components<'a>([old, new]: [&'a Components; 2]) -> HashSet<&'a str> {
    let mut users: HashMap<&str, Vec<&str>> = HashMap::default();
    for key in old.keys() {
        for used in old.get(key).into_iter().flat_map(references) {
            users.entry(used).or_default().push(key);
        }
    }
    let mut unchanged: HashSet<&str> = old.keys().chain(new.keys()).collect();
    let mut pending: Vec<&str> = unchanged.iter().copied().collect();
    pending.retain(|key| old.get(key) != new.get(key));
    while let Some(key) = pending.pop() {
        if unchanged.remove(key) {
            pending.extend(users.get(key).into_iter().flatten());
        }
    }
    unchanged
}
