//! Types, in no language's spelling.
//!
//! A schema is lowered to a graph of its own (`lower`), its unions are put in a normal form (`unions`), the
//! graph joins the catalog's with equal types shared (`intern`), and each type is offered names (`naming`).
//! Types link by id and may form cycles, so nothing here recurses along those links.
//!
//! A type admits every value that its schema does, apart from keys that the schema doesn't declare, and
//! sometimes more. Ids mean nothing beyond identity: order output by name.

mod graph;
mod intern;
mod lower;
mod naming;
mod notes;
mod unions;

use std::ops::Index;

use serde_json::Value;

pub(crate) use self::graph::{components, is_cyclic, reachable};
pub(crate) use self::intern::ModelBuilder;
pub(crate) use self::lower::{Lowered, lower_arguments, lower_result};
pub(crate) use self::naming::{Naming, ToolTypes, UsageSite};
pub(crate) use self::notes::Notes;
use crate::names::Scope;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TypeId(pub usize);

/// The types with no parts have the same id in every model.
impl TypeId {
    pub const ANY: Self = Self(0);
    pub const NEVER: Self = Self(1);
    pub const NULL: Self = Self(2);
    pub const BOOLEAN: Self = Self(3);
    pub const INTEGER: Self = Self(4);
    pub const NUMBER: Self = Self(5);
    pub const STRING: Self = Self(6);

    pub fn is_primitive(self) -> bool {
        self <= Self::STRING
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    /// Any JSON value, null included.
    Any,
    /// No value. An optional field of this type must be left out.
    Never,
    Null,
    Boolean,
    /// JSON Schema counts `1.0` as one.
    Integer,
    /// Integers too, which a float may not hold exactly.
    Number,
    String,
    /// One or more strings, numbers and booleans, each once, in the schema's order. Never null.
    Enum(Vec<Variant>),
    List(TypeId),
    Tuple(Tuple),
    /// An object that lists no properties, by the type of its values.
    Map(TypeId),
    Object(Object),
    Union(Union),
    /// Null or another type, which itself doesn't admit null.
    Nullable(TypeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub value: Value,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tuple {
    pub items: Vec<TypeId>,
    /// How many of `items` must be there. A shorter list than `items` is valid.
    pub required: usize,
    /// The type of further elements, if there can be any.
    pub rest: Option<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object {
    /// The required ones in the order of `required`, then the others by name.
    pub fields: Vec<Field>,
    pub extras: Extras,
}

/// What a schema says of keys that it doesn't list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extras {
    Forbidden,
    /// Nothing. They are valid, except among a tool's own arguments, and a result may have them.
    Unstated,
    Allowed(TypeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Field {
    /// As on the wire.
    pub name: String,
    pub ty: TypeId,
    /// Whether it must be there. Whether it can be null is up to its type.
    pub required: bool,
    pub notes: Notes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Union {
    /// In the schema's order, each once. None is a union, nullable, `Null`, `Any` or `Never`. They may
    /// overlap: one value can fit several.
    pub members: Vec<TypeId>,
    /// Named unions that were flattened into this one, for a back end that can write `Named | Other`.
    pub groups: Vec<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub ty: Type,
    /// The name that the schema's author gave it: a definition's name or a title.
    pub name: Option<String>,
    pub description: String,
}

/// Every type of a catalog.
#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub nodes: Vec<Node>,
    /// By id, like `nodes`.
    pub namings: Vec<Naming>,
}

impl From<Type> for Node {
    fn from(ty: Type) -> Self {
        Self {
            ty,
            name: None,
            description: String::new(),
        }
    }
}

fn primitives() -> Vec<Node> {
    [
        Type::Any,
        Type::Never,
        Type::Null,
        Type::Boolean,
        Type::Integer,
        Type::Number,
        Type::String,
    ]
    .map(Node::from)
    .into()
}

impl Type {
    pub fn union(members: Vec<TypeId>) -> Self {
        Self::Union(Union {
            members,
            groups: Vec::new(),
        })
    }

    /// The types that its values are made of.
    pub fn children(&self) -> Vec<TypeId> {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => vec![*inner],
            Self::Tuple(tuple) => tuple.items.iter().copied().chain(tuple.rest).collect(),
            Self::Object(object) => object.children(),
            Self::Union(union) => union.members.clone(),
            _ => Vec::new(),
        }
    }

    /// Its children, after a union's groups.
    fn links(&self) -> Vec<TypeId> {
        match self {
            Self::Union(union) => [union.groups.as_slice(), &union.members].concat(),
            _ => self.children(),
        }
    }

    fn relink(&mut self, new: &impl Fn(TypeId) -> TypeId) {
        let relink = |id: &mut TypeId| *id = new(*id);
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => relink(inner),
            Self::Tuple(tuple) => tuple
                .items
                .iter_mut()
                .chain(&mut tuple.rest)
                .for_each(relink),
            Self::Object(object) => object.relink(new),
            Self::Union(union) => union
                .members
                .iter_mut()
                .chain(&mut union.groups)
                .for_each(relink),
            _ => {}
        }
    }
}

impl Object {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn extras_type(&self) -> Option<TypeId> {
        match self.extras {
            Extras::Allowed(ty) => Some(ty),
            Extras::Forbidden | Extras::Unstated => None,
        }
    }

    pub fn children(&self) -> Vec<TypeId> {
        self.fields
            .iter()
            .map(|field| field.ty)
            .chain(self.extras_type())
            .collect()
    }

    fn relink(&mut self, new: &impl Fn(TypeId) -> TypeId) {
        for field in &mut self.fields {
            field.ty = new(field.ty);
        }
        self.extras = match self.extras_type().map(new) {
            Some(TypeId::NEVER) => Extras::Forbidden,
            Some(ty) => Extras::Allowed(ty),
            None => self.extras,
        };
    }
}

impl Index<TypeId> for Model {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.nodes[id.0].ty
    }
}

impl Model {
    pub fn ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.nodes.len()).map(TypeId)
    }

