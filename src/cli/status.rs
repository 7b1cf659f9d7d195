//! The command's exit statuses.

#[derive(Clone, Copy)]
pub(super) enum Status {
    Success = 0,
    /// The script, the call or the check failed.
    Failure = 1,
    /// Wrong usage, or unusable input.
    Unusable = 2,
}

impl Status {
    pub(super) fn success_if(succeeded: bool) -> Self {
        if succeeded {
            Self::Success
        } else {
            Self::Failure
        }
    }
}
