//! Finds the unions that serde can tell apart by a tag, which their objects then leave out.

use std::collections::HashMap;

use crate::model::{Model, Type, TypeId, reachable};

/// The tag of each tagged union, and of each object in one.
///
/// An object can leave its tag out only if every use of it is in a union with that tag. Otherwise it keeps the
/// field, and so no union that holds it is tagged.
pub fn find<'a>(model: &'a Model, roots: &[TypeId]) -> HashMap<TypeId, &'a str> {
    let mut tags = HashMap::new();
    let mut partners: HashMap<TypeId, Vec<TypeId>> = HashMap::new();
    let mut untagged = roots.iter().copied().filter(|id| model.object(*id).is_some()).collect::<Vec<_>>();
    for id in reachable(roots.iter().copied(), |id| model[id].children()) {
        let objects: Vec<TypeId> = model[id].children().into_iter().filter(|id| model.object(*id).is_some()).collect();
        let Some(tag) = tag_of(model, id, &objects) else {
            untagged.extend(objects);
            continue;
        };
        for &object in &objects {
            if tags.insert(object, tag).is_some_and(|other| other != tag) {
                untagged.push(object);
            }
            partners.entry(object).or_default().push(id);
        }
        tags.insert(id, tag);
        partners.insert(id, objects);
    }
    for id in reachable(untagged, |id| partners.get(&id).cloned().unwrap_or_default()) {
        tags.remove(&id);
    }
    tags
}

/// The value of an object's tag, if that is a string.
pub fn value<'a>(model: &'a Model, object: TypeId, tag: &str) -> Option<&'a str> {
    model.constant(model.object(object)?.field(tag)?.ty)?.as_str()
}

fn tag_of<'a>(model: &'a Model, id: TypeId, objects: &[TypeId]) -> Option<&'a str> {
    let Type::Union(union) = &model[id] else { return None };
    // serde also takes a variant's position for its tag, which would change a value that was meant for the map.
    if objects.len() < 2 || union.members.iter().any(|member| matches!(model[*member], Type::Map(_))) {
        return None;
    }
    model.tag(objects).filter(|tag| objects.iter().all(|object| value(model, *object, tag).is_some()))
}
