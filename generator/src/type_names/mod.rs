//! What a back end calls its types, wherever they are used.
//!
//! Equal shapes are one type, which is defined once, under a name that suits all who use it. Each
//! use shows an alias of its own, so none shows another tool's name, and none is disturbed when
//! the shapes part. A name in the lock stays with its place (`places`), and other names make way.

mod allocate;
mod claims;
mod graph;
mod locked;
mod member_steps;
mod neutral;
mod places;
mod record;
mod shape;
mod uses;

pub(crate) use self::allocate::{Alias, TypeNames};
pub(crate) use self::claims::Contest;
pub(crate) use self::graph::{Holder, Link, NamedGraph, Site, ToolRoots};
pub(crate) use self::locked::{LockedTools, api_key};
pub(crate) use self::member_steps::value_key;
pub(crate) use self::places::{Visit, locked_visits};
pub(crate) use self::record::record;