    pub fn node(&self, id: TypeId) -> &Node {
        &self.nodes[id.0]
    }

    pub fn naming(&self, id: TypeId) -> &Naming {
        &self.namings[id.0]
    }

    /// A name in `scope` for each of `ids`. `spell` turns a candidate's words into an identifier, and
    /// `fallback` is for a type with no candidates.
    pub fn allocate_names(
        &self,
        ids: &[TypeId],
        scope: &mut Scope,
        spell: fn(&str) -> String,
        fallback: &str,
    ) -> Vec<(TypeId, String)> {
        let candidates = |id: &TypeId| match &self.naming(*id).candidates[..] {
            [] => vec![fallback.to_owned()],
            candidates => candidates.iter().map(|words| spell(words)).collect(),
        };
        // Names that authors chose go first.
        let (authored, derived): (Vec<TypeId>, Vec<TypeId>) =
            ids.iter().partition(|id| self.node(**id).name.is_some());
        let mut named = Vec::new();
        for group in [authored, derived] {
            let names = scope.distinctive(&group.iter().map(candidates).collect::<Vec<_>>());
            named.extend(group.into_iter().zip(names));
        }
        named
    }

    pub fn admits_null(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Any | Type::Null | Type::Nullable(_))
    }

    pub fn object(&self, id: TypeId) -> Option<&Object> {
        match &self[id] {
            Type::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The one value that a type admits, if it admits just one.
    pub fn constant(&self, id: TypeId) -> Option<&Value> {
        match &self[id] {
            Type::Enum(variants) if variants.len() == 1 => Some(&variants[0].value),
            _ => None,
        }
    }

    /// The field that tells `members` apart: all are objects that require it, each with a constant of its own.
    pub fn tag(&self, members: &[TypeId]) -> Option<&str> {
        let first = self.object(*members.first()?)?;
        let constants = first
            .fields
            .iter()
            .filter(|field| self.constant(field.ty).is_some());
        constants
            .take(8)
            .map(|field| field.name.as_str())
            .find(|name| {
                let mut seen = foldhash::HashSet::default();
                members.iter().all(|&member| {
                    let field = self
                        .object(member)
                        .and_then(|object| object.field(name))
                        .filter(|field| field.required);
                    field
                        .and_then(|field| self.constant(field.ty))
                        .is_some_and(|value| seen.insert(value))
                })
            })
    }
}

/// The items without repeats, in the order of their first appearance.
pub(crate) fn distinct<T: Clone + Eq + std::hash::Hash>(
    items: impl IntoIterator<Item = T>,
) -> Vec<T> {
    /// Most lists are this short, and comparing is then cheaper than hashing and cloning.
    const FEW: usize = 8;
    let (mut found, mut later) = (Vec::new(), foldhash::HashSet::default());
    for item in items {
        if !found.iter().take(FEW).any(|known| *known == item)
            && (found.len() < FEW || later.insert(item.clone()))
        {
            found.push(item);
        }
    }
    found
}
