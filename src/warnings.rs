//! What the operator should hear of, kept until someone collects it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crate::lock;

pub(crate) const MAX_WAITING: usize = 100;
/// Past this, old conditions are forgotten, and may be reported again.
const MAX_REMEMBERED: usize = 1000;

/// A host's warnings. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Mutex<Queues>>);

#[derive(Default)]
struct Queues {
    about_host: Vec<String>,
    unclaimed: Vec<String>,
    remembered: HashSet<String>,
}

impl Warnings {
    /// Adds a warning about the host as a whole, which any run's outcome may carry.
    pub(crate) fn add(&self, warning: String) {
        tracing::warn!("{warning}");
        enqueue(&mut lock(&self.0).about_host, warning);
    }

    /// [`Warnings::add`] for a lasting condition, which would otherwise be repeated with every run.
    pub(crate) fn add_once(&self, warning: String) {
        if self.is_new(&warning) {
            self.add(warning);
        }
    }

    /// Keeps a warning of a direct call or a dropped run, which no other run's outcome may carry.
    pub(crate) fn add_unclaimed(&self, warning: String) {
        enqueue(&mut lock(&self.0).unclaimed, warning);
    }

    /// Whether this is the first time that the condition comes up.
    pub(crate) fn is_new(&self, warning: &str) -> bool {
        let remembered = &mut lock(&self.0).remembered;
        if remembered.contains(warning) {
            return false;
        }
        if remembered.len() == MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(warning.to_owned())
    }

    pub(crate) fn take_about_host(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0).about_host)
    }

    pub(crate) fn take_all(&self) -> Vec<String> {
        let mut all = self.take_about_host();
        all.append(&mut lock(&self.0).unclaimed);
        all
    }
}

fn enqueue(queue: &mut Vec<String>, warning: String) {
    if queue.len() < MAX_WAITING && !queue.contains(&warning) {
        queue.push(warning);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lasting_condition_is_reported_once() {
        let warnings = Warnings::default();
        warnings.add_once("a".to_owned());
        assert_eq!(warnings.take_all(), ["a"]);
        warnings.add_once("a".to_owned());
        assert!(warnings.take_all().is_empty());
    }

    #[test]
    fn distinct_warnings_take_bounded_memory() {
        let warnings = Warnings::default();
        for number in 0..5 * MAX_REMEMBERED {
            warnings.add_once(number.to_string());
        }
        assert!(lock(&warnings.0).remembered.len() <= MAX_REMEMBERED);
        assert_eq!(warnings.take_all().len(), MAX_WAITING);
    }
}
