//! Names each type's definition, and each use of it.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::claims::{Claim, Contest, Hold, settle};
use super::graph::{Holder, Link, NamedGraph, Site};
use super::neutral::NeutralNames;
use super::places::Visit;
use super::uses::{Use, find_uses};
use crate::lists::{counts, distinct};
use crate::model::TypeId;
use crate::model::phrases::{join, phrase};
use crate::names::Scope;

/// The names of one model's types in one language.
#[derive(Debug, Default)]
pub struct TypeNames {
    definitions: HashMap<TypeId, String>,
    /// The uses that show another name than the definition's: by holder, then by key.
    shown: HashMap<Holder, HashMap<String, HashMap<TypeId, String>>>,
    /// Names that must work wherever the type is defined, though nothing need show them.
    kept: HashMap<TypeId, Vec<String>>,
    /// Fixed names whose types have gone, each with the type that is in its place: by their tool's
    /// result, or in a component by their holder.
    loose: HashMap<Holder, Vec<(String, TypeId)>>,
    pub contests: Vec<Contest>,
}

/// Another name for a type.
pub struct Alias<'a> {
    pub name: &'a str,
    pub ty: TypeId,
    /// Whether it is there only for the programs that use it already.
    pub is_hidden: bool,
}

impl TypeNames {
    /// `scope` has every name of the lock taken, and `visits` say whose they are. `spell` turns
    /// words into an identifier, and `fallback` is for a type with none.
    pub fn allocate(
        graph: &NamedGraph,
        visits: &[Visit],
        scope: &mut Scope,
        spell: fn(&str) -> String,
        fallback: &str,
    ) -> Self {
        let uses = find_uses(graph);
        let (claims, contests) = settle(graph, visits);
        let mut allocator = Allocator {
            graph,
            use_counts: counts(uses.iter().map(|one| one.ty)),
            locked_uses: locked_uses(&claims),
            uses: &uses,
            scope,
            spell,
            names: Self {
                contests,
                ..Self::default()
            },
        };
        allocator.name_definitions(&claims, fallback);
        allocator.name_uses();
        allocator.keep(&claims);
        allocator.names
    }

    /// The name that a type is defined under, if it has one.
    pub fn definition(&self, id: TypeId) -> Option<&str> {
        self.definitions.get(&id).map(String::as_str)
    }

    /// The name that a type has where it is used, if it has one.
    pub fn at(&self, site: Site, id: TypeId) -> Option<&str> {
        let alias = || self.shown.get(&site.holder)?.get(site.key)?.get(&id);
        alias().map(String::as_str).or_else(|| self.definition(id))
    }

    /// The aliases of a file with these tools and these definitions, sorted by name.
    pub fn aliases(&self, tools: &[usize], defined: &[TypeId]) -> Vec<Alias<'_>> {
        let mut holders: Vec<_> = defined.iter().copied().map(Holder::Type).collect();
        let mut hidden = Vec::new();
        for &tool in tools {
            holders.extend([Holder::Arguments(tool), Holder::Result(tool)]);
        }
        let loose = holders.iter().filter_map(|holder| self.loose.get(holder));
        hidden.extend(loose.flatten().map(|(name, ty)| (name, true, *ty)));
        for &ty in defined {
            hidden.extend(self.kept(ty).iter().map(|name| (name, true, ty)));
        }
        let fields = holders.iter().filter_map(|holder| self.shown.get(holder));
        let shown = fields.flat_map(HashMap::values).flatten();
        let mut all: Vec<_> = shown.map(|(ty, name)| (name, false, *ty)).collect();
        all.extend(hidden);
        all.sort_unstable();
        all.dedup_by_key(|(name, ..)| *name);

        let mut aliases = Vec::new();
        for (name, is_hidden, ty) in all {
            if self.definition(ty) != Some(name) {
                aliases.push(Alias {
                    name,
                    ty,
                    is_hidden,
                });
            }
        }
        aliases
    }

    pub(super) fn kept(&self, id: TypeId) -> &[String] {
        self.kept.get(&id).map_or(&[], Vec::as_slice)
    }

    /// The types that some use shows under an alias.
    pub(super) fn aliased(&self) -> HashSet<TypeId> {
        let fields = self.shown.values().flat_map(HashMap::values);
        fields.flat_map(HashMap::keys).copied().collect()
    }
}

struct Allocator<'a> {
    graph: &'a NamedGraph<'a>,
    uses: &'a [Use<'a>],
    use_counts: HashMap<TypeId, usize>,
    locked_uses: HashMap<(Site<'a>, TypeId), &'a str>,
    scope: &'a mut Scope,
    spell: fn(&str) -> String,
    names: TypeNames,
}

