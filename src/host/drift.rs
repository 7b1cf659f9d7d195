//! What `diff` needs of a host.

use protoagent_generator::internal::{Definition, Loaded, pinned_definitions};

use super::Host;
use crate::Error;
use crate::registry::{LoadPurpose, one_of};

impl Host {
    /// The tools that `pull` would save, with the faults of those that it can't. Then the tools
    /// that the selection leaves out.
    pub(crate) async fn live_definitions(&self) -> Result<(Loaded, Vec<Definition>), Error> {
        let toolbox = self.0.registry.toolbox(LoadPurpose::Compare).await?;
        let entries = toolbox.entries().iter();
        let (selected, others): (Vec<_>, Vec<_>) = entries.partition(|it| it.is_generated());
        let pulled = Loaded {
            definitions: pinned_definitions(&toolbox.views(), &one_of(&selected)),
            faults: toolbox.faults().cloned().collect(),
        };
        let unselected = others.iter().map(|entry| entry.definition().clone());
        Ok((pulled, unselected.collect()))
    }
}
