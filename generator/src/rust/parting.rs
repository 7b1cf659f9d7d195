//! Keeps apart equal types whose members the lock names or orders differently.
//!
//! Two places can come to have one shape. With one constructor between them, the callers of one
//! would have their arguments swapped in silence.

use std::borrow::Cow;

use foldhash::HashMap;

use super::members::{MemberNames, member_key};
use crate::lock::PlaceNames;
use crate::model::{Extras, Model, Naming, Node, Object, Type, TypeId};
use crate::type_names::{Link, Visit};

/// What the lock says of the members of each visit's type, where it says anything.
pub fn locked_members<'a>(visits: &[Visit<'a>]) -> Vec<Option<Cow<'a, PlaceNames>>> {
    let has_members = |names: &&PlaceNames| {
        !(names.order.is_empty() && names.fields.is_empty() && names.variants.is_empty())
    };
    let mut locked = Vec::with_capacity(visits.len());
    for visit in visits {
        let variant = visit.names.and_then(|names| names.variant.as_ref());
        if let (Link::Member, Some(union), Some(variant)) = (visit.link, visit.parent, variant)
            && let Some(Cow::<PlaceNames>::Owned(names)) = &mut locked[union]
        {
            names.variants.insert(member_key(visit.ty), variant.clone());
        }
        if visit.variants.is_empty() {
            locked.push(visit.names.filter(has_members).map(Cow::Borrowed));
            continue;
        }
        // A union's variants are in its members' entries. Under no member's key, one is just taken.
        let taken = visit
            .variants
            .iter()
            .map(|name| (name.to_string(), name.to_string()));
        locked.push(Some(Cow::Owned(PlaceNames {
            variants: taken.collect(),
            ..PlaceNames::default()
        })));
    }
    locked
}

/// A tool's way to a type that must be replaced: the link, the type and its copy.
pub type Relink<'a> = (Link<'a>, TypeId, TypeId);

/// A model with a copy of each type that can't be shared, and of what leads to it.
pub struct Parted<'a> {
    pub model: Model,
    /// By tool.
    pub roots: HashMap<usize, Vec<Relink<'a>>>,
    /// Each copy, by its original, its way of naming members and its parts.
    copies: HashMap<(TypeId, usize, Type), TypeId>,
}

impl<'a> Parted<'a> {
    /// `None` if all the places of each type agree.
    pub fn new(model: &Model, visits: &[Visit<'a>]) -> Option<Self> {
        let ways = ways_of_naming(model, visits);
        if ways.iter().all(|way| *way == 0) {
            return None;
        }
        let mut parted = Self {
            model: model.clone(),
            roots: HashMap::default(),
            copies: HashMap::default(),
        };
        let mut relinks: Vec<Vec<Relink>> = vec![Vec::new(); visits.len()];
        for (index, visit) in visits.iter().enumerate().rev() {
            let inside = std::mem::take(&mut relinks[index]);
            if ways[index] == 0 && inside.is_empty() {
                continue;
            }
            let mut ty = model[visit.ty].clone();
            for relink in inside {
                parted.relink(&mut ty, relink);
            }
            // Every use of a component is of this one place.
            if let Link::Component = visit.link {
                parted.model.nodes[visit.ty.0].ty = ty;
                continue;
            }
            let relink = (visit.link, visit.ty, parted.copy(visit.ty, ways[index], ty));
            match visit.parent {
                Some(parent) => relinks[parent].push(relink),
                None => parted.roots.entry(visit.tool).or_default().push(relink),
            }
        }
        Some(parted)
    }

    fn copy(&mut self, original: TypeId, way: usize, ty: Type) -> TypeId {
        let model = &mut self.model;
        let copy = self.copies.entry((original, way, ty));
        *copy.or_insert_with_key(|(_, _, ty)| {
            model.namings.push(Naming {
                is_component: false,
                ..model.naming(original).clone()
            });
            model.nodes.push(Node {
                ty: ty.clone(),
                ..model.node(original).clone()
            });
            TypeId(model.nodes.len() - 1)
        })
    }

    fn relink(&mut self, ty: &mut Type, relink: Relink) {
        let (link, old, new) = relink;
        let slot = match (ty, link) {
            (Type::Object(object), _) => return self.relink_object(object, relink),
            (Type::List(inner) | Type::Map(inner), _) => Some(inner),
            (Type::Tuple(tuple), Link::Position(index)) => tuple.items.get_mut(index),
            (Type::Tuple(tuple), _) => tuple.rest.as_mut(),
            (Type::Union(union), _) => union.members.iter_mut().find(|id| **id == old),
            _ => None,
        };
        if let Some(slot) = slot {
            self.replace(slot, new);
        }
    }

    pub fn relink_object(&mut self, object: &mut Object, (link, _, new): Relink) {
        if let Link::Field(key) = link {
            for field in object.fields.iter_mut().filter(|field| field.name == key) {
                self.replace(&mut field.ty, new);
            }
        } else if let Extras::Allowed(ty) = &mut object.extras {
            self.replace(ty, new);
        }
    }

    /// Puts a copy in the place of its original, which stays nullable if it was.
    pub fn replace(&mut self, slot: &mut TypeId, copy: TypeId) {
        *slot = match self.model[*slot] {
            Type::Nullable(_) => self.copy(*slot, 0, Type::Nullable(copy)),
            _ => copy,
        };
    }
}

/// For each visit, which of the ways to name its type's members it has. The first is 0.
fn ways_of_naming(model: &Model, visits: &[Visit]) -> Vec<usize> {
    let mut known: HashMap<TypeId, Vec<MemberNames>> = HashMap::default();
    let mut ways = Vec::with_capacity(visits.len());
    for (visit, locked) in visits.iter().zip(locked_members(visits)) {
        let Some(locked) = locked else {
            ways.push(0);
            continue;
        };
        let names = MemberNames::of_type(model, visit.ty, &locked);
        let known = known.entry(visit.ty).or_default();
        let way = known.iter().position(|other| *other == names);
        ways.push(way.unwrap_or(known.len()));
        if way.is_none() {
            known.push(names);
        }
    }
    ways
}
