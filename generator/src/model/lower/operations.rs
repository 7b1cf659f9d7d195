//! Lowers the schemas of an API's operations to one graph, so that each component is built once.

use serde_json::Value;

use super::Lowered;
use super::state::{Lowering, allowance};
use super::terms::{Term, has_structure, is_annotated_only, is_refined};
use crate::json::items;
use crate::lists::only;
use crate::model::types::{Extras, Object, Type, TypeId};
use crate::schema::{Schema, address, size_of};

/// An operation's arguments, unless its schema allows no object, and its result.
pub type Signature = (Option<Object>, TypeId);

/// The ways into an API's graph.
pub struct Operations {
    pub signatures: Vec<Signature>,
    /// Each component that is a type: its key, the name of that type, and its id.
    pub components: Vec<(String, String, TypeId)>,
}

/// `roots` are the parts of `schema` for each operation's arguments and result.
pub fn lower_operations<'a>(
    schema: &'a Schema,
    roots: &[[&'a Value; 2]],
) -> Lowered<'a, Operations> {
    // A component is one type, be it sent or received, and documents often leave `type` out.
    let mut lowering = Lowering::new(schema, true);
    lowering.is_of_api = true;
    let mut shared_fuel = lowering.fuel;
    let mut signatures = Vec::with_capacity(roots.len());
    for &[input, output] in roots {
        // One operation's combinations can't burn what the others need.
        let lent = shared_fuel / 2;
        lowering.fuel = lent + allowance(size_of(input) + size_of(output));
        signatures.push((lowering.arguments(input), lowering.request_all([output])));
        lowering.build_pending();
        shared_fuel -= lent.saturating_sub(lowering.fuel);
    }

    // An API may add a field to any reply, and the reply must still be read.
    for node in &mut lowering.nodes {
        if let Type::Object(object) = &mut node.ty
            && object.extras == Extras::Forbidden
        {
            object.extras = Extras::Unstated;
        }
    }
    let mut components = Vec::new();
    for (part, origin) in schema.definitions() {
        if let Some(id) = lowering.requested_alone(part)
            && let (Some(key), Some(name)) = (&origin.name, &lowering.nodes[id.0].name)
        {
            components.push((key.clone(), name.clone(), id));
        }
    }
    lowering.finish(Operations {
        signatures,
        components,
    })
}

impl<'a> Lowering<'a> {
    /// The reference that a schema only describes, or says again is an object.
    ///
    /// Such a schema would be a copy of its component, and in a cycle copies aren't merged.
    pub(super) fn restated(&self, part: &'a Value) -> Option<&'a Value> {
        let is_component = self.origins.contains_key(&address(part));
        if is_component || !says_object_at_most(part, &["type", "$ref", "allOf"]) {
            return None;
        }
        let adds_nothing = |it: &Value| is_annotated_only(it) || says_object_at_most(it, &["type"]);
        let conjuncts = items(&part["allOf"]).iter().filter(|it| !adds_nothing(it));
        only(conjuncts.chain(self.schema.target(part)))
    }
}

/// Whether a term of a union's owner says no more than that the branches are objects.
pub(super) fn says_only_object(term: &Term) -> bool {
    matches!(term, Term::Own(part) if says_object_at_most(part, &["type", "anyOf", "oneOf"]))
}

fn says_object_at_most(part: &Value, keywords: &[&str]) -> bool {
    let is_object = part.get("type").is_none_or(|name| name == "object");
    is_object && !has_structure(part, keywords) && !is_refined(part)
}
