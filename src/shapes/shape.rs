//! What was seen at one place in a tool's results, and the JSON Schema that says so.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::keys;

pub(super) const MAX_DEPTH: usize = 8;
/// An object with more is a map.
pub(super) const MAX_FIELDS: usize = 128;
/// For one tool. A larger shape loses its deepest levels.
const MAX_NODES: usize = 300;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Null,
}

/// A subset of JSON Schema. With no kinds, nothing is known.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Shape {
    #[serde(
        rename = "type",
        skip_serializing_if = "BTreeSet::is_empty",
        with = "one_or_many"
    )]
    pub(super) kinds: BTreeSet<Kind>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) properties: BTreeMap<String, Shape>,
    /// The fields that were there every time.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) required: BTreeSet<String>,
    /// The values whose keys are not kept. With no `properties`, the object is a map.
    #[serde(
        rename = "additionalProperties",
        skip_serializing_if = "Option::is_none"
    )]
    pub(super) others: Option<Box<Shape>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) items: Option<Box<Shape>>,
}

impl Shape {
    pub(super) fn of_kind(kind: Kind) -> Self {
        Self {
            kinds: [kind].into(),
            ..Self::default()
        }
    }

    /// Widens this to cover `other` too. Merging the same shape again changes nothing.
    pub(super) fn merge(&mut self, other: Self) {
        let is_map = self.is_map()
            || other.is_map()
            || keys::vary_like_data(&self.properties, &other.properties);
        match (
            self.kinds.contains(&Kind::Object),
            other.kinds.contains(&Kind::Object),
        ) {
            (true, true) => self.required.retain(|name| other.required.contains(name)),
            (false, true) => self.required = other.required,
            (_, false) => {}
        }
        self.kinds.extend(other.kinds);
        if self.kinds.contains(&Kind::Number) {
            self.kinds.remove(&Kind::Integer);
        }
        for (name, shape) in other.properties {
            self.properties.entry(name).or_default().merge(shape);
        }
        for (ours, theirs) in [
            (&mut self.others, other.others),
            (&mut self.items, other.items),
        ] {
            if let Some(theirs) = theirs {
                ours.get_or_insert_default().merge(*theirs);
            }
        }
        if is_map || self.properties.len() > MAX_FIELDS {
            self.forget_keys();
        }
    }

    fn is_map(&self) -> bool {
        self.others.is_some() && self.properties.is_empty()
    }

    fn forget_keys(&mut self) {
        let values = self.others.get_or_insert_default();
        std::mem::take(&mut self.properties)
            .into_values()
            .for_each(|shape| values.merge(shape));
        self.required.clear();
    }

    /// Drops the deepest levels until the shape is within its limits.
    pub(super) fn bound(&mut self) {
        _ = (1..=MAX_DEPTH)
            .rev()
            .find(|&depth| self.cut_below(depth) <= MAX_NODES);
    }

    /// Returns how many nodes are left.
    fn cut_below(&mut self, depth: usize) -> usize {
        if depth == 0 {
            *self = Self {
                kinds: std::mem::take(&mut self.kinds),
                ..Self::default()
            };
        } else if self.properties.len() > MAX_FIELDS {
            self.forget_keys();
        }
        let children = self
            .properties
            .values_mut()
            .chain(self.others.as_deref_mut())
            .chain(self.items.as_deref_mut());
        1 + children
            .map(|child| child.cut_below(depth - 1))
            .sum::<usize>()
    }
}

/// `"type"` is one name, or a list of them.
mod one_or_many {
    use serde::{Deserializer, Serializer};

    use super::{BTreeSet, Deserialize, Kind, Serialize};

    pub(super) fn serialize<S: Serializer>(
        kinds: &BTreeSet<Kind>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        if kinds.len() == 1 {
            kinds.first().serialize(serializer)
        } else {
            kinds.serialize(serializer)
        }
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeSet<Kind>, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "`type` must be a JSON type's name, or a list of them"
        )]
        enum Written {
            One(Kind),
            Many(BTreeSet<Kind>),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::One(kind) => [kind].into(),
            Written::Many(kinds) => kinds,
        })
    }
}
