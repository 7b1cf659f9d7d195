//! What `diff` needs of a host.

use protoagent_generator::internal::{Definition, Loaded};

use super::Host;
use crate::Error;
use crate::registry::LoadPurpose;

impl Host {
    /// The tools that `pull` would save, with the faults of those that it can't. Then the tools
    /// that the selection leaves out.
    pub(crate) async fn live_definitions(&self) -> Result<(Loaded, Vec<Definition>), Error> {
        let toolbox = self.0.registry.toolbox(LoadPurpose::Generate).await?;
        let mut selected = Loaded::default();
        let mut unselected = Vec::new();
        for entry in toolbox.entries() {
            if entry.is_generated() {
                selected.definitions.push(entry.definition().clone());
            } else {
                unselected.push(entry.definition().clone());
            }
        }
        let faults = toolbox.skipped().iter().map(|it| it.fault.clone());
        selected.faults = faults.collect();
        Ok((selected, unselected))
    }
}
