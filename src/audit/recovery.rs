//! Writes the rows of calls whose host died before it could.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::file::AuditFile;
use super::pending::{EXTENSION, Header, Note, VERSION};
use crate::paths::pending_folder;

const SUMMARY: &str = "outcome unknown: its host ended before it could record the call";

#[derive(Default)]
pub(super) struct Recovered {
    pub(super) rows: usize,
    /// What kept other rows from being written. Their notes stay.
    pub(super) faults: Vec<String>,
}

/// Goes through the notes that no live run holds. It can be cut off and done again at any point.
pub(super) fn recover(audit_file: &Path) -> Recovered {
    let mut recovered = Recovered::default();
    let entries = pending_folder(audit_file).read_dir();
    for entry in entries.into_iter().flatten().flatten() {
        let path = entry.path();
        let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
        if !is_file || path.extension() != Some(EXTENSION.as_ref()) {
            continue;
        }
        match recover_run(&path, audit_file) {
            Ok(rows) => recovered.rows += rows,
            // Its run has just ended.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => recovered.faults.push(format!(
                "the calls noted in {} are missing from the audit file: {cause}",
                path.display()
            )),
        }
    }
    recovered
}

/// Returns how many rows it wrote.
fn recover_run(notes: &Path, audit_file: &Path) -> io::Result<usize> {
    let file = File::open(notes)?;
    if file.try_lock().is_err() {
        return Ok(0);
    }
    let mut lines = BufReader::new(&file).split(b'\n');
    let first_line = lines.next().transpose()?.unwrap_or_default();
    let mut audit_length = 0;
    // If the header was cut short, no call followed it.
    if let Ok(header) = serde_json::from_slice::<Header>(&first_line) {
        if header.version != VERSION {
            let version = header.version;
            let cause = format!("its version is {version}, and this release reads {VERSION}");
            return Err(io::Error::other(cause));
        }
        audit_length = header.audit_length;
    }
    let mut rows = open_calls(lines)?;
    if !rows.is_empty() {
        forget_recorded(&mut rows, audit_file, audit_length)?;
        append_as_unknown(&mut rows, audit_file)?;
    }
    std::fs::remove_file(notes)?;
    Ok(rows.len())
}

/// The rows of the calls that began, and aren't noted as recorded, by their numbers.
fn open_calls(
    lines: impl Iterator<Item = io::Result<Vec<u8>>>,
) -> io::Result<BTreeMap<u64, Value>> {
    let mut rows = BTreeMap::new();
    for line in lines {
        match serde_json::from_slice::<Note<Value>>(&line?) {
            Ok(Note::Began(row)) => {
                if let Some(number) = row["call_number"].as_u64() {
                    rows.insert(number, row);
                }
            }
            Ok(Note::Recorded(number)) => _ = rows.remove(&number),
            // Cut short, so its call never started, or its row is found in the audit file.
            Err(_) => {}
        }
    }
    Ok(rows)
}

/// A host may die between writing a row and noting that it has.
fn forget_recorded(
    rows: &mut BTreeMap<u64, Value>,
    audit_file: &Path,
    from: u64,
) -> io::Result<()> {
    #[derive(Deserialize)]
    struct Identity {
        run_id: String,
        call_number: u64,
    }

    // It may have been rotated away, or be one that can only be written.
    let Ok(mut file) = File::open(audit_file) else {
        return Ok(());
    };
    if from <= file.metadata()?.len() {
        file.seek(SeekFrom::Start(from))?;
    }
    for line in BufReader::new(file).split(b'\n') {
        if let Ok(found) = serde_json::from_slice::<Identity>(&line?)
            && let Some(row) = rows.get(&found.call_number)
            && row["run_id"] == found.run_id
        {
            rows.remove(&found.call_number);
        }
    }
    Ok(())
}

fn append_as_unknown(rows: &mut BTreeMap<u64, Value>, audit_file: &Path) -> io::Result<()> {
    let mut file = AuditFile::open(audit_file)?;
    for row in rows.values_mut() {
        row["result_summary"] = SUMMARY.into();
        row["outcome"] = "unknown".into();
        file.append(format!("{row}\n").as_bytes())?;
    }
    Ok(())
}
