//! Standard error, which clients keep as the server's log.

pub(super) fn log(warnings: &[impl AsRef<str>]) {
    for warning in warnings {
        crate::stderr::log(format!("warning: {}\n", warning.as_ref()));
    }
}
