//! Widens a copy of the model where Python's type checkers would refuse a valid value.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::lists::distinct;
use crate::model::{Extras, Field, Model, Naming, Object, Type, TypeId, Union, Variant, reachable};

/// The most untagged objects in a union that are compared with each other.
const COMPARISON_LIMIT: usize = 128;
/// A name that is built from another's stops growing at this length.
const NAME_LIMIT: usize = 64;

/// A model with no tuples or float constants, whose unions list their groups as members, and the
/// types that it widened.
///
/// `arguments` are the types that scripts write values for.
pub fn fit(
    model: &Model,
    arguments: impl IntoIterator<Item = TypeId>,
) -> (Model, Vec<(TypeId, &'static str)>) {
    let written = reachable(arguments, |id| model[id].children());
    let link_count: usize = model.ids().map(|id| model[id].children().len()).sum();
    let mut fitting = Fitting {
        model: model.clone(),
        made: HashMap::default(),
        pending: Vec::new(),
        fuel: 10_000 + 16 * link_count,
        widenings: Vec::new(),
    };
    for id in model.ids() {
        match &model[id] {
            Type::Tuple(_) => fitting.replace_tuple(id),
            Type::Enum(variants) if variants.iter().any(|variant| variant.value.is_f64()) => {
                fitting.replace_numbers(id, variants);
            }
            _ => {}
        }
    }
    for id in written {
        match &model[id] {
            Type::Object(object) if let Some(reason) = needs_plain_dict(object) => {
                fitting.open(id, reason);
            }
            Type::Union(_) => fitting.pending.push(id),
            _ => {}
        }
    }
    while let Some(id) = fitting.pending.pop() {
        fitting.fit_union(id);
    }
    for id in model.ids() {
        fitting.regroup(id);
    }
    (fitting.model, fitting.widenings)
}

/// Why a `TypedDict` can't hold all of an object's valid values, if it can't.
fn needs_plain_dict(object: &Object) -> Option<&'static str> {
    if object.extras_type().is_some_and(|ty| ty != TypeId::ANY) {
        Some("a `TypedDict` has no other keys, so a plain dict is accepted too")
    } else if object.field("").is_some() {
        Some("pyright knows no empty key, so a plain dict is accepted too")
    } else {
        None
    }
}

#[derive(Clone, Copy)]
enum Container {
    List,
    Dict,
}

impl Container {
    /// The type of the elements, if `ty` is this kind of container.
    fn element(self, ty: &Type) -> Option<TypeId> {
        match (self, ty) {
            (Self::List, Type::List(element)) | (Self::Dict, Type::Map(element)) => Some(*element),
            _ => None,
        }
    }

    fn of(self, element: TypeId) -> Type {
        match self {
            Self::List => Type::List(element),
            Self::Dict => Type::Map(element),
        }
    }
}

fn values(variants: &[Variant]) -> HashSet<&Value> {
    variants.iter().map(|variant| &variant.value).collect()
}

/// Puts `new` in the place of the first member that `is_old`, and drops the others.
fn replace_members(members: &mut Vec<TypeId>, new: TypeId, is_old: impl Fn(TypeId) -> bool) {
    for member in members.iter_mut() {
        if is_old(*member) {
            *member = new;
        }
    }
    *members = distinct(members.iter().copied());
}

struct Fitting {
    model: Model,
    /// The unions made here, by their sorted members.
    made: HashMap<Vec<TypeId>, TypeId>,
    /// The unions that are still to be fitted.
    pending: Vec<TypeId>,
    /// How much more merging may be done. Merging recursive types makes sets of them, which can be
    /// exponentially many.
    fuel: usize,
    widenings: Vec<(TypeId, &'static str)>,
}

impl Fitting {
    fn replace_tuple(&mut self, id: TypeId) {
        let reason = "Python has no type for a list with a type for each position";
        self.widenings.push((id, reason));
        let element = self.union_of(self.model[id].children(), id, "item");
        self.model.nodes[id.0].ty = Type::List(element);
    }

