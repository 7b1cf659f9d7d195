//! The host's cache, for what else is slow to learn about this machine.

use super::Interpreters;

impl Interpreters {
    /// What some host last kept under `key`, unless that has been lost or damaged.
    pub(crate) fn kept(&self, key: &str) -> Option<Vec<u8>> {
        self.cache.get(key)
    }

    pub(crate) fn keep(&self, key: &str, content: &[u8]) {
        self.cache.put(key, content);
    }
}
