//! Finds where a `Box` keeps a recursive type's size finite.
//!
//! Not `petgraph`: its search that reports back edges is recursive, and a chain can be very long.

use foldhash::HashSet;

use crate::model::{Model, Type, TypeId};

/// Each `(holder, held)` that closes a cycle of types stored inside one another, on a walk from
/// `starts`.
pub fn find(model: &Model, starts: &[TypeId]) -> HashSet<(TypeId, TypeId)> {
    let mut boxes = HashSet::default();
    let mut entered = HashSet::default();
    // The types being visited, each with those inside it that are still to follow.
    let mut path: Vec<(TypeId, Vec<TypeId>)> = Vec::new();
    let mut on_path = HashSet::default();
    for &start in starts {
        let mut next = Some(start);
        loop {
            if let Some(id) = next
                && entered.insert(id)
            {
                on_path.insert(id);
                path.push((id, stored_inside(model, id)));
            }
            let Some((holder, pending)) = path.last_mut() else {
                break;
            };
            next = pending.pop();
            match next {
                Some(held) if on_path.contains(&held) => _ = boxes.insert((*holder, held)),
                Some(_) => {}
                None => {
                    on_path.remove(holder);
                    path.pop();
                }
            }
        }
    }
    boxes
}

/// The types that lie inside a type's own bytes.
///
/// Lists and maps are on the heap already. An `Option` is looked through, so that the box goes
/// inside it.
fn stored_inside(model: &Model, id: TypeId) -> Vec<TypeId> {
    let held = match &model[id] {
        Type::Object(object) => object.fields.iter().map(|field| field.ty).collect(),
        Type::Tuple(tuple) => tuple.items.clone(),
        Type::Union(union) => union.members.clone(),
        _ => Vec::new(),
    };
    let held = held.into_iter();
    held.map(|id| model.without_null(id).unwrap_or(id))
        .collect()
}
