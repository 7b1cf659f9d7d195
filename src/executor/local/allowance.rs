//! How much space a session's next run may take.
//!
//! A run that is killed for its files leaves them over the limit, and the next must live long enough
//! to delete some. But any run can write a little before it is seen, so what is allowed must not
//! follow what is there, or it would grow with each run.

/// Room for the next scripts themselves, which are files too.
const MARGIN_BYTES: u64 = 1 << 20;

pub(super) struct ScratchAllowance {
    limit_bytes: u64,
    /// While the files are over the limit, a little more than they took when they went over.
    raised_to: Option<u64>,
}

/// What the files that a run has left call for.
#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Allowed,
    WentOver,
    /// They were over already, and have grown.
    MustBeRemoved,
}

impl ScratchAllowance {
    pub(super) fn new(limit_bytes: u64) -> Self {
        Self {
            limit_bytes,
            raised_to: None,
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.raised_to.unwrap_or(self.limit_bytes)
    }

    pub(super) fn judge(&mut self, left_bytes: u64) -> Verdict {
        if left_bytes <= self.limit_bytes {
            self.raised_to = None;
        }
        if left_bytes <= self.bytes() {
            return Verdict::Allowed;
        }
        if self.raised_to.take().is_some() {
            return Verdict::MustBeRemoved;
        }
        self.raised_to = Some(left_bytes.saturating_add(MARGIN_BYTES));
        Verdict::WentOver
    }
}
