//! Types, in no language's spelling.
//!
//! A schema is lowered to a graph of its own (`lower`), its unions are put in a normal form
//! (`unions`), the graph joins the catalog's with equal types shared (`intern`), and each type is
//! offered names (`naming`). Types link by id and may form cycles, so nothing here recurses along
//! those links.
//!
//! A type admits every value that its schema does, apart from keys that the schema doesn't declare,
//! and sometimes more. Ids mean nothing beyond identity: order output by name.

mod formats;
mod intern;
mod lower;
mod naming;
mod notes;
mod type_graph;
mod types;
mod unions;
mod walk;

pub(crate) use self::formats::{Format, Formats};
pub(crate) use self::intern::ModelBuilder;
pub(crate) use self::lower::{lower_arguments, lower_operations, lower_result};
pub(crate) use self::naming::{RouteSet, ToolTypes, branch_labels, kind, phrases};
pub(crate) use self::type_graph::{Model, Naming, UsageSite};
pub(crate) use self::types::{Extras, Field, Node, Object, Tuple, Type, TypeId, Union, Variant};
pub(crate) use self::walk::{components, is_cyclic, reachable};
