//! All the types of a catalog, linked by id.

use std::collections::BTreeMap;
use std::ops::Index;

use foldhash::HashSet;
use serde_json::Value;

use super::types::{Node, Object, Type, TypeId};
use crate::definition::Part;
use crate::names::Scope;

/// How many of an object's constant fields are tried as a union's tag.
const TAG_CANDIDATES: usize = 8;

/// Every type of a catalog.
#[derive(Clone, Debug)]
pub struct Model {
    pub nodes: Vec<Node>,
    /// By id, like `nodes`.
    pub namings: Vec<Naming>,
    pub apis: Vec<ApiTypes>,
}

/// The types that stand for an API's components.
#[derive(Clone, Debug)]
pub struct ApiTypes {
    /// `None` for the documents that were read as files of definitions.
    pub name: Option<String>,
    /// By the component's key. None is nullable, and none is listed twice.
    pub components: BTreeMap<String, TypeId>,
}

/// What a back end needs to name a type.
#[derive(Clone, Debug, Default)]
pub struct Naming {
    /// From short to specific, as words to put in a language's case. Empty only if no tool uses the
    /// type.
    pub candidates: Vec<String>,
    pub site: UsageSite,
    /// Whether it is a component of an API, whose name goes before all others.
    pub is_component: bool,
}

/// Where a type is first used.
#[derive(Clone, Debug, Default)]
pub struct UsageSite {
    /// The tool's index in the catalog.
    pub tool: usize,
    /// `None` if no tool uses the type.
    pub part: Option<Part>,
    /// The parameter that it is, or is inside.
    pub parameter: Option<String>,
    /// Whether it is used only because a schema was widened or reread.
    pub is_lenient: bool,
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

    /// A name in `scope` for each of `ids`. `spell` turns a candidate's words into an identifier,
    /// and `fallback` is for a type with no candidates.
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
        // Names that authors chose go first. What a lenient reading adds goes last, so that it
        // takes no name that programs use already.
        let mut groups: [Vec<TypeId>; 5] = Default::default();
        for &id in ids {
            let is_derived = self.node(id).name.is_none();
            let is_lenient = self.naming(id).site.is_lenient;
            let group = 1 + 2 * usize::from(is_lenient) + usize::from(is_derived);
            groups[if self.naming(id).is_component {
                0
            } else {
                group
            }]
            .push(id);
        }
        let mut named = Vec::new();
        for group in groups {
            let names = scope.distinctive(&group.iter().map(candidates).collect::<Vec<_>>());
            named.extend(group.into_iter().zip(names));
        }
        named
    }

    pub fn admits_null(&self, id: TypeId) -> bool {
        matches!(self[id], Type::Any | Type::Null | Type::Nullable(_))
    }

    /// What a nullable type is when it is not null. `None` for any other type.
    pub fn without_null(&self, id: TypeId) -> Option<TypeId> {
        match self[id] {
            Type::Nullable(inner) => Some(inner),
            _ => None,
        }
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

    /// The objects among some types.
    pub fn objects_among(&self, ids: &[TypeId]) -> Vec<TypeId> {
        let ids = ids.iter().copied();
        ids.filter(|id| self.object(*id).is_some()).collect()
    }

    /// The field that tells `members` apart: all are objects that require it, each with a constant
    /// of its own.
    pub fn tag(&self, members: &[TypeId]) -> Option<&str> {
        let fields = &self.object(*members.first()?)?.fields;
        fields
            .iter()
            .filter(|field| self.constant(field.ty).is_some())
            .take(TAG_CANDIDATES)
            .map(|field| field.name.as_str())
            .find(|name| self.tells_apart(name, members))
    }

    fn tells_apart(&self, name: &str, members: &[TypeId]) -> bool {
        let tag_value = |member: TypeId| {
            let field = self.object(member)?.field(name);
            self.constant(field.filter(|field| field.required)?.ty)
        };
        let mut seen = HashSet::default();
        members
            .iter()
            .all(|member| tag_value(*member).is_some_and(|value| seen.insert(value)))
    }
}
