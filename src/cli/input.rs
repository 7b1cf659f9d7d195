//! Reads a file that the command line names.

use std::io::Read;
use std::path::Path;

use protoagent_generator::internal::decode_text;

use crate::Error;

/// What a report calls the file.
pub(super) fn label(path: &Path) -> &Path {
    if is_stdin(path) {
        Path::new("<stdin>")
    } else {
        path
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// The text of a file, or of standard input for `-`. `what` names it if it is over `limit` bytes.
pub(super) fn read(path: &Path, limit: usize, what: &str) -> Result<String, Error> {
    let unreadable = |cause| Error::io("can't read", label(path), &cause);
    let source: Box<dyn Read> = if is_stdin(path) {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(unreadable)?)
    };
    let mut bytes = Vec::new();
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(unreadable)?;
    let label = label(path).display().to_string();
    if bytes.len() > limit {
        let limit = limit >> 20;
        return Err(Error::new(format!(
            "{label} is over the limit of {limit} MiB for {what}"
        )));
    }
    Ok(decode_text(&label, &bytes)?)
}
