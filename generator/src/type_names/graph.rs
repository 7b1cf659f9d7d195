//! A model as one back end writes it.

use std::cell::OnceCell;

use super::shape::Shapes;
use crate::model::{Field, Model, Object, Type, TypeId};

/// A model with the tools that lead into it, and the types that need a name.
pub struct NamedGraph<'a> {
    pub model: &'a Model,
    /// In the catalog's order.
    pub tools: Vec<ToolRoots<'a>>,
    /// Nearest to the tools first.
    pub named: Vec<TypeId>,
    /// By id.
    is_named: Vec<bool>,
    mentions: Mentions,
    shapes: OnceCell<Shapes>,
}

/// Whether an object's definition mentions the type of this field or, for `None`, of other keys.
type Mentions = fn(&Model, Option<&Field>) -> bool;

pub struct ToolRoots<'a> {
    pub tool: &'a str,
    pub arguments: Option<&'a Object>,
    pub result: Option<TypeId>,
}

/// What has a definition of its own, in which other types are written. A tool is its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Arguments(usize),
    Result(usize),
    Type(TypeId),
}

/// Where a type is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site<'a> {
    pub holder: Holder,
    /// The field or parameter. It is empty for any other part of the holder.
    pub key: &'a str,
}

impl Holder {
    pub fn field(self, key: &str) -> Site<'_> {
        Site { holder: self, key }
    }

    /// The site of whatever it holds that is no field.
    pub fn inside(self) -> Site<'static> {
        self.field("")
    }
}

/// How a tool or a type leads to a type.
#[derive(Clone, Copy, Debug)]
pub enum Link<'a> {
    Field(&'a str),
    /// A list's elements, a map's values, or whatever an object or a tuple doesn't list.
    Rest,
    Position(usize),
    Member,
    Result,
    /// From an API to one of its components.
    Component,
}

impl<'a> Link<'a> {
    pub fn site_in(self, holder: Holder) -> Site<'a> {
        match self {
            Self::Field(key) => holder.field(key),
            _ => holder.inside(),
        }
    }
}

impl<'a> NamedGraph<'a> {
    pub fn new(
        model: &'a Model,
        tools: Vec<ToolRoots<'a>>,
        named: Vec<TypeId>,
        mentions: Mentions,
    ) -> Self {
        let mut is_named = vec![false; model.nodes.len()];
        for id in &named {
            is_named[id.0] = true;
        }
        Self {
            model,
            tools,
            named,
            is_named,
            mentions,
            shapes: OnceCell::new(),
        }
    }

    pub(super) fn shapes(&self) -> &Shapes {
        self.shapes.get_or_init(|| Shapes::new(self.model))
    }

    pub fn is_named(&self, id: TypeId) -> bool {
        self.is_named[id.0]
    }

    /// Whether it is a component of an API, with a definition of its own.
    pub fn is_component(&self, id: TypeId) -> bool {
        self.is_named(id) && self.model.naming(id).is_component
    }

    /// The type with any null set aside, which has no bearing on its name or its place.
    pub fn core(&self, id: TypeId) -> TypeId {
        self.model.without_null(id).unwrap_or(id)
    }

    /// The ways into a tool's arguments.
    pub fn argument_links(&self, tool: usize) -> Vec<(Link<'a>, TypeId)> {
        let arguments = self.tools[tool].arguments;
        arguments.map_or_else(Vec::new, |object| object_links(object, |_| true))
    }

    /// The ways on from a type.
    pub fn links(&self, id: TypeId) -> Vec<(Link<'a>, TypeId)> {
        match &self.model[id] {
            Type::Object(object) => object_links(object, |part| (self.mentions)(self.model, part)),
            Type::List(inner) | Type::Map(inner) => vec![(Link::Rest, *inner)],
            Type::Tuple(tuple) => {
                let items = tuple.items.iter().enumerate();
                let items = items.map(|(index, item)| (Link::Position(index), *item));
                items.chain(tuple.rest.map(|ty| (Link::Rest, ty))).collect()
            }
            Type::Union(union) => union.members.iter().map(|ty| (Link::Member, *ty)).collect(),
            _ => Vec::new(),
        }
    }
}

fn object_links(
    object: &Object,
    is_mentioned: impl Fn(Option<&Field>) -> bool,
) -> Vec<(Link<'_>, TypeId)> {
    let mut links = Vec::new();
    for field in &object.fields {
        if is_mentioned(Some(field)) {
            links.push((Link::Field(&field.name), field.ty));
        }
    }
    if is_mentioned(None) {
        links.extend(object.extras_type().map(|ty| (Link::Rest, ty)));
    }
    links
}
