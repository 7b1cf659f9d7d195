//! Platforms with no confinement, where there is nothing to probe.

use std::sync::Arc;

use crate::interpreter::Interpreters;
use crate::sandbox::Findings;

pub(crate) struct Prober;

impl Prober {
    pub(crate) fn new(_interpreters: Arc<Interpreters>) -> Self {
        Self
    }

    pub(super) async fn findings(&self) -> Findings {
        Findings::of_missing_features()
    }

    #[cfg(feature = "cli")]
    pub(crate) async fn fresh_findings(&self) -> Findings {
        self.findings().await
    }
}
