//! Enums of constants.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;

use super::renaming::{Renaming, VARIANT_RULES, serde_attribute};
use super::types::Types;
use super::{docs, identifiers, source};
use crate::model::{TypeId, Variant};

pub fn definition(types: &Types, id: TypeId, variants: &[Variant]) -> TokenStream {
    let spelling = |variant: &Variant| variant.value.as_str().map_or_else(|| variant.value.to_string(), str::to_owned);
    let spellings: Vec<String> = variants.iter().map(spelling).collect();
    let names = identifiers::variants(spellings.iter().map(String::as_str));
    let (docs, name) = (types.docs(id), types.written(id));
    let variant_docs = variants.iter().map(|variant| docs::attributes(&variant.description));
    // A struct's constructor fills in a field that has one value.
    let (derive_default, default) = (variants.len() == 1).then(|| (quote!(Default,), quote!(#[default]))).unzip();

    if variants.iter().any(|variant| !variant.value.is_string()) {
        let serde = mixed_serde(&name, &names, variants);
        return quote! {
            #docs
            #[derive(Clone, Copy, Debug, #derive_default PartialEq, Eq, Hash)]
            pub enum #name { #(#variant_docs #default #names,)* }
            #serde
        };
    }
    let Renaming { all, each } = Renaming::new(names.iter().zip(spellings.iter().map(String::as_str)), VARIANT_RULES);
    let (options, renames) = (serde_attribute([all]), each.into_iter().map(|rename| serde_attribute([rename])));
    quote! {
        #docs
        #[derive(Clone, Copy, Debug, #derive_default PartialEq, Eq, Hash, Serialize, Deserialize)]
        #options
        pub enum #name { #(#variant_docs #default #renames #names,)* }

        impl fmt::Display for #name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                Serialize::serialize(self, formatter)
            }
        }
    }
}

/// serde derives only enums of strings.
fn mixed_serde(name: &TokenStream, names: &[Ident], variants: &[Variant]) -> TokenStream {
    let values = variants.iter().map(|variant| literal(&variant.value));
    let serialize = source::serialize(name, quote!(match self { #(Self::#names => #values.serialize(serializer),)* }));
    let deserialize = source::deserialize(name, quote!(support::constant(deserializer, &[#(Self::#names),*])));
    quote!(#serialize #deserialize)
}

fn literal(value: &Value) -> TokenStream {
    let Value::Number(number) = value else {
        return value.as_str().map_or_else(|| (*value == true).to_token_stream(), str::to_token_stream);
    };
    let whole = number.as_i64().map(Literal::i64_suffixed).or(number.as_u64().map(Literal::u64_suffixed));
    let literal = whole.unwrap_or_else(|| Literal::f64_suffixed(number.as_f64().unwrap_or_default()));
    if literal.to_string().starts_with('-') { quote!((#literal)) } else { quote!(#literal) }
}
