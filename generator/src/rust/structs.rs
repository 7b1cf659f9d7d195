//! Structs, with a constructor for their required fields and a setter for each optional one.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::docs;
use super::identifiers::{member, member_words};
use super::renaming::{FIELD_RULES, Renaming, serde_attribute};
use super::types::{Binding, Types};
use crate::model::{Extras, Field, Object, Type, TypeId};

pub fn arguments(types: &Types, binding: &Binding) -> TokenStream {
    let object = binding.tool.arguments();
    let summary = format!(" The arguments of {}.", binding.link());
    let name = &binding.arguments;
    Struct::new(types, None, object, object.extras_type()).definition(quote!(#[doc = #summary]), &quote!(#name))
}

pub fn object(types: &Types, id: TypeId, object: &Object) -> TokenStream {
    let extras = (object.extras != Extras::Forbidden).then(|| object.extras_type().unwrap_or(TypeId::ANY));
    Struct::new(types, Some(id), object, extras).definition(types.docs(id), &types.written(id))
}

/// A list, map or tuple that has a name. An alias couldn't mention itself.
pub fn newtype(types: &Types, id: TypeId) -> TokenStream {
    let (docs, name, inner) = (types.docs(id), types.written(id), types.spelt_out(id));
    quote! {
        #docs
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct #name(pub #inner);
    }
}

struct Struct<'a> {
    types: &'a Types<'a>,
    /// `None` for a tool's arguments.
    id: Option<TypeId>,
    members: Vec<Member<'a>>,
    /// The type of the values under other keys, if there can be any.
    extras: Option<TypeId>,
}

struct Member<'a> {
    field: &'a Field,
    words: String,
    name: Ident,
}

impl<'a> Struct<'a> {
    fn new(types: &'a Types, id: Option<TypeId>, object: &'a Object, extras: Option<TypeId>) -> Self {
        let fields = types.fields(id, object);
        let words = member_words(fields.iter().map(|field| field.name.as_str()));
        let taken: &[&str] = if extras.is_some() { &["extra"] } else { &[] };
        let members =
            fields.into_iter().zip(words).map(|(field, words)| Member { field, name: member(&words, taken), words });
        Self { types, id, members: members.collect(), extras }
    }

