//! What to call the members of a union.

use foldhash::HashMap;
use serde_json::Value;

use super::phrases::phrase;
use crate::model::type_graph::Model;
use crate::model::types::{Field, Type, TypeId};

/// A phrase for what sets each member apart: its tag's value, its name, `by` a field that only it
/// has, or its kind. They can repeat.
pub fn branch_labels(model: &Model, members: &[TypeId]) -> Vec<String> {
    let fields = |id| model.object(id).map_or(&[][..], |object| &object.fields);
    let mut uses: HashMap<(&str, Option<&Value>), usize> = HashMap::default();
    for field in members.iter().flat_map(|member| fields(*member)) {
        let constant = model.constant(field.ty);
        *uses.entry((&field.name, constant)).or_default() += 1;
    }
    let is_own = |field: &&Field| uses[&(field.name.as_str(), model.constant(field.ty))] == 1;

    let mut labels = Vec::new();
    for &member in members {
        let own_fields: Vec<_> = fields(member).iter().filter(is_own).collect();
        let mut constants = own_fields
            .iter()
            .filter_map(|field| model.constant(field.ty));
        let tag = constants.find_map(Value::as_str);
        let name = tag.or(model.node(member).name.as_deref());
        labels.push(match (name, own_fields.first()) {
            (Some(name), _) => phrase(name),
            (None, Some(field)) => format!("by {}", phrase(&field.name)),
            (None, None) => kind(&model[member]).to_owned(),
        });
    }
    labels
}

/// The word for a member that nothing else sets apart.
pub fn kind(ty: &Type) -> &'static str {
    match ty {
        Type::Boolean => "boolean",
        Type::Integer => "integer",
        Type::Number => "number",
        Type::String => "string",
        Type::Enum(_) => "known",
        Type::List(_) => "list",
        Type::Tuple(_) => "tuple",
        Type::Map(_) => "map",
        Type::Object(_) => "object",
        Type::Any | Type::Never | Type::Null | Type::Union(_) | Type::Nullable(_) => "value",
    }
}
