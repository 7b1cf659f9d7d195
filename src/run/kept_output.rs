//! The whole of output that was cut, which a later script of the same caller can read.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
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

    /// Returns the id to read it by. Older output gives way to it.
    pub(super) fn keep(&self, owner: &Arc<str>, mut bytes: Vec<u8>) -> String {
        let id = random_id("out");
        bytes.shrink_to_fit();
        let mut entries = lock(&self.entries);
        make_room(
            &mut entries,
            MAX_TOTAL_BYTES.saturating_sub(bytes.len()),
            |entry| entry.bytes.len(),
        );
        make_room(&mut entries, MAX_ENTRIES - 1, |_| 1);
        entries.push_back(KeptOutput {
            id: id.clone(),
            owner: Arc::clone(owner),
            bytes,
            kept_at: Instant::now(),
        });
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

    #[cfg(feature = "cli")]
    pub(crate) fn drop_all_of(&self, owner: &str) {
        lock(&self.entries).retain(|entry| &*entry.owner != owner);
    }
}

/// Drops the oldest output of whoever has most, until the sizes add up to no more than `limit`.
fn make_room(entries: &mut VecDeque<KeptOutput>, limit: usize, size: fn(&KeptOutput) -> usize) {
    while entries.iter().map(size).sum::<usize>() > limit {
        let mut shares = HashMap::<&str, usize>::new();
        for entry in entries.iter() {
            *shares.entry(&entry.owner).or_default() += size(entry);
        }
        let share_at = |position: &usize| Reverse(shares[&*entries[*position].owner]);
        let oldest_of_largest = (0..entries.len()).min_by_key(share_at);
        entries.remove(oldest_of_largest.unwrap_or_default());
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
    async fn the_oldest_of_whoever_has_most_gives_way() {
        let kept = KeptOutputs::new(Duration::MAX);
        let other = kept.keep(&"bob".into(), b"text".to_vec());
        let keep = |_| kept.keep(&"ann".into(), vec![b'a'; MAX_STREAM_BYTES]);
        let ids: Vec<_> = (0..=MAX_TOTAL_BYTES / MAX_STREAM_BYTES).map(keep).collect();
        assert!(kept.read("ann", &ids[0]).is_err());
        assert!(kept.read("ann", &ids[2]).is_ok());
        for _ in 0..MAX_ENTRIES {
            kept.keep(&"ann".into(), Vec::new());
        }
        assert_eq!(lock(&kept.entries).len(), MAX_ENTRIES);
        assert_eq!(kept.read("bob", &other).unwrap(), "text");
    }
}
