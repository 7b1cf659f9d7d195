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
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use foldhash::HashSet;
use proc_macro2::TokenStream;

use self::types::{Binding, Types};
use crate::catalog::{Catalog, Tool};
use crate::model::{Type, TypeId, reachable};

/// Printing is nine tenths of the work, so it is shared out once each thread would have this many items.
const ITEMS_A_THREAD: usize = 64;
const MAX_THREADS: usize = 8;
/// What a main thread has, on which the limits on nesting were set.
const STACK_SIZE: usize = 8 << 20;

#[derive(Clone, Copy)]
enum Item {
    Imports,
    Client,
    Handler,
    Dispatcher,
    /// Of the tool at this position in the catalog.
    Arguments(usize),
    Type(TypeId),
}

impl Catalog {
    /// The Rust bindings of the selected tools.
    pub fn rust(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        let types = Types::new(self.model(), self.tools());
        let chosen: Vec<usize> = (0..self.tools().len())
            .filter(|at| selected(&self.tools()[*at]))
            .collect();
        let mut items = vec![Item::Imports, Item::Client, Item::Handler, Item::Dispatcher];
        // A type follows the first tool that uses it.
        let mut written = HashSet::default();
        for &at in &chosen {
            items.push(Item::Arguments(at));
            let is_new = |id: &TypeId| !written.contains(id);
            let roots = types.bindings[at].roots().into_iter().filter(is_new);
            let used = reachable(roots, |id| {
                types.parts(id).into_iter().filter(is_new).collect()
            });
            items.extend(
                used.iter()
                    .copied()
                    .filter(|id| types.is_named(*id))
                    .map(Item::Type),
            );
            written.extend(used);
        }

        let printed: Vec<OnceLock<String>> = items.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let print = |types: &Types| {
            let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < items.len());
            for at in std::iter::from_fn(take) {
                _ = printed[at].set(source::print(items[at].tokens(types, &chosen)));
            }
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            for _ in 1..(items.len() / ITEMS_A_THREAD).min(cores).min(MAX_THREADS) {
                // Tokens can't cross threads, so each has its own. One that fails to start leaves its share to us.
                let help = || print(&Types::new(self.model(), self.tools()));
                _ = thread::Builder::new()
                    .stack_size(STACK_SIZE)
                    .spawn_scoped(scope, help);
            }
            print(&types);
        });
        let definitions = definitions::constant(chosen.iter().map(|at| &self.tools()[*at]));
        source::file(
            printed.into_iter().filter_map(OnceLock::into_inner),
            &definitions,
        )
    }

    /// The path of each tool's arguments type inside the Rust bindings, by tool name.
    pub fn rust_arguments(&self) -> BTreeMap<String, String> {
        let bindings = Binding::all(self.tools(), &mut identifiers::type_scope());
        bindings
            .iter()
            .map(|binding| {
                (
                    binding.tool.name().to_owned(),
                    binding.arguments.to_string(),
                )
            })
            .collect()
    }
}

impl Item {
    fn tokens(self, types: &Types, chosen: &[usize]) -> TokenStream {
        let bindings = || {
            chosen
                .iter()
                .map(|at| &types.bindings[*at])
                .collect::<Vec<_>>()
        };
        match self {
            Self::Imports => service::imports(),
            Self::Client => service::client(types, &bindings()),
            Self::Handler => service::handler(types, &bindings()),
            Self::Dispatcher => service::dispatcher(&bindings()),
            Self::Arguments(at) => structs::arguments(types, &types.bindings[at]),
            Self::Type(id) => definition(types, id),
        }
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