impl Allocator<'_> {
    fn name_definitions(&mut self, claims: &[Claim], fallback: &str) {
        let (model, named) = (self.graph.model, &self.graph.named);
        let shared = most_claimed(claims, Hold::Shared, |claim| claim.visit.ty);
        let shown = most_claimed(claims, Hold::Shown, |claim| claim.visit.ty);
        let mut agreeing: HashMap<TypeId, usize> = HashMap::default();
        for ((_, ty), name) in &self.locked_uses {
            *agreeing.entry(*ty).or_default() += usize::from(shown[ty] == *name);
        }

        // Locked types take part, so that fixing one type's name doesn't change another's.
        let usual = model.allocate_names(named, &mut self.scope.clone(), self.spell, fallback);
        let neutral = NeutralNames::new(self.graph, self.uses);
        let mut unsuited = Vec::new();
        for (id, usual_name) in usual {
            let is_authored = model.node(id).name.is_some();
            let name = match (shared.get(&id), shown.get(&id)) {
                (Some(name), _) => Some((*name).to_owned()),
                (None, Some(name)) => {
                    let is_only_name = agreeing.get(&id) == self.use_counts.get(&id);
                    let stands = is_authored || is_only_name || neutral.suits_all(id, name);
                    stands.then(|| (*name).to_owned())
                }
                (None, None) => {
                    self.scope.claim(&usual_name);
                    if model.naming(id).is_component || neutral.suits_all(id, &usual_name) {
                        Some(usual_name)
                    } else {
                        self.names.kept.insert(id, vec![usual_name]);
                        None
                    }
                }
            };
            match name {
                Some(name) => _ = self.names.definitions.insert(id, name),
                None => unsuited.push(id),
            }
        }

        let spell_all =
            |phrases: Vec<String>| phrases.iter().map(|one| (self.spell)(one)).collect();
        let candidates = unsuited.iter().map(|id| spell_all(neutral.candidates(*id)));
        let names = self.scope.distinctive(&candidates.collect::<Vec<_>>());
        self.names
            .definitions
            .extend(unsuited.into_iter().zip(names));
    }

    fn name_uses(&mut self) {
        let mut new_aliases: HashMap<(String, TypeId), String> = HashMap::default();
        for one in self.uses {
            let is_authored = self.graph.model.node(one.ty).name.is_some();
            let name = if let Some(name) = self.locked_uses.get(&(one.site, one.ty)) {
                (*name).to_owned()
            } else if is_authored || self.use_counts[&one.ty] == 1 {
                continue;
            } else {
                let wanted = self.own_name(one);
                if self.has_name(one.ty, &wanted) {
                    wanted
                } else {
                    let alias = new_aliases.entry((wanted, one.ty));
                    let number = |(wanted, _): &(String, _)| self.scope.numbered(wanted, "");
                    alias.or_insert_with_key(number).clone()
                }
            };
            if self.names.definition(one.ty) != Some(&name) {
                let fields = self.names.shown.entry(one.site.holder).or_default();
                let types = fields.entry(one.site.key.to_owned()).or_default();
                types.insert(one.ty, name);
            }
        }
    }

    /// The name of a use's holder, and what the type is to it.
    fn own_name(&self, one: &Use) -> String {
        let holder = match one.site.holder {
            Holder::Arguments(tool) | Holder::Result(tool) => self.graph.tools[tool].tool,
            Holder::Type(id) => &self.names.definitions[&id],
        };
        (self.spell)(&join(&phrase(holder), &one.role))
    }

    fn has_name(&self, id: TypeId, name: &str) -> bool {
        let mut kept = self.names.kept(id).iter();
        self.names.definition(id) == Some(name) || kept.any(|kept| kept == name)
    }

    /// Keeps the names in the lock that their places don't show.
    fn keep(&mut self, claims: &[Claim]) {
        for Claim { name, hold, visit } in claims {
            if *hold == Hold::Former || !self.graph.is_named(visit.ty) {
                let holder = match visit.link {
                    Link::Component => Holder::Type(visit.ty),
                    _ if visit.tool >= self.graph.tools.len() => visit.site.holder,
                    _ => Holder::Result(visit.tool),
                };
                let loose = self.names.loose.entry(holder).or_default();
                loose.push(((*name).to_owned(), visit.ty));
                continue;
            }
            let shown = self.names.at(visit.site, visit.ty);
            let is_shown = *hold == Hold::Shown && shown == Some(name);
            if !is_shown && !self.has_name(visit.ty, name) {
                let kept = self.names.kept.entry(visit.ty).or_default();
                kept.push((*name).to_owned());
            }
        }
    }
}

fn locked_uses<'v>(claims: &[Claim<'v>]) -> HashMap<(Site<'v>, TypeId), &'v str> {
    most_claimed(claims, Hold::Shown, |one| (one.visit.site, one.visit.ty))
}

/// For each group of the claims with this hold, the name that most have, or else the first.
fn most_claimed<'v, Group: Copy + Eq + std::hash::Hash>(
    claims: &[Claim<'v>],
    hold: Hold,
    group: impl Fn(&Claim<'v>) -> Group,
) -> HashMap<Group, &'v str> {
    let held = claims.iter().filter(|claim| claim.hold == hold);
    let named: Vec<_> = held.map(|claim| (group(claim), claim.name)).collect();
    let counts = counts(named.iter().copied());
    let mut ranked = distinct(named);
    ranked.sort_by_key(|named| Reverse(counts[named]));
    // Of equal keys, a map keeps the last.
    ranked.into_iter().rev().collect()
}
