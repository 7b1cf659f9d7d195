//! The Rust back end: one file to `include!`, with types, a client, and a handler trait with its
//! dispatcher.
//!
//! `types` decides each type's name and form over the whole catalog. The other modules write tokens
//! for one item at a time, which `source` prints.

mod boxes;
mod definitions;
mod docs;
mod enums;
mod excerpt;
mod identifiers;
mod service;
mod source;
mod structs;
mod tuples;
mod types;
mod unions;

use std::collections::BTreeMap;

use foldhash::HashSet;
use proc_macro2::TokenStream;

use self::source::print;
use self::types::{Binding, RustTypes, is_plain_tuple};
use crate::catalog::{Catalog, Tool};
use crate::model::{Type, TypeId, reachable};

/// The Rust view of a catalog. Names are allocated over all of it, so no selection moves them.
pub struct RustBindings<'a> {
    types: RustTypes<'a>,
}

impl<'a> RustBindings<'a> {
    /// The view of this catalog.
    pub fn new(catalog: &'a Catalog) -> Self {
        Self {
            types: RustTypes::new(catalog.model(), catalog.tools()),
        }
    }

    /// The source of `protoagent_tools.rs` for the selected tools.
    pub fn source(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        let types = &self.types;
        let bindings = types.bindings.iter();
        let bindings: Vec<_> = bindings.filter(|binding| selected(binding.tool)).collect();
        let mut items = vec![
            print(service::imports()),
            print(service::client(types, &bindings)),
            print(service::handler(types, &bindings)),
            print(service::dispatcher(&bindings)),
        ];
        items.extend(self.type_items(&bindings).into_iter().map(print));
        let tools = bindings.iter().map(|binding| binding.tool);
        source::file(&items, &definitions::constant(tools))
    }

    /// The part of that source which a person reads: the client's methods and their types.
    pub fn excerpt(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        let bindings = self.types.bindings.iter();
        let bindings: Vec<_> = bindings.filter(|binding| selected(binding.tool)).collect();
        let mut items = excerpt::client(&self.types, &bindings);
        items.extend(self.type_items(&bindings));
        excerpt::print(items)
    }

    /// The definitions of the types that some tools use. Each follows the first tool that does.
    fn type_items(&self, bindings: &[&Binding]) -> Vec<TokenStream> {
        let mut items = Vec::new();
        let mut written = HashSet::default();
        for binding in bindings {
            items.push(structs::arguments(&self.types, binding));
            for id in self.new_types(binding, &written) {
                written.insert(id);
                if self.types.is_named(id) {
                    items.push(self.define(id));
                }
            }
        }
        items
    }

    /// The path of each tool's arguments type inside the bindings, by tool name.
    pub fn argument_types(&self) -> BTreeMap<String, String> {
        let bindings = self.types.bindings.iter();
        bindings
            .map(|one| (one.tool.name().to_owned(), one.arguments.to_string()))
            .collect()
    }

    /// The types that a tool leads to and that aren't yet `written`, nearest first.
    fn new_types(&self, binding: &Binding, written: &HashSet<TypeId>) -> Vec<TypeId> {
        let unwritten = |mut ids: Vec<TypeId>| {
            ids.retain(|id| !written.contains(id));
            ids
        };
        reachable(unwritten(binding.roots()), |id| {
            unwritten(self.types.parts(id))
        })
    }

    fn define(&self, id: TypeId) -> TokenStream {
        let types = &self.types;
        match &types.model[id] {
            Type::Object(object) => structs::object(types, id, object),
            Type::Enum(variants) => enums::definition(types, id, variants),
            Type::Union(union) => unions::definition(types, id, &union.members),
            Type::Tuple(tuple) if !is_plain_tuple(tuple) => tuples::definition(types, id, tuple),
            _ => structs::newtype(types, id),
        }
    }
}
