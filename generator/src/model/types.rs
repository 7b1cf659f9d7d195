//! One type, and how it links to others.

use serde_json::Value;

use super::formats::Formats;
use super::notes::Notes;

/// A type's index in its graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub usize);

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
pub enum Type {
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
pub struct Variant {
    pub value: Value,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tuple {
    pub items: Vec<TypeId>,
    /// How many of `items` must be there. A shorter list than `items` is valid.
    pub required: usize,
    /// The type of further elements, if there can be any.
    pub rest: Option<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Object {
    /// The required ones in the order of `required`, then the others by name.
    pub fields: Vec<Field>,
    pub extras: Extras,
}

/// What a schema says of keys that it doesn't list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extras {
    Forbidden,
    /// Nothing. They are valid, except among a tool's own arguments, and a result may have them.
    Unstated,
    Allowed(TypeId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// As on the wire.
    pub name: String,
    pub ty: TypeId,
    /// Whether it must be there. Whether it can be null is up to its type.
    pub required: bool,
    pub notes: Notes,
    pub formats: Formats,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Union {
    /// In the schema's order, each once. None is a union, nullable, `Null`, `Any` or `Never`. They
    /// may overlap: one value can fit several.
    pub members: Vec<TypeId>,
    /// Named unions that were flattened into this one, for a back end that can write
    /// `Named | Other`.
    pub groups: Vec<TypeId>,
}

/// A type with what its schema's author said of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub ty: Type,
    /// The name that the schema's author gave it: a definition's name or a title.
    pub name: Option<String>,
    pub description: String,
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

/// The nodes that every graph starts with, in the order of their ids.
pub fn primitives() -> Vec<Node> {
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
    pub(super) fn links(&self) -> Vec<TypeId> {
        match self {
            Self::Union(union) => [union.groups.as_slice(), &union.members].concat(),
            _ => self.children(),
        }
    }

    /// Replaces each id that it links to.
    pub(super) fn relink(&mut self, new: &impl Fn(TypeId) -> TypeId) {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => *inner = new(*inner),
            Self::Tuple(tuple) => {
                for id in tuple.items.iter_mut().chain(&mut tuple.rest) {
                    *id = new(*id);
                }
            }
            Self::Object(object) => object.relink(new),
            Self::Union(union) => {
                for id in union.members.iter_mut().chain(&mut union.groups) {
                    *id = new(*id);
                }
            }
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

    pub(super) fn relink(&mut self, new: &impl Fn(TypeId) -> TypeId) {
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
