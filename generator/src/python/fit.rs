//! Widens a copy of the model where Python's type checkers would refuse a valid value.

use foldhash::{HashMap, HashSet};

use crate::model::{
    Extras, Field, Model, Naming, Object, Type, TypeId, Union, distinct, reachable,
};

/// The most untagged objects in a union that are compared with each other.
const COMPARISON_LIMIT: usize = 128;

/// A model with no tuples or float constants, whose unions list their groups as members, and the types that it widened.
///
/// `arguments` are the types that scripts write values for.
pub fn fit(
    model: &Model,
    arguments: impl IntoIterator<Item = TypeId>,
) -> (Model, Vec<(TypeId, &'static str)>) {
    let written = reachable(arguments, |id| model[id].children());
    let fuel = 10_000
        + 16 * model
            .nodes
            .iter()
            .map(|node| node.ty.children().len())
            .sum::<usize>();
    let mut fitting = Fitting {
        model: model.clone(),
        made: HashMap::default(),
        pending: Vec::new(),
        fuel,
        widenings: Vec::new(),
    };
    for id in model.ids() {
        match &model[id] {
            Type::Tuple(_) => {
                fitting.widenings.push((
                    id,
                    "Python has no type for a list with a type for each position",
                ));
                fitting.model.nodes[id.0].ty =
                    Type::List(fitting.union_of(model[id].children(), id, "item"));
            }
            Type::Enum(variants) if variants.iter().any(|variant| variant.value.is_f64()) => {
                fitting
                    .widenings
                    .push((id, "a `Literal` can't hold a float"));
                let others: Vec<_> = variants
                    .iter()
                    .filter(|variant| !variant.value.is_number())
                    .cloned()
                    .collect();
                let others =
                    (!others.is_empty()).then(|| fitting.add(Type::Enum(others), id, "literal"));
                fitting.model.nodes[id.0].ty =
                    Type::union(others.into_iter().chain([TypeId::NUMBER]).collect());
            }
            _ => {}
        }
    }
    for &id in &written {
        match &model[id] {
            Type::Object(object) if object.extras_type().is_some_and(|ty| ty != TypeId::ANY) => {
                fitting.open(
                    id,
                    "a `TypedDict` has no other keys, so a plain dict is accepted too",
                );
            }
            Type::Object(object) if object.field("").is_some() => {
                fitting.open(
                    id,
                    "pyright knows no empty key, so a plain dict is accepted too",
                );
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

struct Fitting {
    model: Model,
    /// The unions made here, by their sorted members.
    made: HashMap<Vec<TypeId>, TypeId>,
    pending: Vec<TypeId>,
    /// Merging recursive types makes sets of them, which can be exponentially many.
    fuel: usize,
    widenings: Vec<(TypeId, &'static str)>,
}

impl Fitting {
    /// A new type that is named after `like`.
    fn add(&mut self, ty: Type, like: TypeId, word: &str) -> TypeId {
        let Naming { candidates, site } = self.model.naming(like);
        let name = |name: &String| {
            if name.len() > 64 {
                name.clone()
            } else {
                format!("{name} {word}")
            }
        };
        self.model.namings.push(Naming {
            candidates: candidates.iter().map(name).collect(),
            site: site.clone(),
        });
        self.model.nodes.push(ty.into());
        TypeId(self.model.nodes.len() - 1)
    }

    fn union_of(&mut self, members: Vec<TypeId>, like: TypeId, word: &str) -> TypeId {
        let members = distinct(members);
        if let [only] = members[..] {
            return only;
        }
        let members = self.leaves(members);
        let mut key = members.clone();
        key.sort_unstable();
        self.fuel = self.fuel.saturating_sub(key.len());
        match (&key[..], self.made.get(&key)) {
            (_, Some(id)) => return *id,
            ([], _) => return TypeId::NEVER,
            ([only], _) => return *only,
            ([first, ..], _) if *first == TypeId::ANY || self.fuel == 0 => return TypeId::ANY,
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
        let list = |ty: &Type| {
            if let Type::List(inner) = ty {
                Some(*inner)
            } else {
                None
            }
        };
        let map = |ty: &Type| {
            if let Type::Map(inner) = ty {
                Some(*inner)
            } else {
                None
            }
        };
        self.merge_containers(id, &mut members, list, Type::List);
        self.merge_objects(id, &mut members);
        self.merge_containers(id, &mut members, map, Type::Map);
        match members[..] {
            _ if members == before => {}
            // What the union came to is new, so it can take the union's place and name.
            [only] => self.model.nodes[id.0].ty = self.model[only].clone(),
            _ => self.model.nodes[id.0].ty = Type::union(members),
        }
    }

    /// mypy infers a literal with no help from `list[A] | list[B]`, and then finds that it fits neither.
    fn merge_containers(
        &mut self,
        id: TypeId,
        members: &mut Vec<TypeId>,
        inner: fn(&Type) -> Option<TypeId>,
        wrap: fn(TypeId) -> Type,
    ) {
        let elements: Vec<TypeId> = members
            .iter()
            .filter_map(|member| inner(&self.model[*member]))
            .collect();
        if elements.len() > 1 {
            self.widenings.push((
                id,
                "mypy can't match a literal with a union of lists or of dicts, so their elements are mixed",
            ));
            let element = self.union_of(elements, id, "item");
            let merged = self.add(wrap(element), id, "items");
            *members = distinct(
                members
                    .iter()
                    .map(|&member| inner(&self.model[member]).map_or(member, |_| merged)),
            );
        }
    }

    /// mypy drops a `TypedDict` from a union when another has some of its keys, and then refuses the rest.
    fn merge_objects(&mut self, id: TypeId, members: &mut Vec<TypeId>) {
        let objects: Vec<TypeId> = members
            .iter()
            .copied()
            .filter(|member| self.model.object(*member).is_some())
            .collect();
        if objects.len() < 2 || self.model.tag(&objects).is_some() {
            return;
        }
        if objects.len() > COMPARISON_LIMIT || self.fuel == 0 {
            self.widenings.push((
                id,
                "it has too many objects to compare, so any dict is accepted too",
            ));
            members.push(self.add(Type::Map(TypeId::ANY), id, "map"));
            return;
        }
        let mut apart: Vec<TypeId> = Vec::new();
        for mut object in objects {
            while let Some(at) = apart
                .iter()
                .position(|&other| self.hides(other, object) || self.hides(object, other))
            {
                self.widenings.push((
                    id,
                    "mypy can't tell apart objects where one has all of another's keys, so they are merged",
                ));
                let other = apart.remove(at);
                let merged = self.merge(other, object, id);
                *members = distinct(members.iter().map(|&member| {
                    if member == other || member == object {
                        merged
                    } else {
                        member
                    }
                }));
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
        let literals = |id: TypeId| match &self.model[id] {
            Type::Enum(variants) => Some(
                variants
                    .iter()
                    .map(|variant| &variant.value)
                    .collect::<HashSet<_>>(),
            ),
            _ => None,
        };
        let is_plain =
            |id: TypeId| (id.is_primitive() && id != TypeId::ANY) || literals(id).is_some();
        one != other
            && is_plain(one)
            && is_plain(other)
            && (one.is_primitive() || literals(one) != literals(other))
    }

    fn merge(&mut self, one: TypeId, other: TypeId, union: TypeId) -> TypeId {
        let fields = |id| {
            self.model
                .object(id)
                .map(|object| object.fields.clone())
                .unwrap_or_default()
        };
        let (mut larger, mut smaller) = (fields(one), fields(other));
        if larger.len() < smaller.len() {
            std::mem::swap(&mut larger, &mut smaller);
        }
        self.fuel = self.fuel.saturating_sub(larger.len());
        let shared: HashMap<String, TypeId> = smaller
            .into_iter()
            .map(|field| (field.name, field.ty))
            .collect();
        for field in &mut larger {
            match shared.get(&field.name) {
                Some(ty) => field.ty = self.union_of(vec![field.ty, *ty], union, &field.name),
                None => field.required = false,
            }
        }
        self.add(
            Type::Object(Object {
                fields: larger,
                extras: Extras::Unstated,
            }),
            union,
            "fields",
        )
    }

    /// Puts each named union that is still whole in the place of its members.
    fn regroup(&mut self, id: TypeId) {
        let Type::Union(Union { members, groups }) = &self.model[id] else {
            return;
        };
        let mut members = members.clone();
        for &group in groups {
            let parts = self.leaves(vec![group]);
            let (whole, inside): (HashSet<_>, HashSet<_>) =
                (members.iter().collect(), parts.iter().collect());
            if self.model.node(group).name.is_some()
                && parts.len() > 1
                && inside.is_subset(&whole)
                && inside != whole
            {
                members = distinct(members.iter().map(|member| {
                    if inside.contains(member) {
                        group
                    } else {
                        *member
                    }
                }));
            }
        }
        self.model.nodes[id.0].ty = Type::union(members);
    }
}
