//! Lets a value that an operation returned be the body of another, though `readOnly` or `writeOnly`
//! fields give the two different types.

use std::cell::LazyCell;

use foldhash::HashSet;

use crate::catalog::Catalog;
use crate::components::BODY;
use crate::model::{Model, TypeId, reachable};
use crate::python::function::Function;

/// For each function, another type that its `body` takes, if it needs one. `model` is Python's.
pub fn other_bodies(
    catalog: &Catalog,
    model: &Model,
    functions: &[Function],
) -> Vec<Option<TypeId>> {
    let returned = LazyCell::new(|| {
        let results = functions.iter().filter_map(|it| it.tool.result());
        HashSet::from_iter(reachable(results, |id| model[id].children()))
    });
    let other_body = |function: &Function| {
        let read = catalog.body_as_read(function.tool)?;
        let sent = function.tool.arguments().field(BODY)?.ty;
        (returned.contains(&read) && !is_subtype(model, read, sent)).then_some(read)
    };
    functions.iter().map(other_body).collect()
}

/// A `TypedDict` passes for another only if it has each of that one's keys just as it does.
fn is_subtype(model: &Model, read: TypeId, sent: TypeId) -> bool {
    let (Some(read), Some(sent)) = (model.object(read), model.object(sent)) else {
        return false;
    };
    sent.fields.iter().all(|wanted| {
        let found = read.field(&wanted.name);
        found.is_some_and(|found| (found.ty, found.required) == (wanted.ty, wanted.required))
    })
}
