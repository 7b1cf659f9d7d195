//! A digest of each type's structure, which is the same in every build.

use std::hash::Hasher;

use fnv::FnvHasher;

use crate::model::{Model, Type, TypeId, components, kind};

/// The digests of a model's types. Descriptions, names and the order of parts don't count.
pub struct Shapes(Vec<u64>);

impl Shapes {
    pub fn new(model: &Model) -> Self {
        let mut shapes = Self(vec![0; model.nodes.len()]);
        for component in components(model.nodes.len(), model.ids(), |id| model[id].children()) {
            // Within a cycle, links count as nothing, so that no type of it comes first.
            let digests: Vec<_> = component
                .iter()
                .map(|id| shapes.digest(&model[*id]))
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

    fn digest(&self, ty: &Type) -> u64 {
        let mut parts: Vec<String> = match ty {
            Type::Enum(variants) => variants.iter().map(|one| one.value.to_string()).collect(),
            Type::Object(object) => {
                let fields = object.fields.iter();
                fields
                    .map(|one| format!("{} {} {}", self.0[one.ty.0], one.required, one.name))
                    .collect()
            }
            other => {
                let children = other.children().into_iter();
                children.map(|id| self.0[id.0].to_string()).collect()
            }
        };
        parts.sort();
        parts.push(kind(ty).to_owned());
        let mut hasher = FnvHasher::default();
        hasher.write(parts.join("\n").as_bytes());
        hasher.finish()
    }
}
