//! Ranks tools against a query.

use protoagent_generator::internal::Tool;

pub(crate) struct Index;

impl Index {
    pub(crate) fn new(_tools: &[Tool]) -> Self {
        Self
    }

    /// Places in the list that the index was made from, best first.
    pub(crate) fn rank(&self, _query: &str) -> Vec<usize> {
        Vec::new()
    }
}
