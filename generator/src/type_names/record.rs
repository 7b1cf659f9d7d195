//! Writes the names that types have into a tool's entries.

use foldhash::HashSet;

use super::allocate::TypeNames;
use super::graph::NamedGraph;
use super::locked::LockedTools;
use super::member_steps::keys;
use super::places::{Visit, walk};
use crate::lock::{PlaceNames, Section, ToolNames};
use crate::model::{TypeId, reachable};

/// The entries of each of `tools`, with what they lack added. Places that have gone stay, so that
/// their names are given to nothing else. The section has the components that they lead to.
///
/// `add_members` fills in what only the back end knows of a visit, which it is given with its
/// holder's type.
pub fn record(
    graph: &NamedGraph,
    names: &TypeNames,
    locked: &LockedTools,
    tools: &[usize],
    mut add_members: impl FnMut(&Visit, Option<TypeId>, &mut PlaceNames),
) -> (Vec<ToolNames>, Section) {
    let recorder = Recorder {
        names,
        aliased: names.aliased(),
        owned: owned_names(graph, names),
    };
    let used = used_components(graph, tools);
    let mut entries = |tool: usize| {
        let mut places = locked.tools[tool].clone();
        let visits = walk(graph, tool, &locked.tools[tool], &|id| used.contains(&id));
        for visit in &visits {
            let mut entry = visit.names.cloned().unwrap_or_default();
            recorder.name(visit, &mut entry);
            add_members(visit, visit.parent.map(|at| visits[at].ty), &mut entry);
            if entry.all_names().next().is_some() {
                entry.shape = Some(graph.shapes().of(visit.ty));
            }
            if graph.model.object(visit.ty).is_some() && !visit.is_reference {
                let mut keys = keys(graph.model, visit.ty);
                if entry.fields.keys().eq(&keys) {
                    keys.clear();
                }
                entry.keys = keys;
            }
            if entry != PlaceNames::default() {
                places.insert(visit.place.clone(), entry);
            }
        }
        places
    };
    let recorded = tools.iter().map(|tool| entries(*tool)).collect();
    let apis = graph.tools.len()..locked.keys.len();
    let mut section: Section = apis
        .map(|api| (locked.keys[api].clone(), entries(api)))
        .collect();
    section.retain(|_, places| !places.is_empty());
    (recorded, section)
}

/// The components that some tools lead to.
fn used_components(graph: &NamedGraph, tools: &[usize]) -> HashSet<TypeId> {
    if graph.model.apis.is_empty() {
        return HashSet::default();
    }
    let mut roots = Vec::new();
    for tool in tools.iter().map(|tool| &graph.tools[*tool]) {
        roots.extend(tool.arguments.iter().flat_map(|it| it.children()));
        roots.extend(tool.result);
    }
    let used = reachable(roots, |id| graph.model[id].children()).into_iter();
    used.filter(|id| graph.is_component(*id)).collect()
}

/// Every name with the type that it stands for.
fn owned_names<'a>(graph: &NamedGraph, names: &'a TypeNames) -> HashSet<(&'a str, TypeId)> {
    let tools: Vec<usize> = (0..graph.tools.len()).collect();
    let aliases = names.aliases(&tools, &graph.named).into_iter();
    let mut owned: HashSet<_> = aliases.map(|alias| (alias.name, alias.ty)).collect();
    for &id in &graph.named {
        owned.extend(names.definition(id).map(|name| (name, id)));
    }
    owned
}

struct Recorder<'a> {
    names: &'a TypeNames,
    aliased: HashSet<TypeId>,
    owned: HashSet<(&'a str, TypeId)>,
}

impl Recorder<'_> {
    fn name(&self, visit: &Visit, entry: &mut PlaceNames) {
        let is_lost = |name: &str| !self.owned.contains(&(name, visit.ty));
        entry.name.take_if(|name| is_lost(name));
        entry.shared.take_if(|name| is_lost(name));
        entry.aliases.retain(|name| !is_lost(name));

        let shown = self.names.at(visit.site, visit.ty);
        let Some(shown) = shown.filter(|_| !visit.is_reference) else {
            return;
        };
        entry.name.get_or_insert_with(|| shown.to_owned());
        if self.aliased.contains(&visit.ty) && entry.shared.is_none() {
            entry.shared = self.names.definition(visit.ty).map(str::to_owned);
        }
        for name in self.names.kept(visit.ty) {
            if !entry.all_names().any(|known| known == name) {
                entry.aliases.push(name.clone());
            }
        }
    }
}
