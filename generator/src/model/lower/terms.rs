//! Takes `allOf` and `$ref` apart into the schemas that must all hold.

use foldhash::HashSet;
use serde_json::Value;

use super::Lowering;
use crate::lookup::Lookup;
use crate::schema::address;

/// Whether a keyword can change a type.
fn is_structure(keyword: &str) -> bool {
    matches!(
        keyword,
        "type" | "enum" | "const" | "not" | "$ref" | "allOf" | "anyOf" | "oneOf"
    ) || matches!(
        keyword,
        "properties" | "additionalProperties" | "patternProperties" | "unevaluatedProperties"
    ) || matches!(keyword, "items" | "prefixItems" | "unevaluatedItems")
}

/// Whether it changes a type only together with one of those.
fn is_refinement(keyword: &str) -> bool {
    matches!(
        keyword,
        "required" | "minItems" | "maxItems" | "if" | "then" | "else" | "dependentSchemas"
    )
}

/// An `anyOf` or a `oneOf`. Types don't tell them apart.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub owner: &'a Value,
    list: &'a Value,
}

impl<'a> Choice<'a> {
    pub fn branches(self) -> &'a [Value] {
        list(self.list)
    }

    pub fn all_of(owner: &'a Value) -> impl Iterator<Item = Self> {
        ["anyOf", "oneOf"].into_iter().filter_map(move |keyword| {
            Some(Self {
                owner,
                list: owner.find(keyword)?,
            })
        })
    }
}

#[derive(Clone, Copy)]
pub enum Term<'a> {
    Whole(&'a Value),
    /// A schema without its `$ref`, `allOf`, `anyOf` and `oneOf`.
    Own(&'a Value),
    /// A choice that is still to become a union.
    OneOf(Choice<'a>),
    /// A choice that only adds optional fields to an object.
    Loose(Choice<'a>),
}

impl<'a> Term<'a> {
    pub fn key(&self) -> (usize, u8) {
        match self {
            Self::Whole(part) => (address(part), 0),
            Self::Own(part) => (address(part), 1),
            Self::OneOf(choice) => (address(choice.list), 2),
            Self::Loose(choice) => (address(choice.list), 3),
        }
    }

    pub fn part(&self) -> &'a Value {
        match self {
            Self::Whole(part) | Self::Own(part) => part,
            Self::OneOf(choice) | Self::Loose(choice) => choice.owner,
        }
    }
}

#[derive(Default)]
pub struct Flat<'a> {
    /// The schemas whose own keywords all hold.
    pub parts: Vec<&'a Value>,
    pub choices: Vec<Choice<'a>>,
    pub loose: Vec<Choice<'a>>,
}

impl Flat<'_> {
    /// Whether building it reads one schema and no more.
    pub fn is_simple(&self) -> bool {
        let is_conditional = |part: &Value| {
            ["if", "then", "else", "dependentSchemas"]
                .iter()
                .any(|keyword| part.find(keyword).is_some())
        };
        self.loose.is_empty() && matches!(self.parts[..], [only] if !is_conditional(only))
    }
}

impl<'a> Lowering<'a> {
    /// Stops once it has `limit` parts.
    pub(super) fn flatten(&mut self, terms: &[Term<'a>], limit: usize) -> Flat<'a> {
        let mut flat = Flat::default();
        let mut seen = HashSet::default();
        let mut pending: Vec<Term> = terms.iter().rev().copied().collect();
        while let Some(term) = pending.pop().filter(|_| flat.parts.len() < limit) {
            self.burn(1);
            // Once a schema's own keywords are in, the rest of it is in or has been chosen from. So a branch
            // that extends the union that lists it, as in OpenAPI's inheritance, doesn't choose again.
            let key = if let Term::Whole(part) = term {
                Term::Own(part).key()
            } else {
                term.key()
            };
            if !seen.insert(key) {
                continue;
            }
            match term {
                Term::Own(part) => flat.parts.push(part),
                Term::OneOf(choice) => flat.choices.push(choice),
                Term::Loose(choice) => flat.loose.push(choice),
                Term::Whole(part) => {
                    flat.parts.push(part);
                    pending.extend(
                        list(part.at("allOf"))
                            .iter()
                            .take(limit)
                            .rev()
                            .map(Term::Whole),
                    );
                    pending.extend(self.schema.target(part).map(Term::Whole));
                    for choice in Choice::all_of(part) {
                        let has_types = choice
                            .branches()
                            .iter()
                            .any(|branch| has_structure(branch, &["not"]));
                        pending.push(if has_types {
                            Term::OneOf(choice)
                        } else {
                            Term::Loose(choice)
                        });
                    }
                }
            }
        }
        flat
    }

    /// Follows schemas that hold only a `$ref`, or an `allOf` of one, so that a type is built once.
    pub(super) fn chain_end(&mut self, start: &'a Value) -> &'a Value {
        let mut chain = Vec::new();
        let mut end = start;
        while let Some(next) = self.passes_on_to(end) {
            if let Some(known) = self.chain_ends.get(&address(end)) {
                end = known;
                break;
            }
            // Marked at once, so that a ring ends too.
            self.chain_ends.insert(address(end), end);
            chain.push(address(end));
            end = next;
        }
        self.chain_ends
            .extend(chain.into_iter().map(|link| (link, end)));
        end
    }

    fn passes_on_to(&self, part: &'a Value) -> Option<&'a Value> {
        let mut shaping =
            keywords(part).filter(|keyword| is_structure(keyword) || is_refinement(keyword));
        match (shaping.next()?, shaping.next()) {
            ("$ref", None) => self.schema.target(part),
            ("allOf", None) if let [only] = list(part.at("allOf")) => Some(only),
            _ => None,
        }
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn keywords(part: &Value) -> impl Iterator<Item = &str> {
    part.as_object()
        .into_iter()
        .flat_map(|keywords| keywords.keys().map(String::as_str))
}

pub fn has_structure(part: &Value, apart_from: &[&str]) -> bool {
    *part == false
        || keywords(part).any(|keyword| is_structure(keyword) && !apart_from.contains(&keyword))
}

/// Whether a schema has no bearing on a type.
pub fn is_annotated_only(part: &Value) -> bool {
    !has_structure(part, &[]) && !keywords(part).any(is_refinement)
}

/// Whether a schema has a bearing on a type as a [`Term::Own`].
pub fn says_something_itself(part: &Value) -> bool {
    has_structure(part, &["$ref", "allOf", "anyOf", "oneOf"]) || keywords(part).any(is_refinement)
}
