//! `read_file` and `list_dir`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::limit::{MAX_RESULTS, collect_results};
use super::reader::Stoppable;
use super::workspace::Workspace;
use crate::resources::{NoRoom, Resources, block, buffer_for, is_abandoned};

/// The most that one read returns. It fits a frame however much of it JSON must escape.
const MAX_BYTES: u64 = 4 << 20;

/// Reads a UTF-8 text file in the workspace and returns its text, unadorned. Over 4 MiB needs a range.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ReadFile {
    /// Relative to the workspace.
    path: String,
    /// The first line to return, counting from 1.
    #[schemars(range(min = 1))]
    start_line: Option<usize>,
    /// The most lines to return.
    max_lines: Option<usize>,
}

pub(super) fn read_file(
    workspace: &Workspace,
    arguments: ReadFile,
    resources: &Resources,
) -> Result<String, String> {
    let path = &arguments.path;
    let unreadable = |cause| format!("can't read `{path}`: {cause}");
    let mut reader = BufReader::new(Stoppable(workspace.open_file(path)?));
    let lines_before = arguments.start_line.unwrap_or(1).saturating_sub(1);
    let start = skip_lines(&mut reader, lines_before).map_err(unreadable)?;
    let max_lines = arguments.max_lines.unwrap_or(usize::MAX);
    let mut capped = reader.by_ref().take(MAX_BYTES + 1);
    let length = skip_lines(&mut capped, max_lines).map_err(unreadable)?;
    if length > MAX_BYTES {
        return Err(format!(
            "`{path}` is over the 4 MiB cap of one read: \
             read it in parts with `start_line` and `max_lines`"
        ));
    }

    // It is measured first, so that its memory is counted before it is taken.
    let mut memory = resources.reservation();
    let counted = memory.try_resize(block(length as usize));
    let buffer = counted.and_then(|()| buffer_for(length as usize));
    let mut bytes = buffer.map_err(NoRoom::words_for_lost_result)?;
    let Stoppable(mut file) = reader.into_inner();
    file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
    let read = file.take(length).read_to_end(&mut bytes);
    read.map_err(unreadable)?;
    String::from_utf8(bytes).map_err(|error| format!("`{path}` is not UTF-8 text: {error}"))
}

/// Gives the number of bytes in them.
fn skip_lines(reader: &mut impl BufRead, count: usize) -> io::Result<u64> {
    let mut bytes = 0;
    for _ in 0..count {
        match reader.skip_until(b'\n')? {
            0 => break,
            line => bytes += line as u64,
        }
    }
    Ok(bytes)
}

/// Lists a folder in the workspace, sorted by name.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListDir {
    /// Relative to the workspace, which is the default.
    path: Option<String>,
    /// The most entries to return.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DirEntry {
    name: String,
    kind: EntryKind,
    /// In bytes; 0 for anything but a file.
    size: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum EntryKind {
    File,
    Dir,
    Link,
    Other,
}

pub(super) fn list_dir(
    workspace: &Workspace,
    arguments: ListDir,
    _: &Resources,
) -> Result<Vec<DirEntry>, String> {
    let path = arguments.path.as_deref().unwrap_or(".");
    let folder = workspace.resolve(path)?;
    let entries = folder
        .entries()
        .map_err(|cause| format!("can't list `{path}`: {cause}"))?;
    let hidden = workspace.hidden_folders();
    // Only the first by name are kept, with one more to show that there are too many.
    let mut first = BTreeMap::new();
    for entry in entries.take_while(|_| !is_abandoned()).flatten() {
        let name = entry.file_name();
        if !hidden.contains(&folder.real.join(&name)) {
            first.insert(name, entry);
        }
        if first.len() > MAX_RESULTS + 1 {
            first.pop_last();
        }
    }
    let advice = "use find_files with a pattern";
    collect_results(first.values().map(describe), arguments.limit, advice)
}

fn describe(entry: &cap_std::fs::DirEntry) -> DirEntry {
    let (kind, size) = match entry.metadata() {
        Ok(metadata) if metadata.is_file() => (EntryKind::File, metadata.len()),
        Ok(metadata) if metadata.is_dir() => (EntryKind::Dir, 0),
        Ok(metadata) if metadata.is_symlink() => (EntryKind::Link, 0),
        _ => (EntryKind::Other, 0),
    };
    DirEntry {
        name: entry.file_name().to_string_lossy().into_owned(),
        kind,
        size,
    }
}
