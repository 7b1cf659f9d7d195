//! The other names of types.

use proc_macro2::TokenStream;
use quote::quote;

use super::binding::Binding;
use super::identifiers::identifier;
use super::types::RustTypes;
use crate::lock::ARGUMENTS;
use crate::model::TypeId;
use crate::type_names::Alias;

/// Those that signatures and fields show, in a file with these tools and types.
pub fn shown(types: &RustTypes, bindings: &[&Binding], defined: &[TypeId]) -> TokenStream {
    let aliases = all(types, bindings, defined).filter(|alias| !alias.is_hidden);
    aliases.map(|alias| item(types, &alias)).collect()
}

/// Those that are there for the programs that use them already.
pub fn hidden(types: &RustTypes, bindings: &[&Binding], defined: &[TypeId]) -> TokenStream {
    let aliases = all(types, bindings, defined).filter(|alias| alias.is_hidden);
    let mut items: Vec<_> = aliases.map(|alias| item(types, &alias)).collect();
    for binding in bindings {
        let arguments = &binding.arguments;
        let entry = types.locked.place(binding.index, ARGUMENTS);
        for alias in entry.iter().flat_map(|entry| &entry.aliases) {
            let alias = identifier(alias);
            items.push(quote!(pub use self::#arguments as #alias;));
        }
    }
    quote!(#(#[doc(hidden)] #items)*)
}

fn all<'a>(
    types: &'a RustTypes,
    bindings: &[&Binding],
    defined: &[TypeId],
) -> impl Iterator<Item = Alias<'a>> + use<'a> {
    let tools: Vec<_> = bindings.iter().map(|binding| binding.index).collect();
    types.names.aliases(&tools, defined).into_iter()
}

/// Unlike `type`, `use` also lets a program import an enum's variants or build a tuple struct.
fn item(types: &RustTypes, alias: &Alias) -> TokenStream {
    let name = identifier(alias.name);
    let target = types.defined(alias.ty);
    if types.is_named(alias.ty) {
        quote!(pub use self::#target as #name;)
    } else {
        quote!(pub type #name = #target;)
    }
}
