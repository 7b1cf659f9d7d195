//! Each use of a named type: in a signature, a field, or another type's definition.

use foldhash::HashSet;

use super::graph::{Holder, Link, NamedGraph, Site};
use crate::model::phrases::{element_key, join, last_words, phrase};
use crate::model::{Type, TypeId, branch_labels, kind};

pub struct Use<'a> {
    pub site: Site<'a>,
    pub ty: TypeId,
    /// The phrase for what the type is to its holder, such as `label` in a field `labels`.
    pub role: String,
}

/// The uses in each tool, then those in each named type.
pub fn find_uses<'a>(graph: &NamedGraph<'a>) -> Vec<Use<'a>> {
    let mut finder = UseFinder {
        graph,
        uses: Vec::new(),
        seen: HashSet::default(),
    };
    for (tool, roots) in graph.tools.iter().enumerate() {
        finder.in_fields(Holder::Arguments(tool), graph.argument_links(tool));
        if let Some(ty) = roots.result {
            finder.at(Holder::Result(tool).inside(), ty, "result");
        }
    }
    for &id in &graph.named {
        match graph.model[id] {
            Type::Object(_) => finder.in_fields(Holder::Type(id), graph.links(id)),
            _ => finder.inside(Holder::Type(id).inside(), id, ""),
        }
    }
    finder.uses
}

struct UseFinder<'g, 'a> {
    graph: &'g NamedGraph<'a>,
    uses: Vec<Use<'a>>,
    seen: HashSet<(Site<'a>, TypeId)>,
}

impl<'a> UseFinder<'_, 'a> {
    fn in_fields(&mut self, holder: Holder, links: Vec<(Link<'a>, TypeId)>) {
        for (link, ty) in links {
            if self.graph.core(ty).is_primitive() {
                continue;
            }
            let site = link.site_in(holder);
            self.at(site, ty, &phrase(site.key));
        }
    }

    /// This recursion is shallow, since a type that is long to write has a name.
    fn at(&mut self, site: Site<'a>, ty: TypeId, role: &str) {
        let ty = self.graph.core(ty);
        if !self.graph.is_named(ty) {
            self.inside(site, ty, role);
        } else if self.seen.insert((site, ty)) {
            let role = role.to_owned();
            self.uses.push(Use { site, ty, role });
        }
    }

    fn inside(&mut self, site: Site<'a>, id: TypeId, role: &str) {
        let model = self.graph.model;
        let noun = match &model[id] {
            Type::Union(union) => return self.in_union(site, &union.members, role),
            Type::Map(_) => "value",
            _ => "item",
        };
        for (_, ty) in self.graph.links(id) {
            if !ty.is_primitive() {
                self.at(site, ty, &element_key(role, noun));
            }
        }
    }

    fn in_union(&mut self, site: Site<'a>, members: &[TypeId], role: &str) {
        let model = self.graph.model;
        let named = members.iter().filter(|ty| self.graph.is_named(**ty));
        let needs_labels = role.is_empty() || named.count() > 1;
        let labels = match model.objects_among(members).len() {
            0 | 1 => Vec::new(),
            _ => branch_labels(model, members),
        };
        for (index, &member) in members.iter().enumerate() {
            if needs_labels && self.graph.is_named(member) {
                let label = labels.get(index).map_or(kind(&model[member]), |one| one);
                self.at(site, member, &last_words(&join(role, label)));
            } else {
                self.at(site, member, role);
            }
        }
    }
}
