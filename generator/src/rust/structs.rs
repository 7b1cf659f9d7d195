//! Structs, with a constructor for their required fields and a setter for each optional one.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::identifiers::{member, member_words};
use super::types::{Binding, RustTypes};
use super::{docs, enums, source};
use crate::model::{Extras, Field, Object, Type, TypeId};

/// The struct of a tool's arguments.
pub fn arguments(types: &RustTypes, binding: &Binding) -> TokenStream {
    let object = binding.tool.arguments();
    let summary = format!(" The arguments of {}.", binding.link());
    let name = &binding.arguments;
    Struct::new(types, None, object, object.extras_type())
        .definition(quote!(#[doc = #summary]), &quote!(#name))
}

/// The struct of an object. It keeps the keys that its schema says nothing of.
pub fn object(types: &RustTypes, id: TypeId, object: &Object) -> TokenStream {
    let extras = match object.extras {
        Extras::Forbidden => None,
        Extras::Unstated => Some(TypeId::ANY),
        Extras::Allowed(ty) => Some(ty),
    };
    Struct::new(types, Some(id), object, extras).definition(types.docs(id), &types.written(id))
}

/// A list, map or tuple that has a name. An alias couldn't mention itself.
pub fn newtype(types: &RustTypes, id: TypeId) -> TokenStream {
    let docs = types.docs(id);
    let name = types.written(id);
    let inner = types.spelt_out(id);
    quote! {
        #docs
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct #name(pub #inner);
    }
}

struct Struct<'a> {
    types: &'a RustTypes<'a>,
    /// `None` for a tool's arguments.
    id: Option<TypeId>,
    object: &'a Object,
    members: Vec<Member<'a>>,
    /// The type of the values under other keys, if there can be any.
    extras: Option<TypeId>,
}

/// A field with its Rust names.
struct Member<'a> {
    field: &'a Field,
    words: String,
    name: Ident,
}

impl<'a> Struct<'a> {
    fn new(
        types: &'a RustTypes,
        id: Option<TypeId>,
        object: &'a Object,
        extras: Option<TypeId>,
    ) -> Self {
        let fields = types.fields(id, object);
        let words = member_words(fields.iter().map(|field| field.name.as_str()));
        let taken: &[&str] = if extras.is_some() { &["extra"] } else { &[] };
        let members = fields.into_iter().zip(words).map(|(field, words)| Member {
            field,
            name: member(&words, taken),
            words,
        });
        Self {
            types,
            id,
            object,
            members: members.collect(),
            extras,
        }
    }

    fn definition(&self, docs: TokenStream, name: &TokenStream) -> TokenStream {
        let fields = self.members.iter().map(|member| self.field(member));
        let extra = self.extras.map(|ty| self.types.written(ty)).map(|value| {
            quote! {
                #[doc = " The fields that the schema doesn't list."]
                pub extra: BTreeMap<String, #value>,
            }
        });
        let has_required = self.members.iter().any(|member| member.field.required);
        let (default, constructor) = if has_required {
            (quote!(), self.constructor())
        } else {
            let constructor = quote! { pub fn new() -> Self { Self::default() } };
            (quote!(Default,), constructor)
        };
        let setters = self
            .members
            .iter()
            .filter(|member| !member.field.required)
            .map(|member| self.setter(member));
        let serialize = source::serialize(name, self.write());
        let deserialize = source::deserialize(name, self.read());
        // The private field rules out literals and full patterns, which a new field would break.
        // `non_exhaustive` wouldn't, since the file is included in its user's crate.
        quote! {
            #docs
            #[derive(Clone, Debug, #default PartialEq)]
            pub struct #name {
                #(#fields,)*
                #extra
                _private: (),
            }

            impl #name {
                #constructor
                #(#setters)*
            }

