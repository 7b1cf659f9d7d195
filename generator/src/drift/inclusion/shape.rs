//! One way to fit a schema: a kind of value, with a branch taken in each union.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use serde_json::Value;

use crate::drift::number::{Bound, End, Number};
use crate::json::{entries, items};
use crate::schema::{Kinds, constraints};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Object,
    Array,
    String,
    Number,
    Boolean,
    Null,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Object,
        Self::Array,
        Self::String,
        Self::Number,
        Self::Boolean,
        Self::Null,
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Object(_) => Self::Object,
            Value::Array(_) => Self::Array,
            Value::String(_) => Self::String,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Null => Self::Null,
        }
    }

    /// Whether a schema's `type` lets some values of this kind through.
    pub fn is_allowed_by(self, schema: &Value) -> bool {
        let kinds = match self {
            Self::Object => Kinds::OBJECT,
            Self::Array => Kinds::ARRAY,
            Self::String => Kinds::STRING,
            Self::Number => Kinds::INTEGER,
            Self::Boolean => Kinds::BOOLEAN,
            Self::Null => Kinds::NULL,
        };
        Kinds::stated(&[schema]).is_none_or(|stated| stated.has(kinds))
    }

    /// The keywords that bound the size of such a value, below and above.
    pub fn size_keywords(self) -> Option<[&'static str; 2]> {
        match self {
            Self::Object => Some(["minProperties", "maxProperties"]),
            Self::Array => Some(["minItems", "maxItems"]),
            Self::String => Some(["minLength", "maxLength"]),
            _ => None,
        }
    }
}

/// The values of one kind that fit the own keywords of all of `parts`, and none of `excluded`.
#[derive(Clone)]
pub struct Shape<'a> {
    pub kind: Kind,
    /// Their `$ref`, `allOf`, `anyOf`, `oneOf` and `not` have been dealt with.
    pub parts: Vec<&'a Value>,
    /// If only listed values are allowed, those, by their identity.
    pub values: Option<Rc<BTreeMap<String, &'a Value>>>,
    pub excluded: Vec<Exclusion<'a>>,
    pub unevaluated: Vec<Rc<Unevaluated<'a>>>,
    /// For a tool's arguments, the only keys that the host lets through.
    pub declared: Option<&'a BTreeSet<String>>,
}

/// A schema that a value must not fit.
#[derive(Clone, Copy)]
pub struct Exclusion<'a> {
    pub schema: &'a Value,
    /// Whether it is another branch of a `oneOf`.
    pub is_branch: bool,
}

/// An `unevaluatedProperties` or `unevaluatedItems`, and the schemas that take members from it.
pub struct Unevaluated<'a> {
    pub owner: &'a Value,
    pub keyword: &'static str,
    /// Those that hold for every value of the shape.
    pub certain: Vec<&'a Value>,
    /// Those that hold for some.
    pub possible: Vec<&'a Value>,
}

