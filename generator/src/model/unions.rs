//! Puts the unions of a freshly lowered graph in the form that [`Union`] promises.

use foldhash::HashSet;

use super::{Node, Type, TypeId, Union, Variant};

/// How many types a union may take over from the unions inside it. Without a bound, a chain of unions
/// that each add a member would be quadratic.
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
        cores[id.0] = rewrite(graph, *id, leaves);
        stands_for[id.0] = match cores[id.0] {
            core if !leaves.contains(&TypeId::NULL) || core == TypeId::ANY => core,
            core => {
                graph.push(Type::Nullable(core).into());
                TypeId(graph.len() - 1)
            }
        };
    }
    for (id, _) in &flat {
        let Type::Union(union) = &graph[id.0].ty else {
            continue;
        };
        let members: HashSet<_> = union.members.iter().collect();
        let is_part = |group: &TypeId| {
            matches!(&graph[group.0].ty, Type::Union(inner) if cores[group.0] == *group
                && inner.members.len() < members.len()
                && inner.members.iter().all(|member| members.contains(member)))
        };
        let groups = union.groups.iter().copied().filter(is_part).collect();
        graph[id.0].ty = Type::Union(Union {
            members: union.members.clone(),
            groups,
        });
    }
    for node in graph
        .iter_mut()
        .filter(|node| !matches!(node.ty, Type::Union(_) | Type::Nullable(_)))
    {
        node.ty.relink(&|id| stands_for[id.0]);
    }
    stands_for
}

/// What a union comes to, through any unions inside it, which stay in the list before their members.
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
    let (inner, mut members): (Vec<_>, Vec<_>) = found
        .iter()
        .partition(|id| matches!(graph[id.0].ty, Type::Union(_)));
    let absorbed = if members.contains(&TypeId::NUMBER) {
        TypeId::INTEGER
    } else {
        TypeId::NEVER
    };
    members.retain(|id| ![TypeId::NULL, TypeId::NEVER, absorbed].contains(id));
    let groups: Vec<TypeId> = inner
        .into_iter()
        .filter(|id: &TypeId| graph[id.0].name.is_some())
        .collect();

    // `Named | null` is the named union, not a copy of it.
    if let (None, Some(&group)) = (&graph[id.0].name, groups.first())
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

/// Makes one enum of the unnamed ones, as where each value is a `const` with a description of its own.
fn merge_enums(graph: &mut Vec<Node>, members: &mut Vec<TypeId>) {
    let is_unnamed_enum = |id: &TypeId| {
        matches!(
            graph[id.0],
            Node {
                ty: Type::Enum(_),
                name: None,
                ..
            }
        )
    };
    let enums: Vec<TypeId> = members.iter().copied().filter(is_unnamed_enum).collect();
    let is_described_constant = |id: &TypeId| {
        matches!(&graph[id.0].ty, Type::Enum(variants) if variants.len() == 1)
            && !graph[id.0].description.is_empty()
    };
    if enums.len() < 2 && !enums.first().is_some_and(is_described_constant) {
        return;
    }
    let mut seen = HashSet::default();
    let mut merged = Vec::new();
    for node in enums.iter().map(|id| &graph[id.0]) {
        let Type::Enum(variants) = &node.ty else {
            continue;
        };
        for Variant { value, description } in variants
            .iter()
            .filter(|variant| seen.insert(&variant.value))
        {
            let description = if variants.len() == 1 && description.is_empty() {
                &node.description
            } else {
                description
            };
            merged.push(Variant {
                value: value.clone(),
                description: description.clone(),
            });
        }
    }
    members.retain(|id| *id == enums[0] || !is_unnamed_enum(id));
    members
        .iter_mut()
        .filter(|id| **id == enums[0])
        .for_each(|id| *id = TypeId(graph.len()));
    graph.push(Type::Enum(merged).into());
}