    fn definition(&self, docs: TokenStream, name: &TokenStream) -> TokenStream {
        let spellings = self.members.iter().map(|member| (&member.name, member.field.name.as_str()));
        let Renaming { all, each } = Renaming::new(spellings, FIELD_RULES);
        let options = serde_attribute([all]);
        let fields = self.members.iter().zip(each).map(|(member, rename)| self.field(member, rename));
        // A private field rules out literals and full patterns, which a new field would break. `non_exhaustive`
        // wouldn't, since the file is included in its user's crate.
        let rest = match self.extras.map(|ty| self.types.written(ty)) {
            Some(value) => quote! {
                #[doc = " The fields that the schema doesn't list."]
                #[serde(flatten)]
                pub extra: BTreeMap<String, #value>,
                #[serde(skip)]
                _open: (),
            },
            None => quote!(#[serde(flatten)] _closed: support::Closed,),
        };
        let default = self.members.iter().all(|member| !member.field.required).then(|| quote!(Default,));
        let constructor = self.constructor(default.is_some());
        let setters = self.members.iter().filter(|member| !member.field.required).map(|member| self.setter(member));
        quote! {
            #docs
            #[derive(Clone, Debug, #default PartialEq, Serialize, Deserialize)]
            #options
            pub struct #name {
                #(#fields,)*
                #rest
            }

            impl #name {
                #constructor
                #(#setters)*
            }
        }
    }

    fn field(&self, Member { field, name, .. }: &Member, rename: Option<TokenStream>) -> TokenStream {
        let held = |ty| self.types.held(self.id, ty);
        let (ty, presence) = match (field.required, self.without_null(field)) {
            (true, None) => (held(field.ty), None),
            // serde would take a missing `Option` for null.
            (true, Some(_)) => (held(field.ty), Some(quote!(deserialize_with = "Option::deserialize"))),
            (false, None) => {
                let ty = held(field.ty);
                (quote!(Option<#ty>), Some(quote!(default, with = "optional", skip_serializing_if = "Option::is_none")))
            }
            (false, Some(inner)) => {
                let ty = held(inner);
                (quote!(Maybe<#ty>), Some(quote!(default, skip_serializing_if = "Maybe::is_absent")))
            }
        };
        let (docs, options) = (docs::attributes(&field.notes.text(docs::value)), serde_attribute([rename, presence]));
        quote!(#docs #options pub #name: #ty)
    }

    fn constructor(&self, has_default: bool) -> TokenStream {
        if has_default {
            return quote!(
                pub fn new() -> Self {
                    Self::default()
                }
            );
        }
        let (mut parameters, mut values) = (Vec::new(), Vec::new());
        for Member { field, name, .. } in &self.members {
            values.push(match self.without_null(field) {
                Some(_) if !field.required => quote!(#name: Maybe::Absent),
                None if !field.required => quote!(#name: None),
                // A parameter with one value is likely to get more, and then the constructor would have to change.
                _ if self.id.is_some() && self.types.model.constant(field.ty).is_some() => {
                    quote!(#name: Default::default())
                }
                _ => {
                    let (ty, conversion) = self.parameter(name, field.ty);
                    parameters.push(quote!(#name: #ty));
                    conversion.map_or_else(|| quote!(#name), |value| quote!(#name: #value))
                }
            });
        }
        let rest = if self.extras.is_some() {
            quote!(extra: BTreeMap::new(), _open: ())
        } else {
            quote!(_closed: support::Closed {})
        };
        quote!(pub fn new(#(#parameters),*) -> Self { Self { #(#values,)* #rest } })
    }

    fn setter(&self, Member { field, words, name }: &Member) -> TokenStream {
        let method = format_ident!("with_{words}");
        let inner = self.without_null(field);
        let (ty, conversion) = self.parameter(name, inner.unwrap_or(field.ty));
        let value = conversion.unwrap_or_else(|| quote!(#name));
        let set = if inner.is_some() { quote!(Maybe::Set) } else { quote!(Some) };
        quote! {
            #[must_use]
            pub fn #method(mut self, #name: #ty) -> Self {
                self.#name = #set(#value);
                self
            }
        }
    }

    /// The type of a parameter that gives a field its value, and the conversion if it needs one.
    fn parameter(&self, name: &Ident, id: TypeId) -> (TokenStream, Option<TokenStream>) {
        let ty = self.types.written(id);
        let is_boxed = |id| self.types.is_boxed(self.id, id);
        match self.types.model[id] {
            Type::Union(_) if is_boxed(id) => (quote!(impl Into<#ty>), Some(quote!(Box::new(#name.into())))),
            _ if is_boxed(id) => (ty, Some(quote!(Box::new(#name)))),
            Type::Nullable(inner) if is_boxed(inner) => (ty, Some(quote!(#name.map(Box::new)))),
            Type::Any | Type::Integer | Type::Number | Type::String | Type::Union(_) => {
                (quote!(impl Into<#ty>), Some(quote!(#name.into())))
            }
            Type::List(element @ (TypeId::INTEGER | TypeId::NUMBER | TypeId::STRING)) => {
                let element = self.types.written(element);
                let conversion = quote!(#name.into_iter().map(Into::into).collect());
                (quote!(impl IntoIterator<Item = impl Into<#element>>), Some(conversion))
            }
            _ => (ty, None),
        }
    }

    fn without_null(&self, field: &Field) -> Option<TypeId> {
        if let Type::Nullable(inner) = self.types.model[field.ty] { Some(inner) } else { None }
    }
}
