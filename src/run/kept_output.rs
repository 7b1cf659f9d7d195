//! The whole of output that was cut, which a later script of the same caller can read.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::call::random_id;
use crate::lock;

/// The most that is kept of one stream, and of all.
pub(super) const MAX_STREAM_BYTES: usize = 8 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;
const MAX_ENTRIES: usize = 1000;

pub(crate) struct KeptOutputs {
    lifetime: Duration,
    /// Oldest first.
    entries: Mutex<VecDeque<KeptOutput>>,
}

struct KeptOutput {
    id: String,
    /// The `session_id` of the run that printed it.
    owner: Arc<str>,
    bytes: Vec<u8>,
    kept_at: Instant,
}

impl KeptOutputs {
    pub(crate) fn new(lifetime: Duration) -> Self {
        let entries = Mutex::default();
        Self { lifetime, entries }
    }

    /// Returns the id to read it by. The oldest output gives way to it.
    pub(super) fn keep(&self, owner: &Arc<str>, mut bytes: Vec<u8>) -> String {
        let id = random_id("out");
        bytes.shrink_to_fit();
        let mut entries = lock(&self.entries);
        entries.push_back(KeptOutput {
            id: id.clone(),
            owner: Arc::clone(owner),
            bytes,
            kept_at: Instant::now(),
        });
        let mut total: usize = entries.iter().map(|entry| entry.bytes.len()).sum();
        while total > MAX_TOTAL_BYTES || entries.len() > MAX_ENTRIES {
            total -= entries.pop_front().map_or(0, |oldest| oldest.bytes.len());
        }
        id
    }

    /// Another caller's output is as unknown as one that has expired.
    pub(super) fn read(&self, owner: &str, id: &str) -> Result<String, String> {
        self.drop_expired();
        let entries = lock(&self.entries);
        let mut own = entries.iter().filter(|entry| &*entry.owner == owner);
        match own.find(|entry| entry.id == id) {
            Some(entry) => Ok(String::from_utf8_lossy(&entry.bytes).into_owned()),
            None => Err(format!(
                "there is no output with that id. Output is kept for {:?}, or until newer output needs its room",
                self.lifetime
            )),
        }
    }

    pub(super) fn drop_expired(&self) {
        let mut entries = lock(&self.entries);
        entries.retain(|entry| entry.kept_at.elapsed() < self.lifetime);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn output_is_its_owners_until_it_expires() {
        let kept = KeptOutputs::new(Duration::from_secs(10));
        let id = kept.keep(&"ann".into(), b"text".to_vec());
        tokio::time::advance(Duration::from_secs(9)).await;
        assert_eq!(kept.read("ann", &id).unwrap(), "text");
        assert_eq!(kept.read("bob", &id), kept.read("ann", "out_0"));
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(kept.read("ann", &id).unwrap_err().contains("kept for 10s"));
    }

    #[tokio::test]
    async fn the_oldest_gives_way() {
        let kept = KeptOutputs::new(Duration::MAX);
        let keep = |_| kept.keep(&"ann".into(), vec![b'a'; MAX_STREAM_BYTES]);
        let ids: Vec<_> = (0..=MAX_TOTAL_BYTES / MAX_STREAM_BYTES).map(keep).collect();
        assert!(kept.read("ann", &ids[0]).is_err());
        assert!(kept.read("ann", &ids[1]).is_ok());
    }
}
