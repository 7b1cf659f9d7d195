//! Has a pulled selection keep the names that it has among all the tools.

use std::sync::Arc;

use super::views::Views;
use crate::catalog::{Catalog, Tool};
use crate::definition::Definition;
use crate::lock::{Language, Pinned};
use crate::python::PythonModule;
use crate::type_names::api_key;

/// The selected tools' definitions. If they would get other names without the tools that are left
/// out, they carry the names that they have now.
pub fn pinned_definitions(views: &Views, selected: &dyn Fn(&Tool) -> bool) -> Vec<Definition> {
    let tools = views.python.catalog().tools();
    let chosen = || tools.iter().enumerate().filter(|(_, tool)| selected(tool));
    let mut definitions: Vec<_> = chosen().map(|(_, one)| one.definition().clone()).collect();
    if definitions.len() == tools.len() {
        return definitions;
    }

    let catalog = Catalog::new(definitions.clone()).expect("their names differ in the catalog");
    let python = PythonModule::locked(Arc::new(catalog), views.lock);
    let alone = Views::new(&python, views.lock);
    let mut live = Language::ALL.map(|language| views.record(language, selected));
    if live == Language::ALL.map(|language| alone.record(language, &|_| true)) {
        return definitions;
    }
    let keys = &views.python.locked_tools().keys;
    for (definition, (index, _)) in definitions.iter_mut().zip(chosen()) {
        let api = definition
            .is_operation()
            .then(|| api_key(definition.source.api()));
        let [python, rust] = live.each_mut().map(|section| {
            // An API's first operation takes the names of its components too.
            let keys = [&keys[index]].into_iter().chain(&api);
            keys.filter_map(|key| section.remove(key))
                .flatten()
                .collect()
        });
        definition.pinned = Pinned { python, rust };
    }
    definitions
}