    /// Lets any number stand for the numbers of an enum.
    fn replace_numbers(&mut self, id: TypeId, variants: &[Variant]) {
        self.widenings.push((id, "a `Literal` can't hold a float"));
        let mut others = variants.to_vec();
        others.retain(|variant| !variant.value.is_number());
        let mut members = vec![TypeId::NUMBER];
        if !others.is_empty() {
            members.insert(0, self.add(Type::Enum(others), id, "literal"));
        }
        self.model.nodes[id.0].ty = Type::union(members);
    }

    /// A new type that is named after `like`.
    fn add(&mut self, ty: Type, like: TypeId, word: &str) -> TypeId {
        let Naming {
            candidates, site, ..
        } = self.model.naming(like);
        let name = |name: &String| {
            if name.len() > NAME_LIMIT {
                name.clone()
            } else {
                format!("{name} {word}")
            }
        };
        self.model.namings.push(Naming {
            candidates: candidates.iter().map(name).collect(),
            site: site.clone(),
            is_component: false,
        });
        self.model.nodes.push(ty.into());
        TypeId(self.model.nodes.len() - 1)
    }

    /// The union of some types, made only if it is new.
    fn union_of(&mut self, members: Vec<TypeId>, like: TypeId, word: &str) -> TypeId {
        let members = distinct(members);
        if let [only] = members[..] {
            return only;
        }
        let members = self.leaves(members);
        let mut key = members.clone();
        key.sort_unstable();
        self.fuel = self.fuel.saturating_sub(key.len());
        if let Some(id) = self.made.get(&key) {
            return *id;
        }
        match key[..] {
            [] => return TypeId::NEVER,
            [only] => return only,
            _ if key.contains(&TypeId::ANY) || self.fuel == 0 => return TypeId::ANY,
            _ => {}
        }
        let id = self.add(Type::union(members), like, word);
        self.made.insert(key, id);
        self.pending.push(id);
        id
    }

    /// The types that these come to, through unions and nullables.
    fn leaves(&self, ids: Vec<TypeId>) -> Vec<TypeId> {
        let inner = |id: TypeId| match &self.model[id] {
            Type::Union(union) => union.members.clone(),
            Type::Nullable(inner) => vec![*inner, TypeId::NULL],
            _ => Vec::new(),
        };
        let mut leaves = reachable(ids, inner);
        leaves.retain(|id| {
            !matches!(
                self.model[*id],
                Type::Union(_) | Type::Nullable(_) | Type::Never
            )
        });
        leaves
    }

    /// Lets a plain dict stand for an object whose valid values a `TypedDict` can't all hold.
    fn open(&mut self, id: TypeId, reason: &'static str) {
        self.widenings.push((id, reason));
        let values = self.union_of(self.model[id].children(), id, "value");
        let members = vec![
            self.add(self.model[id].clone(), id, "fields"),
            self.add(Type::Map(values), id, "map"),
        ];
        self.model.nodes[id.0].ty = Type::union(members);
    }

    fn fit_union(&mut self, id: TypeId) {
        let before = self.leaves(vec![id]);
        let mut members = before.clone();
        self.merge_containers(id, &mut members, Container::List);
        self.merge_objects(id, &mut members);
        self.merge_containers(id, &mut members, Container::Dict);
        if members == before {
            return;
        }
        self.model.nodes[id.0].ty = match members[..] {
            // What the union came to is new, so it can take the union's place and name.
            [only] => self.model[only].clone(),
            _ => Type::union(members),
        };
    }

    /// Makes one list, or one dict, of those among a union's members.
    ///
    /// mypy infers a literal with no help from `list[A] | list[B]`, and then finds that it fits
    /// neither.
    fn merge_containers(&mut self, id: TypeId, members: &mut Vec<TypeId>, kind: Container) {
        let elements: Vec<TypeId> = members
            .iter()
            .filter_map(|member| kind.element(&self.model[*member]))
            .collect();
        if elements.len() < 2 {
            return;
        }
        let reason = "mypy can't match a literal with a union of lists or of dicts, \
            so their elements are mixed";
        self.widenings.push((id, reason));
        let element = self.union_of(elements, id, "item");
        let merged = self.add(kind.of(element), id, "items");
        replace_members(members, merged, |member| {
            kind.element(&self.model[member]).is_some()
        });
    }

