//! How many runs the current task works for, one inside another.
//!
//! A tool may start a run of its own, as for a subagent. That run mustn't wait for a turn which the
//! outer run holds until it ends.

tokio::task_local! {
    static DEPTH: usize;
}

/// 0 for a task that no run is waiting for.
pub(crate) fn depth() -> usize {
    DEPTH.try_with(|depth| *depth).unwrap_or(0)
}

/// Marks work that the current run waits for.
pub(crate) fn inside_run<F: Future>(work: F) -> impl Future<Output = F::Output> {
    at_depth(depth() + 1, work)
}

pub(crate) fn at_depth<F: Future>(depth: usize, work: F) -> impl Future<Output = F::Output> {
    DEPTH.scope(depth, work)
}
