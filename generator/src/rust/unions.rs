//! Enums of other types.
//!
//! Every type either refuses a value or keeps all of it. So where members overlap, the choice between them decides
//! only how much of the value is typed.

use std::cmp::Reverse;

use foldhash::HashSet;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::types::RustTypes;
use super::{identifiers, source};
use crate::model::{Type, TypeId, branch_labels};

/// How many of an object's keys are compared, which keeps the output linear where it is in many unions.
const KEYS_LIMIT: usize = 64;

pub fn definition(types: &RustTypes, id: TypeId, members: &[TypeId]) -> TokenStream {
    let model = types.model;
    let mut seen = HashSet::default();
    let is_first_of_its_type = |member: &TypeId| seen.insert(types.written(*member).to_string());
    let members: Vec<TypeId> = members
        .iter()
        .copied()
        .filter(is_first_of_its_type)
        .collect();
    let objects: Vec<TypeId> = members
        .iter()
        .copied()
        .filter(|member| model.object(*member).is_some())
        .collect();
    let key = model.tag(&objects).filter(|_| objects.len() > 1);
    let tag = |member: TypeId| {
        model
            .constant(model.object(member)?.field(key?)?.ty)?
            .as_str()
    };

    let labels = branch_labels(model, &members);
    let label = |(member, label): (&TypeId, &'_ String)| match tag(*member) {
        Some(tag) => tag.to_owned(),
        None if objects == [*member] && label.starts_with("by ") => "object".to_owned(),
        None => label.clone(),
    };
    let labels: Vec<String> = members.iter().zip(&labels).map(label).collect();
    let names = identifiers::variants(labels.iter().map(String::as_str));

    let mut tried: Vec<_> = members.iter().zip(&names).collect();
    tried.sort_by_key(|(member, _)| precedence(&model[**member]));
    let tried =
        tried.into_iter().map(
            |(member, name)| match (tag(*member), model.object(*member)) {
                (Some(tag), _) => quote!(union.add_tagged(Self::#name, #key, #tag);),
                (None, Some(object)) => {
                    let keys = object
                        .fields
                        .iter()
                        .take(KEYS_LIMIT)
                        .map(|field| &field.name);
                    quote!(union.add_object(Self::#name, &[#(#keys),*]);)
                }
                (None, None) => quote!(union.add(Self::#name);),
            },
        );
    let read = quote! {
        let mut union = support::Union::new(deserializer)?;
        #(#tried)*
        union.best_fit()
    };

    let (docs, name) = (types.docs(id), types.written(id));
    let held = members.iter().map(|member| types.held(Some(id), *member));
    let deserialize = source::deserialize(&name, read);
    let conversions = members
        .iter()
        .zip(&names)
        .map(|(member, variant)| conversions(types, id, *member, variant));
    quote! {
        #docs
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum #name { #(#names(#held),)* }
        #deserialize
        #(#conversions)*
    }
}

/// The order in which members are tried: each before the wider ones that would take its values.
fn precedence(ty: &Type) -> (u8, Reverse<usize>) {
    match ty {
        Type::Object(object) => (
            0,
            Reverse(object.fields.iter().filter(|field| field.required).count()),
        ),
        Type::Enum(_) | Type::Tuple(_) => (1, Reverse(0)),
        Type::Map(TypeId::ANY) | Type::List(TypeId::ANY) => (3, Reverse(0)),
        _ => (2, Reverse(0)),
    }
}

fn conversions(types: &RustTypes, id: TypeId, member: TypeId, variant: &Ident) -> TokenStream {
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
    let value = if types.is_boxed(Some(id), member) {
        quote!(Box::new(value))
    } else {
        quote!(value)
    };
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