    /// Merges the objects among a union's members where one hides another.
    ///
    /// mypy drops a `TypedDict` from a union when another has some of its keys, and then refuses
    /// the rest.
    fn merge_objects(&mut self, id: TypeId, members: &mut Vec<TypeId>) {
        let objects = self.model.objects_among(members);
        if objects.len() < 2 || self.model.tag(&objects).is_some() {
            return;
        }
        if objects.len() > COMPARISON_LIMIT || self.fuel == 0 {
            let reason = "it has too many objects to compare, so any dict is accepted too";
            self.widenings.push((id, reason));
            members.push(self.add(Type::Map(TypeId::ANY), id, "map"));
            return;
        }
        let mut apart: Vec<TypeId> = Vec::new();
        for mut object in objects {
            while let Some(index) = apart
                .iter()
                .position(|&other| self.hides(other, object) || self.hides(object, other))
            {
                let reason = "mypy can't tell apart objects where one has all of another's keys, \
                    so they are merged";
                self.widenings.push((id, reason));
                let other = apart.remove(index);
                let merged = self.merge(other, object, id);
                replace_members(members, merged, |member| {
                    member == other || member == object
                });
                object = merged;
            }
            apart.push(object);
        }
    }

    /// Whether `larger` has more keys than `smaller`, and may count as a subtype of it.
    fn hides(&self, smaller: TypeId, larger: TypeId) -> bool {
        let (Some(smaller), Some(larger)) = (self.model.object(smaller), self.model.object(larger))
        else {
            return false;
        };
        if smaller.fields.len() >= larger.fields.len() {
            return false;
        }
        let theirs: HashMap<&str, &Field> = larger
            .fields
            .iter()
            .map(|field| (field.name.as_str(), field))
            .collect();
        smaller.fields.iter().all(|ours| {
            theirs.get(ours.name.as_str()).is_some_and(|theirs| {
                ours.required == theirs.required && !self.differ(ours.ty, theirs.ty)
            })
        })
    }

    /// Whether two types are plainly not the same to a type checker.
    fn differ(&self, one: TypeId, other: TypeId) -> bool {
        let is_scalar = |id: TypeId| id.is_primitive() && id != TypeId::ANY;
        match (&self.model[one], &self.model[other]) {
            _ if one == other => false,
            (Type::Enum(ours), Type::Enum(theirs)) => values(ours) != values(theirs),
            (Type::Enum(_), _) => is_scalar(other),
            (_, Type::Enum(_)) => is_scalar(one),
            _ => is_scalar(one) && is_scalar(other),
        }
    }

    /// An object that takes the values of both, where one has all of the other's keys.
    fn merge(&mut self, one: TypeId, other: TypeId, union: TypeId) -> TypeId {
        let fields = |id| {
            self.model
                .object(id)
                .map(|object| object.fields.clone())
                .unwrap_or_default()
        };
        let mut larger = fields(one);
        let mut smaller = fields(other);
        if larger.len() < smaller.len() {
            std::mem::swap(&mut larger, &mut smaller);
        }
        self.fuel = self.fuel.saturating_sub(larger.len());
        let shared: HashMap<&str, &Field> = smaller
            .iter()
            .map(|field| (field.name.as_str(), field))
            .collect();
        for field in &mut larger {
            match shared.get(field.name.as_str()) {
                Some(other) => {
                    field.ty = self.union_of(vec![field.ty, other.ty], union, &field.name);
                    field.formats.keep_common(&other.formats);
                }
                None => field.required = false,
            }
        }
        let merged = Object {
            fields: larger,
            extras: Extras::Unstated,
        };
        self.add(Type::Object(merged), union, "fields")
    }

    /// Puts each named union that is still whole in the place of its members.
    fn regroup(&mut self, id: TypeId) {
        let Type::Union(Union { members, groups }) = &self.model[id] else {
            return;
        };
        let mut members = members.clone();
        for &group in groups {
            let whole: HashSet<_> = members.iter().copied().collect();
            let inside: HashSet<_> = self.leaves(vec![group]).into_iter().collect();
            let is_proper_part = inside.len() > 1 && inside != whole && inside.is_subset(&whole);
            if is_proper_part && self.model.node(group).name.is_some() {
                replace_members(&mut members, group, |member| inside.contains(&member));
            }
        }
        self.model.nodes[id.0].ty = Type::union(members);
    }
}
