//! The schemas of one API's operations as one schema, so that each component is read once.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::reading::declared_output;
use crate::components::{COMPONENTS, Components};
use crate::definition::{Definition, Part};
use crate::schema::{ReadOptions, Schema, SchemaFault, Tolerance, normalise};

/// The keyword that lists the operations' schemas: the arguments of each, and then its result.
const ROOTS: &str = "prefixItems";
const PARTS: [Part; 2] = [Part::Input, Part::Output];

/// The normal form of some operations' schemas. An operation is its position among them.
pub struct ApiSchemas {
    pub schema: Schema,
}

/// The keys of the components that an operation answers for, in its arguments and in its result.
///
/// Each component has one such operation, the first that leads to it, so that what is wrong in it
/// is looked for once and said once.
pub type OwnComponents = [Vec<String>; 2];

impl ApiSchemas {
    pub fn read(components: &Components, operations: &[&Definition]) -> Self {
        let mut roots = Vec::with_capacity(2 * operations.len());
        for operation in operations {
            roots.push(operation.input_schema.clone());
            roots.push(declared_output(operation).cloned().unwrap_or(true.into()));
        }
        Self::of_roots(components, roots)
    }

    /// The same for any schemas that refer to the components.
    pub fn of_roots(components: &Components, roots: Vec<Value>) -> Self {
        let mut written = json!({});
        written[ROOTS] = roots.into();
        let options = ReadOptions {
            tolerance: Tolerance::Faults,
            arguments: false,
            rereads: true,
            is_of_api: true,
        };
        let schema = normalise(&components.added_to(written), options);
        Self {
            schema: schema.expect("every fault is passed over"),
        }
    }

    pub fn root(&self, operation: usize, part: Part) -> &Value {
        self.nth_root(2 * operation + part as usize)
    }

    pub fn nth_root(&self, index: usize) -> &Value {
        &self.schema.value[ROOTS][index]
    }

    /// Some of the schema's faults by operation, each with a pointer from that one's own schema.
    pub fn share_out(
        faults: &[SchemaFault],
        owned: &[OwnComponents],
    ) -> BTreeMap<usize, Vec<(Part, SchemaFault)>> {
        let mut owners = HashMap::default();
        for (operation, own) in owned.iter().enumerate() {
            for (part, keys) in PARTS.into_iter().zip(own) {
                owners.extend(keys.iter().map(|key| (key.as_str(), (operation, part))));
            }
        }
        let owner = |pointer: &str| {
            if let Some(rest) = pointer.strip_prefix(COMPONENTS) {
                let (operation, part) = owners.get(rest.split('/').next()?)?;
                return Some((*operation, *part, pointer.to_owned()));
            }
            let rest = pointer.strip_prefix(&format!("/{ROOTS}/"))?;
            let (root, inside) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let root: usize = root.parse().ok()?;
            Some((root / 2, PARTS[root % 2], inside.to_owned()))
        };
        let mut shared: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for fault in faults {
            let (operation, part, pointer) =
                owner(&fault.pointer).unwrap_or((0, Part::Input, String::new()));
            let fault = SchemaFault {
                pointer,
                ..fault.clone()
            };
            shared.entry(operation).or_default().push((part, fault));
        }
        shared
    }
}

/// Gives each component to an operation. Arguments go first, since more is checked of them.
pub fn own_components(components: &Components, operations: &[&Definition]) -> Vec<OwnComponents> {
    let mut owned = vec![OwnComponents::default(); operations.len()];
    let mut seen = HashSet::default();
    for part in PARTS {
        for (operation, own) in operations.iter().zip(&mut owned) {
            let reached = components.reached_anew(operation.schema(part), &mut seen);
            own[part as usize].extend(reached.into_iter().map(|(key, _)| key.to_owned()));
        }
    }
    owned
}
