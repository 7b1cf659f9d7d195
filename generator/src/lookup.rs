//! Finds a key in a JSON object without hashing it. Most objects here are tiny, and most keys sought are absent.

use serde_json::{Map, Value};

/// Up to this many keys, comparing them all is several times cheaper than one hash.
const FEW: usize = 16;

pub(crate) trait Lookup {
    fn find(&self, key: &str) -> Option<&Value>;

    /// Null if the key is absent.
    fn at(&self, key: &str) -> &Value {
        self.find(key).unwrap_or(&Value::Null)
    }
}

impl Lookup for Map<String, Value> {
    #[inline]
    fn find(&self, key: &str) -> Option<&Value> {
        if self.len() > FEW {
            return self.get(key);
        }
        self.iter()
            .find_map(|(name, value)| (name == key).then_some(value))
    }
}

impl Lookup for Value {
    #[inline]
    fn find(&self, key: &str) -> Option<&Value> {
        self.as_object()?.find(key)
    }
}