            #serialize
            #deserialize
        }
    }

    fn field(&self, Member { field, name, .. }: &Member) -> TokenStream {
        let docs = docs::attributes(&field.notes.text(docs::value));
        let held = |ty| self.types.held(self.id, ty);
        let ty = if field.required {
            held(field.ty)
        } else if let Some(inner) = self.without_null(field) {
            let inner = held(inner);
            quote!(Maybe<#inner>)
        } else {
            let inner = held(field.ty);
            quote!(Option<#inner>)
        };
        quote!(#docs pub #name: #ty)
    }

    fn constructor(&self) -> TokenStream {
        let mut parameters = Vec::new();
        let mut values = Vec::new();
        for Member { field, name, .. } in &self.members {
            values.push(if field.required {
                let (ty, conversion) = self.parameter(name, field.ty);
                parameters.push(quote!(#name: #ty));
                conversion.map_or_else(|| quote!(#name), |value| quote!(#name: #value))
            } else if self.without_null(field).is_some() {
                quote!(#name: Maybe::Absent)
            } else {
                quote!(#name: None)
            });
        }
        if self.extras.is_some() {
            values.push(quote!(extra: BTreeMap::new()));
        }
        quote!(pub fn new(#(#parameters),*) -> Self { Self { #(#values,)* _private: () } })
    }

    fn setter(&self, Member { field, words, name }: &Member) -> TokenStream {
        let method = format_ident!("with_{words}");
        let inner = self.without_null(field);
        let (ty, conversion) = self.parameter(name, inner.unwrap_or(field.ty));
        let value = conversion.unwrap_or_else(|| quote!(#name));
        let set = if inner.is_some() {
            quote!(Maybe::Set)
        } else {
            quote!(Some)
        };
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
            Type::Union(_) if is_boxed(id) => {
                (quote!(impl Into<#ty>), Some(quote!(Box::new(#name.into()))))
            }
            _ if is_boxed(id) => (ty, Some(quote!(Box::new(#name)))),
            Type::Nullable(inner) if is_boxed(inner) => (ty, Some(quote!(#name.map(Box::new)))),
            Type::Any | Type::Integer | Type::Number | Type::String | Type::Union(_) => {
                (quote!(impl Into<#ty>), Some(quote!(#name.into())))
            }
            Type::List(element @ (TypeId::INTEGER | TypeId::NUMBER | TypeId::STRING)) => {
                let element = self.types.written(element);
                let conversion = quote!(#name.into_iter().map(Into::into).collect());
                (
                    quote!(impl IntoIterator<Item = impl Into<#element>>),
                    Some(conversion),
                )
            }
            _ => (ty, None),
        }
    }

    /// The body of `serialize`.
    fn write(&self) -> TokenStream {
        let implied = self
            .implied()
            .map(|(key, value)| quote!(fields.required(#key, &#value)?;));
        let members = self.members.iter().map(|Member { field, name, .. }| {
            let presence = self.presence(field);
            let key = &field.name;
            quote!(fields.#presence(#key, &self.#name)?;)
        });
        let mut steps: TokenStream = implied.chain(members).collect();
        if self.extras.is_some() {
            steps.extend(quote!(fields.extra(&self.extra)?;));
        }
        if steps.is_empty() {
            return quote!(FieldWriter::new(serializer)?.finish());
        }
        quote! {
            let mut fields = FieldWriter::new(serializer)?;
            #steps
            fields.finish()
        }
    }

    /// The body of `deserialize`.
    fn read(&self) -> TokenStream {
        let implied: Vec<_> = self
            .implied()
            .map(|(key, value)| quote!(fields.constant(#key, #value)?;))
            .collect();
        let reads_nothing = implied.is_empty() && self.members.is_empty();
        let mutable = if reads_nothing { quote!() } else { quote!(mut) };
        // A union tries its objects in turn. If each read a recursive field before the one that
        // rules it out, the time would double with each level.
        let mut members: Vec<&Member> = self.members.iter().collect();
        members.sort_by_key(|member| {
            (
                !member.field.required,
                !is_scalar(&self.types.model[member.field.ty]),
            )
        });
        let members = members.into_iter().map(|Member { field, name, .. }| {
            let presence = self.presence(field);
            let key = &field.name;
            quote!(#name: fields.#presence(#key)?)
        });
        let rest = match self.extras {
            Some(_) => quote!(extra: fields.extra()?, _private: ()),
            None => quote!(_private: fields.no_extra()?),
        };
        quote! {
            let #mutable fields = FieldReader::new(deserializer)?;
            #(#implied)*
            Ok(Self { #(#members,)* #rest })
        }
    }

    /// The key and the literal of each field that goes without saying.
    fn implied(&self) -> impl Iterator<Item = (&str, TokenStream)> {
        let literal = |field| self.types.implied(self.id, field).map(enums::literal);
        self.object
            .fields
            .iter()
            .filter_map(move |field| Some((field.name.as_str(), literal(field)?)))
    }

    /// The method of the runtime's reader and writer that handles a field.
    fn presence(&self, field: &Field) -> TokenStream {
        match self.without_null(field) {
            _ if field.required => quote!(required),
            Some(_) => quote!(maybe),
            None => quote!(optional),
        }
    }

    fn without_null(&self, field: &Field) -> Option<TypeId> {
        self.types.model.without_null(field.ty)
    }
}

fn is_scalar(ty: &Type) -> bool {
    matches!(
        ty,
        Type::Null | Type::Boolean | Type::Integer | Type::Number | Type::String | Type::Enum(_)
    )
}
