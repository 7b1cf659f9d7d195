//! Walks over linked types, without recursion.
//!
//! Not `petgraph`: it adds seven crates to a build script, and each walk must first copy the graph.

use foldhash::HashSet;

use super::types::TypeId;

/// Everything that `roots` lead to, themselves included, nearest first.
pub fn reachable(
    roots: impl IntoIterator<Item = TypeId>,
    links: impl Fn(TypeId) -> Vec<TypeId>,
) -> Vec<TypeId> {
    let mut seen = HashSet::default();
    let mut found: Vec<TypeId> = roots.into_iter().filter(|id| seen.insert(*id)).collect();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        found.extend(links(id).into_iter().filter(|link| seen.insert(*link)));
        next += 1;
    }
    found
}

/// The strongly connected components that `roots` lead to, each after those that it links to
/// (Tarjan).
///
/// Every id is below `count`.
pub fn components(
    count: usize,
    roots: impl IntoIterator<Item = TypeId>,
    links: impl Fn(TypeId) -> Vec<TypeId>,
) -> Vec<Vec<TypeId>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    // For an open type: the lowest height on `open` that it is known to lead back to.
    let mut lowest = vec![UNSEEN; count];
    let mut open = Vec::new();
    // The types being visited, each with its height on `open` and the links that are still to
    // follow.
    let mut path = Vec::new();
    let mut found = Vec::new();
    for root in roots {
        if lowest[root.0] != UNSEEN {
            continue;
        }
        let mut entering = Some(root);
        loop {
            if let Some(id) = entering.take() {
                open.push(id);
                lowest[id.0] = open.len();
                path.push((id, open.len(), links(id)));
            }
            let Some((id, height, pending)) = path.last_mut() else {
                break;
            };
            match pending.last() {
                Some(link) if lowest[link.0] == UNSEEN => entering = Some(*link),
                Some(link) => {
                    lowest[id.0] = lowest[id.0].min(lowest[link.0]);
                    pending.pop();
                }
                None => {
                    if lowest[id.0] == *height {
                        let component = open.split_off(*height - 1);
                        for member in &component {
                            lowest[member.0] = DONE;
                        }
                        found.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    found
}

/// Whether a component's types lead back to themselves.
pub fn is_cyclic(component: &[TypeId], links: impl Fn(TypeId) -> Vec<TypeId>) -> bool {
    component.len() > 1 || links(component[0]).contains(&component[0])
}

#[cfg(test)]
mod tests {
    use super::{TypeId, components, is_cyclic, reachable};

    /// 0 leads to the ring of 1 and 2, which leads to 3, which leads to itself. Nothing leads to 4.
    fn links(id: TypeId) -> Vec<TypeId> {
        let links: [&[usize]; 5] = [&[1], &[2], &[1, 3], &[3], &[0]];
        links[id.0].iter().copied().map(TypeId).collect()
    }

    #[test]
    fn what_is_reachable_comes_nearest_first() {
        assert_eq!(reachable([TypeId(2)], links), [2, 1, 3].map(TypeId));
    }

    #[test]
    fn a_component_follows_those_that_it_links_to() {
        let found = components(5, [TypeId(0)], links);
        assert_eq!(
            found,
            [vec![TypeId(3)], vec![TypeId(1), TypeId(2)], vec![TypeId(0)]]
        );
        let cyclic: Vec<_> = found.iter().map(|one| is_cyclic(one, links)).collect();
        assert_eq!(cyclic, [true, true, false]);
    }

    #[test]
    fn a_long_ring_needs_no_stack() {
        const LENGTH: usize = 100_000;
        let found = components(LENGTH, [TypeId(0)], |id| vec![TypeId((id.0 + 1) % LENGTH)]);
        assert_eq!((found.len(), found[0].len()), (1, LENGTH));
    }
}
