//! Why tools are being gathered.

/// What a toolbox is wanted for, which decides the servers to start and the faults that are fatal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadPurpose {
    /// The selected servers, all of which must work.
    Call,
    /// Every server unless some are selected, all of which must work.
    Generate,
    /// Every server, with faults left for the caller to show.
    Inspect,
}
