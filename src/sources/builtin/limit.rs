//! The bound on a list that a built-in tool returns.

pub(super) const MAX_RESULTS: usize = 10_000;

/// The first `limit` results. Too many are an error with `advice`, and never a list cut short
/// unasked, since a script would take the part for the whole.
pub(super) fn collect_results<T>(
    results: impl Iterator<Item = T>,
    limit: Option<usize>,
    advice: &str,
) -> Result<Vec<T>, String> {
    let most = limit.unwrap_or(usize::MAX).min(MAX_RESULTS + 1);
    let results: Vec<T> = results.take(most).collect();
    if results.len() > MAX_RESULTS {
        return Err(format!(
            "there are over {MAX_RESULTS} results: {advice}, or pass `limit` for the first ones"
        ));
    }
    Ok(results)
}
