//! The Rust bindings: one file to `include!`, with types, a client, and a handler trait with its dispatcher.
//!
//! [`Types`] decides each type's name and form over the whole catalog. The other modules write tokens for one item
//! at a time, which [`source`] prints.

mod boxes;
mod definitions;
mod docs;
mod enums;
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

use self::source::Source;
use self::types::{Binding, Types};
use crate::catalog::{Catalog, Tool};
use crate::model::{Type, TypeId, reachable};

impl Catalog {
    /// The Rust bindings of the selected tools.
    pub fn rust(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        let types = Types::new(self.model(), self.tools());
        let bindings: Vec<&Binding> = types.bindings.iter().filter(|binding| selected(binding.tool)).collect();
        let mut source = Source::new();
        source.push(service::imports());
        source.push(service::client(&types, &bindings));
        source.push(service::handler(&types, &bindings));
        source.push(service::dispatcher(&bindings));

        // A type follows the first tool that uses it.
        let mut written = HashSet::default();
        for binding in &bindings {
            source.push(structs::arguments(&types, binding));
            let is_new = |id: &TypeId| !written.contains(id);
            let roots = binding.roots().into_iter().filter(is_new);
            let used = reachable(roots, |id| types.parts(id).into_iter().filter(is_new).collect());
            used.iter().filter(|id| types.is_named(**id)).for_each(|id| source.push(definition(&types, *id)));
            written.extend(used);
        }
        source.finish(&definitions::constant(bindings.iter().map(|binding| binding.tool)))
    }

    /// The path of each tool's arguments type inside the Rust bindings, by tool name.
    pub fn rust_arguments(&self) -> BTreeMap<String, String> {
        let bindings = Binding::all(self.tools(), &mut identifiers::type_scope());
        bindings.iter().map(|binding| (binding.tool.name().to_owned(), binding.arguments.to_string())).collect()
    }
}

fn definition(types: &Types, id: TypeId) -> TokenStream {
    match &types.model[id] {
        Type::Object(object) => structs::object(types, id, object),
        Type::Enum(variants) => enums::definition(types, id, variants),
        Type::Union(union) => unions::definition(types, id, &union.members),
        Type::Tuple(tuple) if !tuples::is_plain(tuple) => tuples::definition(types, id, tuple),
        _ => structs::newtype(types, id),
    }
}
