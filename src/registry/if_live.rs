//! What the selection says of a saved definition, for a person who reads or checks with one.

use super::entry::{Refusal, ToolEntry};
use crate::Via;
use crate::selection::{Fence, Selection};

impl ToolEntry {
    /// Why a script couldn't call it, even with a tool behind its definition. It decides no call.
    ///
    /// Without `tools` or `allow`, every saved definition counts as selected.
    pub(crate) fn refusal_if_live(&self, selection: &Selection) -> Option<Refusal> {
        let refusal = self.refusal(Via::Ptc, &Fence::default())?;
        if refusal != Refusal::DefinitionOnly {
            return Some(refusal);
        }
        let tool = self.definition();
        if !selection.fence.admits(tool) {
            Some(Refusal::Fenced)
        } else if self.is_generated() || selection.has_by_default(tool) {
            None
        } else {
            Some(Refusal::NotAllowed)
        }
    }
}
