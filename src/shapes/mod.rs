//! The shapes of results, learned from calls.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use protoagent_generator::internal::Tool;
use serde_json::Value;

use crate::Error;

/// A schema for each tool whose results have been seen.
pub(crate) type Known = BTreeMap<String, Value>;

pub(crate) struct Shapes(Arc<Known>);

impl Shapes {
    pub(crate) fn open(_path: &Path) -> Result<Self, Error> {
        Err(Error::new("learning shapes is not built yet"))
    }

    /// The same `Arc` until a shape changes.
    pub(crate) fn known(&self) -> Arc<Known> {
        Arc::clone(&self.0)
    }

    pub(crate) fn observe(&self, _tool: &Tool, _result: &Value) {}

    /// Writes what has been learned, if anything has.
    pub(crate) async fn save(&self) -> Result<(), Error> {
        Ok(())
    }
}
