//! Tells the members of a union apart in a place, and finds each again after it has changed.

use std::cmp::Reverse;

use foldhash::HashSet;
use serde_json::Value;

use super::shape::Shapes;
use crate::json::unquoted;
use crate::lists::counts;
use crate::lock::PlaceNames;
use crate::model::{Model, Type, TypeId, branch_labels};
use crate::names::Scope;

/// The most pairs of a step and a member that are compared. Past it, spelling alone decides.
const COMPARISON_LIMIT: usize = 20_000;
/// A share of keys is counted in parts of this.
const ALIKE: usize = 1000;

/// A step that the lock has at some position.
pub struct KnownStep<'a> {
    /// Such as `(string)`. It is empty for the type that was there alone, with no union.
    pub step: &'a str,
    pub names: Option<&'a PlaceNames>,
}

/// Finds the members of unions among the steps that a lock has.
#[derive(Clone, Copy)]
pub struct MemberFinder<'a> {
    pub model: &'a Model,
    pub shapes: &'a Shapes,
}

impl MemberFinder<'_> {
    /// The step to each member: a known one where it fits, or else a new one.
    pub fn steps(self, members: &[TypeId], known: &[KnownStep]) -> Vec<String> {
        let spellings = spellings(self.model, members);
        if known.len() * members.len() > COMPARISON_LIMIT {
            return spellings;
        }
        let mut steps = self.best_matches(members, &spellings, known);
        let mut scope = Scope::reserving(known.iter().map(|one| one.step));
        for (step, spelling) in steps.iter_mut().zip(&spellings) {
            step.get_or_insert_with(|| scope.numbered(spelling, "#"));
        }
        steps.into_iter().flatten().collect()
    }

    /// The known step of a type that stands alone where there once was a union, if it was in it.
    pub fn former_step(self, id: TypeId, known: &[KnownStep]) -> Option<String> {
        let spellings = spellings(self.model, &[id]);
        self.best_matches(&[id], &spellings, known).pop()?
    }

    /// Pairs members with known steps, the most alike first.
    fn best_matches(
        self,
        members: &[TypeId],
        spellings: &[String],
        known: &[KnownStep],
    ) -> Vec<Option<String>> {
        let all_keys: Vec<_> = members.iter().map(|id| keys(self.model, *id)).collect();
        let uses = counts(all_keys.iter().flatten());
        let compounds = members.iter().filter(|id| !id.is_primitive()).count();
        let mut pairs = Vec::new();
        for KnownStep { step, names } in known {
            let recorded = recorded_keys(*names);
            let shape = names.and_then(|names| names.shape.as_deref());
            let mut fitting = Vec::new();
            for (member, &id) in members.iter().enumerate() {
                let keys = &all_keys[member];
                let Some(share) = share_of_keys(&recorded, keys) else {
                    continue;
                };
                let is_own_tag = |key: &&String| key.contains('=') && uses[key] == 1;
                let mut own_tags = keys.iter().filter(is_own_tag);
                let likeness = Likeness {
                    is_unchanged: shape == Some(&self.shapes.of(id)),
                    has_its_tag: own_tags.any(|tag| recorded.contains(tag.as_str())),
                    share,
                    is_spelt_alike: *step == spellings[member],
                };
                let is_only_choice = recorded.is_empty() && compounds == 1 && !id.is_primitive();
                let fits = match step.strip_prefix('(') {
                    None => likeness.is_unchanged || share > 0 || is_only_choice,
                    Some(inside) => {
                        let known_kind = inside.split([' ', ')']).next();
                        known_kind == Some(kind(&self.model[id])) && likeness.is_enough()
                    }
                };
                if fits {
                    fitting.push((Reverse(likeness), member, *step));
                }
            }
            fitting.sort_unstable();
            // A guess between two could have old code build the wrong one.
            let is_tie = matches!(&fitting[..], [first, second, ..] if first.0 == second.0);
            if !(is_tie && step.is_empty()) {
                pairs.extend(fitting);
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
}

/// How like a known step a member is. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    is_unchanged: bool,
    has_its_tag: bool,
    /// The share of their keys that both have.
    share: usize,
    is_spelt_alike: bool,
}

impl Likeness {
    fn is_enough(&self) -> bool {
        self.is_unchanged || self.has_its_tag || self.share >= ALIKE / 2 || self.is_spelt_alike
    }
}

/// `(KIND)`, with a label too where several members are of that kind.
fn spellings(model: &Model, members: &[TypeId]) -> Vec<String> {
    let counts = counts(members.iter().map(|member| kind(&model[*member])));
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

/// What a type is known by: an object's keys, each with its value if that is fixed, or an enum's
/// values.
pub fn keys(model: &Model, id: TypeId) -> Vec<String> {
    let mut keys = Vec::new();
    match &model[id] {
        Type::Object(object) => {
            for field in &object.fields {
                keys.push(match model.constant(field.ty) {
                    Some(tag) => format!("{}={}", field.name, unquoted(tag)),
                    None => field.name.clone(),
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

/// The share of their keys that both have. `None` if a tag says that they are different things.
fn share_of_keys(recorded: &HashSet<&str>, keys: &[String]) -> Option<usize> {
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
