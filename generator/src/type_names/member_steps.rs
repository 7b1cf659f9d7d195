//! Tells the members of a union apart in a place, and finds each again after it has changed.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::json::unquoted;
use crate::lock::PlaceNames;
use crate::model::{Model, Type, TypeId, branch_labels};
use crate::names::Scope;

/// The most pairs of a step and a member that are compared. Past it, spelling alone decides.
const COMPARISON_LIMIT: usize = 20_000;
/// Likeness is counted in parts of this.
const ALIKE: usize = 1000;

/// A step that the lock has at some position.
pub struct KnownStep<'a> {
    /// Such as `(string)`. It is empty for the type that was there alone, with no union.
    pub step: &'a str,
    pub names: Option<&'a PlaceNames>,
}

/// The step to each member: a known one where it fits, or else a new one.
pub fn member_steps(model: &Model, members: &[TypeId], known: &[KnownStep]) -> Vec<String> {
    let spellings = spellings(model, members);
    let mut steps = match known.len() * members.len() {
        0..=COMPARISON_LIMIT => best_matches(model, members, &spellings, known),
        _ => return spellings,
    };
    let mut scope = Scope::reserving(known.iter().map(|one| one.step));
    for (step, spelling) in steps.iter_mut().zip(&spellings) {
        step.get_or_insert_with(|| scope.numbered(spelling, "#"));
    }
    steps.into_iter().flatten().collect()
}

/// The known step of a type that stands alone where there once was a union, if it was a member.
pub fn former_member_step(model: &Model, id: TypeId, known: &[KnownStep]) -> Option<String> {
    best_matches(model, &[id], &spellings(model, &[id]), known).pop()?
}

/// `(KIND)`, with a label too where several members are of that kind.
fn spellings(model: &Model, members: &[TypeId]) -> Vec<String> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    for member in members {
        *counts.entry(kind(&model[*member])).or_default() += 1;
    }
    let mut scope = Scope::default();
    let mut spellings = Vec::new();
    for (member, label) in members.iter().zip(branch_labels(model, members)) {
        let kind = kind(&model[*member]);
        let spelling = match counts[kind] {
            1 => format!("({kind})"),
            _ => format!("({kind} {label})"),
        };
        spellings.push(scope.numbered(&spelling, "#"));
    }
    spellings
}

fn kind(ty: &Type) -> &'static str {
    match ty {
        Type::Enum(_) => "enum",
        Type::Union(_) => "union",
        Type::Null => "null",
        other => crate::model::kind(other),
    }
}

/// Pairs members with known steps, the most alike first.
fn best_matches(
    model: &Model,
    members: &[TypeId],
    spellings: &[String],
    known: &[KnownStep],
) -> Vec<Option<String>> {
    let compound = members.iter().filter(|id| !id.is_primitive()).count();
    let mut pairs = Vec::new();
    for (member, &id) in members.iter().enumerate() {
        let keys = keys(model, id);
        let kind = kind(&model[id]);
        for KnownStep { step, names } in known {
            let is_spelt_alike = *step == spellings[member];
            let Some(likeness) = likeness(*names, &keys) else {
                continue;
            };
            let fits = if step.is_empty() {
                likeness > 0 || (compound == 1 && !id.is_primitive() && has_no_keys(*names))
            } else {
                let is_same_kind = step[1..].split([' ', ')']).next() == Some(kind);
                is_spelt_alike || (is_same_kind && likeness >= ALIKE / 2)
            };
            if fits {
                pairs.push((Reverse((likeness, is_spelt_alike)), member, *step));
            }
        }
    }
    pairs.sort_unstable();

    let mut steps = vec![None; members.len()];
    let mut taken = HashSet::default();
    for (_, member, step) in pairs {
        if steps[member].is_none() && taken.insert(step) {
            steps[member] = Some(step.to_owned());
        }
    }
    steps
}

/// What a type is known by: an object's keys, each with its value if that is fixed, or an enum's
/// values.
pub fn keys(model: &Model, id: TypeId) -> Vec<String> {
    let mut keys = Vec::new();
    match &model[id] {
        Type::Object(object) => {
            for field in &object.fields {
                keys.push(match model.constant(field.ty) {
                    Some(tag) if field.required => format!("{}={}", field.name, unquoted(tag)),
                    _ => field.name.clone(),
                });
            }
        }
        Type::Enum(variants) => keys.extend(variants.iter().map(|one| value_key(&one.value))),
        _ => {}
    }
    keys.sort();
    keys
}

/// The key of an enum's value in the lock, which tells `1` from `"1"`.
pub fn value_key(value: &Value) -> String {
    match value {
        Value::String(text) if text.starts_with(['(', '~']) => format!("~{text}"),
        Value::String(text) => text.clone(),
        other => format!("({other})"),
    }
}

fn recorded_keys(names: Option<&PlaceNames>) -> HashSet<&str> {
    let keys: Vec<&String> = match names {
        None => Vec::new(),
        Some(names) if !names.keys.is_empty() => names.keys.iter().collect(),
        Some(names) => names.fields.keys().chain(names.variants.keys()).collect(),
    };
    keys.into_iter().map(String::as_str).collect()
}

fn has_no_keys(names: Option<&PlaceNames>) -> bool {
    recorded_keys(names).is_empty()
}

/// The share of their keys that both have. `None` if a tag says that they are different things.
fn likeness(names: Option<&PlaceNames>, keys: &[String]) -> Option<usize> {
    let recorded = recorded_keys(names);
    let tags = recorded.iter().filter_map(|key| key.split_once('='));
    let tagged: HashSet<&str> = tags.map(|(field, _)| field).collect();
    let mut shared = 0;
    for key in keys {
        if recorded.contains(key.as_str()) {
            shared += 1;
        } else if key
            .split_once('=')
            .is_some_and(|(field, _)| tagged.contains(field))
        {
            return None;
        }
    }
    let all = recorded.len() + keys.len() - shared;
    Some(ALIKE * shared / all.max(1))
}
