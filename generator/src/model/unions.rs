//! Puts the unions of a freshly lowered graph in the form that [`Union`] promises.

use foldhash::HashSet;

use super::types::{Node, Type, TypeId, Union, Variant};

/// How many types a union may take over from the unions inside it. Without a bound, a chain of
/// unions that each add a member would be quadratic.
const INHERITED_LIMIT: usize = 1024;

/// Rewrites the graph, and returns the type that now stands for each old one.
pub fn normalise(graph: &mut Vec<Node>) -> Vec<TypeId> {
    let mut stands_for: Vec<TypeId> = (0..graph.len()).map(TypeId).collect();
    let flat: Vec<_> = stands_for
        .iter()
        .filter_map(|&id| Some((id, flatten(graph, id)?)))
        .collect();
    if flat.is_empty() {
        return stands_for;
    }
    // What each union is without its null.
    let mut cores = stands_for.clone();
    for (id, leaves) in &flat {
        let core = rewrite(graph, *id, leaves);
        cores[id.0] = core;
        stands_for[id.0] = core;
        if leaves.contains(&TypeId::NULL) && core != TypeId::ANY {
            stands_for[id.0] = TypeId(graph.len());
            graph.push(Type::Nullable(core).into());
        }
    }
    for (id, _) in &flat {
        keep_whole_groups(graph, *id, &cores);
    }
    for node in graph {
        if !matches!(node.ty, Type::Union(_) | Type::Nullable(_)) {
            node.ty.relink(&|id| stands_for[id.0]);
        }
    }
    stands_for
}

/// Keeps only those of a union's groups that are still unions, of some but not all of its members.
fn keep_whole_groups(graph: &mut [Node], id: TypeId, cores: &[TypeId]) {
    let Type::Union(union) = &graph[id.0].ty else {
        return;
    };
    let members: HashSet<_> = union.members.iter().collect();
    let mut union = union.clone();
    union.groups.retain(|group| {
        let Type::Union(inner) = &graph[group.0].ty else {
            return false;
        };
        cores[group.0] == *group
            && inner.members.len() < members.len()
            && inner.members.iter().all(|member| members.contains(member))
    });
    graph[id.0].ty = Type::Union(union);
}

/// What a union comes to, through any unions inside it, which stay in the list before their
/// members.
fn flatten(graph: &[Node], id: TypeId) -> Option<Vec<TypeId>> {
    let Type::Union(union) = &graph[id.0].ty else {
        return None;
    };
    let mut seen = HashSet::from_iter([id]);
    let mut pending: Vec<TypeId> = union.members.iter().rev().copied().collect();
    let mut inherited = 0;
    let mut found = Vec::new();
    while let Some(member) = pending.pop() {
        if !seen.insert(member) {
            continue;
        }
        found.push(member);
        if let Type::Union(inner) = &graph[member.0].ty {
            inherited += inner.members.len();
            if inherited > INHERITED_LIMIT {
                return Some(vec![TypeId::ANY]);
            }
            pending.extend(inner.members.iter().rev());
        }
    }
    Some(found)
}

/// Rewrites one union without its null, and returns what stands for that.
fn rewrite(graph: &mut Vec<Node>, id: TypeId, found: &[TypeId]) -> TypeId {
    if found.contains(&TypeId::ANY) {
        return TypeId::ANY;
    }
    let mut members = Vec::new();
    let mut groups = Vec::new();
    let has_number = found.contains(&TypeId::NUMBER);
    for &member in found {
        let node = &graph[member.0];
        match node.ty {
            Type::Union(_) if node.name.is_some() => groups.push(member),
            Type::Union(_) | Type::Null | Type::Never => {}
            Type::Integer if has_number => {}
            _ => members.push(member),
        }
    }

    // `Named | null` is the named union, not a copy of it.
    if graph[id.0].name.is_none()
        && let Some(&group) = groups.first()
        && let Type::Union(union) = &graph[id.0].ty
        && union
            .members
            .iter()
            .all(|member| [group, TypeId::NULL, TypeId::NEVER].contains(member))
    {
        graph[id.0].name = graph[group.0].name.clone();
        graph[id.0].description = graph[group.0].description.clone();
    }
    merge_enums(graph, &mut members);
    match members[..] {
        [] => TypeId::NEVER,
        [only] if only.is_primitive() || graph[only.0].name.is_some() => only,
        [only] => {
            graph[only.0].name = graph[id.0].name.clone();
            if !graph[id.0].description.is_empty() {
                graph[only.0].description = graph[id.0].description.clone();
            }
            only
        }
        _ => {
            graph[id.0].ty = Type::Union(Union { members, groups });
            id
        }
    }
}

/// Makes one enum of the unnamed ones, as where each value is a `const` with a description of its
/// own.
fn merge_enums(graph: &mut Vec<Node>, members: &mut Vec<TypeId>) {
    let unnamed_variants = |id: TypeId| match &graph[id.0].ty {
        Type::Enum(variants) if graph[id.0].name.is_none() => Some(variants),
        _ => None,
    };
    let enums: Vec<_> = members
        .iter()
        .filter_map(|&id| Some((id, unnamed_variants(id)?, &graph[id.0].description)))
        .collect();
    let first = match enums[..] {
        [(first, ..), _, ..] => first,
        // A lone constant's description moves to its variant too.
        [(only, variants, description)] if variants.len() == 1 && !description.is_empty() => only,
        _ => return,
    };

    let mut seen = HashSet::default();
    let mut merged: Vec<Variant> = Vec::new();
    for (_, variants, description) in enums {
        for variant in variants {
            if !seen.insert(&variant.value) {
                continue;
            }
            let mut variant = variant.clone();
            if variants.len() == 1 && variant.description.is_empty() {
                variant.description.clone_from(description);
            }
            merged.push(variant);
        }
    }
    members.retain(|id| *id == first || unnamed_variants(*id).is_none());
    for member in members {
        if *member == first {
            *member = TypeId(graph.len());
        }
    }
    graph.push(Type::Enum(merged).into());
}
