//! Walks over linked types, without recursion.

use foldhash::HashSet;

use super::TypeId;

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

/// The strongly connected components that `roots` lead to, each after those that it links to (Tarjan).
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
    let mut path = Vec::new();
    let mut found = Vec::new();
    for root in roots {
        let mut entering = Some(root).filter(|root| lowest[root.0] == UNSEEN);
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
                        component.iter().for_each(|member| lowest[member.0] = DONE);
                        found.push(component);
                    }
                    path.pop();
                }
            }
        }
    }
    found
}

pub fn is_cyclic(component: &[TypeId], links: impl Fn(TypeId) -> Vec<TypeId>) -> bool {
    component.len() > 1 || links(component[0]).contains(&component[0])
}
