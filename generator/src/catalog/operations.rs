//! The operations of one API as tools.

use super::api_schemas::{ApiSchemas, own_components};
use super::reading::{declared_output, placed_warnings};
use super::typing::{Typing, allows_no_object};
use crate::components::Components;
use crate::definition::{Definition, Part};
use crate::diagnostic::Diagnostic;
use crate::model::{Formats, ModelBuilder, lower_operations};
use crate::schema::SharedOutlines;

/// Reads each operation, and adds their types to `types` and their outlines to `outlines`.
pub fn read(
    components: &Components,
    operations: &[&Definition],
    types: &mut ModelBuilder,
    outlines: &mut SharedOutlines,
) -> Vec<Result<Typing, Vec<Diagnostic>>> {
    let api = ApiSchemas::read(components, operations);
    let schema = &api.schema;
    let roots = |position| [Part::Input, Part::Output].map(|part| api.root(position, part));
    let all_roots: Vec<_> = (0..operations.len()).map(roots).collect();
    let lowered = lower_operations(schema, &all_roots);
    let signatures = types.add_operations(lowered, &operations[0].source);
    let inputs = all_roots.iter().map(|[input, _]| *input);
    let own_outlines = outlines.add(schema, inputs);

    let owned = own_components(components, operations);
    let mut ignored = ApiSchemas::share_out(&schema.ignored, &owned);
    let mut reread = ApiSchemas::share_out(&schema.reread, &owned);
    let mut typings = Vec::with_capacity(operations.len());
    let each = signatures.into_iter().zip(own_outlines).zip(owned);
    for (position, (((arguments, result), outline), own_components)) in each.enumerate() {
        let operation = operations[position];
        let Some(arguments) = arguments else {
            typings.push(Err(vec![allows_no_object(operation)]));
            continue;
        };
        let [input, output] = all_roots[position];
        let [ignored, reread] = [&mut ignored, &mut reread].map(|it| it.remove(&position));
        let (ignored, reread) = placed_warnings(
            operation,
            ignored.iter().flatten().map(|(part, it)| (*part, it)),
            reread.iter().flatten().map(|(part, it)| (*part, it)),
        );
        typings.push(Ok(Typing {
            arguments,
            outline,
            extras_formats: Formats::gather(schema, &[&input["additionalProperties"]], &[]),
            result: declared_output(operation).map(|_| result),
            result_formats: Formats::gather(schema, &[output], &[]),
            ignored,
            reread,
            own_components,
        }));
    }
    typings
}
