//! Secrets that turn up while a host runs, such as the tokens of a login.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use super::Secrets;
use super::hide::replace_secret;
use crate::lock;

/// Far more than can be good at once. Those that were seen longest ago make way.
const MAX_KEPT: usize = 32;

/// Clones share them, so a run that began earlier masks them too.
#[derive(Clone, Default)]
pub(crate) struct IssuedSecrets(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    newest_first: VecDeque<String>,
    /// Each way in which they may be written.
    spellings: Arc<[String]>,
}

impl IssuedSecrets {
    pub(crate) fn add<'a>(&self, secrets: impl IntoIterator<Item = &'a str>) {
        let mut kept = lock(&self.0);
        let mut has_new = false;
        for secret in secrets {
            has_new |= !kept.newest_first.iter().any(|known| known == secret);
            kept.newest_first.retain(|known| known != secret);
            kept.newest_first.push_front(secret.to_owned());
        }
        if has_new {
            kept.newest_first.truncate(MAX_KEPT);
            let mut spelt = Secrets::default();
            kept.newest_first
                .iter()
                .for_each(|secret| spelt.add(secret));
            kept.spellings = spelt.values.into();
        }
    }

    /// Masks them, and says whether it found any.
    pub(super) fn hide_in(&self, text: &mut String) -> bool {
        let mut has_found = false;
        for secret in &*self.spellings() {
            has_found |= replace_secret(text, secret);
        }
        has_found
    }

    pub(super) fn spellings(&self) -> Arc<[String]> {
        Arc::clone(&lock(&self.0).spellings)
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
