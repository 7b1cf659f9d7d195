//! Enums of other types.
//!
//! Every type either refuses a value or keeps all of it. So where members overlap, the choice between them decides
//! only how much of the value is typed.

use std::cmp::Reverse;
use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::renaming::{Renaming, VARIANT_RULES, serde_attribute};
use super::types::Types;
use super::{identifiers, source, tags};
use crate::model::{Type, TypeId};

pub fn definition(types: &Types, id: TypeId, members: &[TypeId]) -> TokenStream {
    let model = types.model;
    let mut seen = HashSet::new();
    let mut members: Vec<TypeId> =
        members.iter().copied().filter(|member| seen.insert(types.written(*member).to_string())).collect();
    let tag_value = |member: TypeId| tags::value(model, member, types.tag(id)?);
    members
        .sort_by_key(|member| if tag_value(*member).is_some() { (0, Reverse(0)) } else { precedence(&model[*member]) });

    let labels = model.branch_labels(&members);
    let names =
        identifiers::variants(members.iter().zip(&labels).map(|(member, label)| tag_value(*member).unwrap_or(label)));
    let (docs, name) = (types.docs(id), types.written(id));
    let held = members.iter().map(|member| types.held(Some(id), *member));
    let conversions = members.iter().zip(&names).map(|(member, variant)| conversions(types, id, *member, variant));

    let mut options = quote!(#[serde(untagged)]);
    let mut variant_options = vec![None; members.len()];
    let mut deserialize = None;
    if let Some(tag) = types.tag(id) {
        let tagged = names.iter().zip(members.iter().map_while(|member| tag_value(*member)));
        let Renaming { all, mut each } = Renaming::new(tagged, VARIANT_RULES);
        each.resize(members.len(), Some(quote!(untagged)));
        options = serde_attribute([Some(quote!(tag = #tag)), all]).unwrap_or_default();
        variant_options = each.into_iter().map(|option| serde_attribute([option])).collect();
    } else if members.iter().filter(|member| model.object(**member).is_some()).count() > 1 {
        deserialize = Some(best_fit(types, id, &members, &names));
    }
    let derive_deserialize = deserialize.is_none().then(|| quote!(, Deserialize));
    quote! {
        #docs
        #[derive(Clone, Debug, PartialEq, Serialize #derive_deserialize)]
        #options
        pub enum #name { #(#variant_options #names(#held),)* }
        #deserialize
        #(#conversions)*
    }
}

/// The order in which members are tried: each before the wider ones that would take its values.
fn precedence(ty: &Type) -> (u8, Reverse<usize>) {
    match ty {
        Type::Object(object) => (0, Reverse(object.fields.iter().filter(|field| field.required).count())),
        // A map is also before an enum, which serde would read from `{"variant": null}`.
        Type::Map(TypeId::ANY) => (2, Reverse(0)),
        Type::Map(_) => (1, Reverse(0)),
        Type::Enum(_) => (3, Reverse(0)),
        Type::List(TypeId::ANY) => (6, Reverse(0)),
        Type::List(_) => (5, Reverse(0)),
        _ => (4, Reverse(0)),
    }
}

fn best_fit(types: &Types, id: TypeId, members: &[TypeId], names: &[Ident]) -> TokenStream {
    /// Keeps the output linear where a large object is in many unions.
    const KEYS_LIMIT: usize = 64;
    let variants = members.iter().zip(names).map(|(member, name)| {
        let fields = types.model.object(*member).into_iter().flat_map(|object| &object.fields);
        let keys = fields.take(KEYS_LIMIT).map(|field| &field.name);
        quote!(union.add(Self::#name, &[#(#keys),*]);)
    });
    let body = quote! {
        let mut union = support::Union::read(deserializer)?;
        #(#variants)*
        union.best_fit()
    };
    source::deserialize(&types.written(id), body)
}

fn conversions(types: &Types, id: TypeId, member: TypeId, variant: &Ident) -> TokenStream {
    let name = types.written(id);
    let from = |source: TokenStream, value: TokenStream| {
        quote! {
            impl From<#source> for #name {
                fn from(value: #source) -> Self {
                    Self::#variant(#value)
                }
            }
        }
    };
    let value = if types.is_boxed(Some(id), member) { quote!(Box::new(value)) } else { quote!(value) };
    let exact = from(types.written(member), value);
    let literal = match member {
        TypeId::STRING => Some(quote!(&str)),
        TypeId::INTEGER => Some(quote!(i64)),
        TypeId::NUMBER => Some(quote!(f64)),
        _ => None,
    };
    let literal = literal.map(|source| from(source, quote!(value.into())));
    quote!(#exact #literal)
}
