//! A digest of each type, which is the same in every build.

use std::hash::Hasher;

use fnv::FnvHasher;
use serde_json::{Value, json};

use crate::json::with_sorted_keys;
use crate::model::{Extras, Field, Model, Node, Type, TypeId, components, kind};

/// The digests of a model's types. All that keeps two types apart counts, descriptions too.
pub struct Shapes(Vec<u64>);

impl Shapes {
    pub fn new(model: &Model) -> Self {
        let mut shapes = Self(vec![0; model.nodes.len()]);
        for component in components(model.nodes.len(), model.ids(), |id| model[id].children()) {
            // Within a cycle, links count as nothing, so that no type of it comes first.
            let digests: Vec<_> = component
                .iter()
                .map(|id| shapes.digest(model.node(*id)))
                .collect();
            for (id, digest) in component.iter().zip(digests) {
                shapes.0[id.0] = digest;
            }
        }
        shapes
    }

    /// As the lock holds it.
    pub fn of(&self, id: TypeId) -> String {
        format!("{:08x}", self.0[id.0] >> 32)
    }

    fn digest(&self, node: &Node) -> u64 {
        let children = node.ty.children().into_iter();
        let children: Vec<_> = children.map(|id| self.0[id.0]).collect();
        let mut parts = vec![json!([kind(&node.ty), children])];
        // Any other type's description depends on who shares it.
        parts.extend(node.name.iter().map(|name| json!([name, node.description])));
        match &node.ty {
            Type::Enum(variants) => {
                parts.extend(
                    variants
                        .iter()
                        .map(|one| json!([one.value, one.description])),
                );
            }
            Type::Object(object) => {
                parts.push(json!(object.extras == Extras::Forbidden));
                parts.extend(object.fields.iter().map(field_parts));
            }
            _ => {}
        }
        let mut hasher = FnvHasher::default();
        hasher.write(Value::from(parts).to_string().as_bytes());
        hasher.finish()
    }
}

fn field_parts(field: &Field) -> Value {
    let notes = &field.notes;
    let default = notes.default.as_ref().map(with_sorted_keys);
    let said = json!([
        notes.description,
        default,
        notes.constraints,
        notes.deprecated
    ]);
    json!([field.name, field.required, said])
}
