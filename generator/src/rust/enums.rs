//! Enums of constants.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;

use super::types::RustTypes;
use super::{docs, identifiers, source};
use crate::model::{TypeId, Variant};

pub fn definition(types: &RustTypes, id: TypeId, variants: &[Variant]) -> TokenStream {
    let spelling = |variant: &Variant| {
        variant
            .value
            .as_str()
            .map_or_else(|| variant.value.to_string(), str::to_owned)
    };
    let spellings: Vec<String> = variants.iter().map(spelling).collect();
    let names = identifiers::variants(spellings.iter().map(String::as_str));
    let (docs, name) = (types.docs(id), types.written(id));
    let variant_docs = variants
        .iter()
        .map(|variant| docs::attributes(&variant.description));
    let is_strings = variants.iter().all(|variant| variant.value.is_string());
    let methods = if is_strings {
        of_strings(&name, &names, &spellings)
    } else {
        of_constants(&name, &names, variants)
    };
    quote! {
        #docs
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum #name { #(#variant_docs #names,)* }
        #methods
    }
}

fn of_strings(name: &TokenStream, names: &[Ident], spellings: &[String]) -> TokenStream {
    let serialize = source::serialize(name, quote!(serializer.serialize_str(self.as_str())));
    let read = quote! {
        let variants = [#(Self::#names),*];
        support::read_string(deserializer, Self::as_str, &variants)
    };
    let deserialize = source::deserialize(name, read);
    quote! {
        impl #name {
            pub fn as_str(self) -> &'static str {
                match self { #(Self::#names => #spellings,)* }
            }
        }

        impl fmt::Display for #name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        #serialize
        #deserialize
    }
}

fn of_constants(name: &TokenStream, names: &[Ident], variants: &[Variant]) -> TokenStream {
    let values = variants.iter().map(|variant| literal(&variant.value));
    let write =
        quote!(match self { #(Self::#names => Serialize::serialize(&#values, serializer),)* });
    let read = quote! {
        let variants = [#(Self::#names),*];
        support::read_constant(deserializer, &variants)
    };
    [
        source::serialize(name, write),
        source::deserialize(name, read),
    ]
    .into_iter()
    .collect()
}

/// A string, number or boolean.
pub fn literal(value: &Value) -> TokenStream {
    let Value::Number(number) = value else {
        return value
            .as_str()
            .map_or_else(|| (*value == true).to_token_stream(), str::to_token_stream);
    };
    let small = number
        .as_i64()
        .and_then(|whole| whole.try_into().ok())
        .map(Literal::i32_unsuffixed);
    let whole = small
        .or(number.as_i64().map(Literal::i64_suffixed))
        .or(number.as_u64().map(Literal::u64_suffixed));
    whole
        .unwrap_or_else(|| Literal::f64_unsuffixed(number.as_f64().unwrap_or_default()))
        .into_token_stream()
}
