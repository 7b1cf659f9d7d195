//! Why tools are being gathered.

/// What a toolbox is wanted for, which decides the servers to start and the faults that are fatal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadPurpose {
    /// The selected servers, all of which must work.
    Call,
    /// Every server unless some are selected, all of which must work.
    Generate,
    /// The same, to see what has changed. So the settings may name a tool that is gone or broken.
    Compare,
    /// Every server, with faults left for the caller to show.
    Inspect,
}
