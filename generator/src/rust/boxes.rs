//! Finds where a `Box` keeps a recursive type's size finite.

use foldhash::HashSet;

use crate::model::{Model, Type, TypeId};

/// Each `(holder, held)` that closes a cycle of types stored inside one another, on a walk from `starts`.
pub fn find(model: &Model, starts: &[TypeId]) -> HashSet<(TypeId, TypeId)> {
    let mut boxes = HashSet::default();
    let (mut entered, mut open) = (HashSet::default(), HashSet::default());
    let mut path: Vec<(TypeId, Vec<TypeId>)> = Vec::new();
    for &start in starts {
        let mut next = Some(start);
        loop {
            if let Some(id) = next.filter(|id| entered.insert(*id)) {
                open.insert(id);
                path.push((id, stored_inside(model, id)));
            }
            let Some((holder, pending)) = path.last_mut() else {
                break;
            };
            next = pending.pop();
            match next {
                Some(held) if open.contains(&held) => _ = boxes.insert((*holder, held)),
                Some(_) => {}
                None => {
                    open.remove(holder);
                    path.pop();
                }
            }
        }
    }
    boxes
}

/// Lists and maps are on the heap already. An `Option` is looked through, so that the box goes inside it.
fn stored_inside(model: &Model, id: TypeId) -> Vec<TypeId> {
    let held = match &model[id] {
        Type::Object(object) => object.fields.iter().map(|field| field.ty).collect(),
        Type::Tuple(tuple) => tuple.items.clone(),
        Type::Union(union) => union.members.clone(),
        _ => Vec::new(),
    };
    held.into_iter()
        .map(|id| {
            if let Type::Nullable(inner) = model[id] {
                inner
            } else {
                id
            }
        })
        .collect()
}