impl<'a> Shape<'a> {
    /// Every value of a kind.
    pub fn any(kind: Kind) -> Self {
        let all: Option<&'static [Value]> = match kind {
            Kind::Boolean => Some(const { &[Value::Bool(false), Value::Bool(true)] }),
            Kind::Null => Some(const { &[Value::Null] }),
            _ => None,
        };
        let by_identity = |all: &'a [Value]| all.iter().map(|one| (one.to_string(), one)).collect();
        Self {
            kind,
            parts: Vec::new(),
            values: all.map(by_identity).map(Rc::new),
            excluded: Vec::new(),
            unevaluated: Vec::new(),
            declared: None,
        }
    }

    /// What each part that has this keyword holds under it.
    pub fn stated(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// The strings under a keyword that holds one.
    pub fn texts(&self, keyword: &str) -> BTreeSet<&'a str> {
        self.stated(keyword).filter_map(Value::as_str).collect()
    }

    pub fn required(&self) -> BTreeSet<&'a str> {
        let names = self.stated("required").flat_map(items);
        names.filter_map(Value::as_str).collect()
    }

    /// The keys of a keyword such as `properties`, in every schema that may apply.
    pub fn keys_of(&self, keyword: &str) -> BTreeSet<&'a str> {
        let possible = self.unevaluated.iter().flat_map(|rest| &rest.possible);
        let all = self.parts.iter().chain(possible);
        let listed = all.flat_map(|part| entries(&part[keyword]));
        listed.map(|(key, _)| key).collect()
    }

    /// The keys that it says something of by name.
    pub fn names(&self) -> BTreeSet<&'a str> {
        let mut names = self.keys_of("properties");
        names.extend(self.declared.into_iter().flatten().map(String::as_str));
        names
    }

    /// How many items have a schema for their position.
    pub fn positions(&self) -> usize {
        let possible = self.unevaluated.iter().flat_map(|rest| &rest.possible);
        let all = self.parts.iter().chain(possible);
        let lengths = all.map(|part| items(&part["prefixItems"]).len());
        lengths.max().unwrap_or(0)
    }

    /// The least size that a keyword states, which is 0 if none does.
    pub fn min_size(&self) -> u64 {
        let keywords = self.kind.size_keywords().into_iter();
        let sizes = keywords.flat_map(|[min, _]| self.stated(min));
        sizes.filter_map(Value::as_u64).max().unwrap_or(0)
    }

    pub fn max_size(&self) -> Option<u64> {
        let [_, max] = self.kind.size_keywords()?;
        self.stated(max).filter_map(Value::as_u64).min()
    }

    pub fn is_unique(&self) -> bool {
        self.stated("uniqueItems").any(|unique| *unique == true)
    }

    /// The values of `multipleOf`.
    pub fn steps(&self) -> impl Iterator<Item = Number> {
        self.stated("multipleOf").filter_map(Number::of)
    }

    /// Whether its keywords allow no fraction.
    pub fn is_integer(&self) -> bool {
        let excludes_fractions = |types| !Kinds::named(types).has(Kinds::NUMBER);
        self.kind == Kind::Number
            && (self.stated("type").any(excludes_fractions) || self.steps().any(Number::is_whole))
    }

    /// The tightest bound that a keyword states.
    pub fn stated_bound(&self, end: End) -> Option<Bound> {
        let mut tightest = None;
        for (keyword, is_exclusive) in end.keywords().into_iter().zip([false, true]) {
            for number in self.stated(keyword).filter_map(Number::of) {
                let bound = Some(Bound {
                    inward: end.inward(number),
                    is_exclusive,
                });
                if bound > tightest {
                    tightest = bound;
                }
            }
        }
        tightest
    }

    /// The same, or the nearest integer if only those are allowed.
    pub fn bound(&self, end: End) -> Option<Bound> {
        let stated = self.stated_bound(end)?;
        if self.is_integer() {
            Some(stated.for_integers())
        } else {
            Some(stated)
        }
    }

    /// Whether it is plain that every value of its kind fits.
    pub fn is_whole_kind(&self) -> bool {
        const DEALT_WITH: [&str; 6] = ["type", "$ref", "allOf", "anyOf", "oneOf", "not"];
        let mut keywords = self.parts.iter().flat_map(|part| constraints(part));
        self.excluded.is_empty()
            && !self.is_integer()
            && keywords.all(|(keyword, _)| DEALT_WITH.contains(&keyword))
    }

    /// The name of its type.
    pub fn type_name(&self) -> &'static str {
        let is_whole = |value: &&Value| Number::of(value).is_some_and(Number::is_whole);
        let lists_integers = || {
            self.values
                .as_ref()
                .is_some_and(|all| all.values().all(is_whole))
        };
        match self.kind {
            Kind::Object => "object",
            Kind::Array => "array",
            Kind::String => "string",
            Kind::Number if self.is_integer() || lists_integers() => "integer",
            Kind::Number => "number",
            Kind::Boolean => "boolean",
            Kind::Null => "null",
        }
    }

    /// What copying it, or looking at each of its parts, costs.
    pub fn weight(&self) -> usize {
        1 + self.parts.len() + self.excluded.len() / 16
    }
}
