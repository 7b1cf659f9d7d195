//! Standard error, which clients keep as the server's log.

use std::io::Write;

pub(super) fn log(warnings: &[impl AsRef<str>]) {
    for warning in warnings {
        _ = writeln!(std::io::stderr(), "warning: {}", warning.as_ref());
    }
}
