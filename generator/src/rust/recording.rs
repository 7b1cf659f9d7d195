//! What a lock must hold to keep the bindings' names and positions as they are.

use foldhash::HashMap;
use syn::ext::IdentExt;

use super::binding::Binding;
use super::members::{MemberNames, written_fields};
use super::types::RustTypes;
use super::unions;
use crate::lock::{ARGUMENTS, FUNCTION, PlaceNames, Section};
use crate::model::{Field, Type, TypeId, Variant};
use crate::type_names::{Visit, record, value_key};

pub fn section(types: &RustTypes, bindings: &[&Binding]) -> Section {
    let mut recorder = MemberRecorder {
        types,
        unions: HashMap::default(),
    };
    let tools: Vec<_> = bindings.iter().map(|binding| binding.index).collect();
    let add = |visit: &Visit, holder, entry: &mut PlaceNames| recorder.add(visit, holder, entry);
    let (recorded, mut section) = record(&types.graph(), &types.names, &types.locked, &tools, add);

    for (binding, mut places) in bindings.iter().zip(recorded) {
        let function = places.entry(FUNCTION.to_owned()).or_default();
        function.name = Some(binding.method.unraw().to_string());
        let arguments = places.entry(ARGUMENTS.to_owned()).or_default();
        arguments.name = Some(binding.arguments.to_string());
        add_fields(
            arguments,
            &binding.fields(),
            binding.member_names(&types.locked),
        );
        section.insert(types.locked.keys[binding.index].clone(), places);
    }
    section
}

struct MemberRecorder<'a> {
    types: &'a RustTypes<'a>,
    /// The variant of each member of each union that has been met.
    unions: HashMap<TypeId, HashMap<TypeId, String>>,
}

impl MemberRecorder<'_> {
    fn add(&mut self, visit: &Visit, holder: Option<TypeId>, entry: &mut PlaceNames) {
        let (types, model) = (self.types, &*self.types.model);
        if let Some(variants) = holder.and_then(|holder| self.unions.get(&holder))
            && let Some(variant) = variants.get(&visit.ty)
        {
            entry.variant = Some(variant.clone());
        }
        if visit.is_reference {
            return;
        }
        let names = || MemberNames::of_type(model, visit.ty, types.locked_members(visit.ty));
        match &model[visit.ty] {
            Type::Object(object) => add_fields(entry, &written_fields(model, object), names()),
            Type::Enum(values) => add_values(entry, values, names()),
            Type::Union(union) => {
                let variants = || unions::variants(types, visit.ty, &union.members);
                let known = self.unions.entry(visit.ty);
                known.or_insert_with(|| variants().into_iter().collect());
            }
            _ => {}
        }
    }
}

fn add_fields(entry: &mut PlaceNames, fields: &[&Field], names: MemberNames) {
    let keys = fields.iter().map(|field| field.name.clone());
    entry.fields.extend(keys.zip(names.names));
    entry.order = names.order;
}

fn add_values(entry: &mut PlaceNames, values: &[Variant], names: MemberNames) {
    let keys: Vec<_> = values.iter().map(|one| value_key(&one.value)).collect();
    for (index, alias) in names.aliases {
        entry.variant_aliases.insert(keys[index].clone(), alias);
    }
    entry.variants.extend(keys.into_iter().zip(names.names));
}
