//! The list of the files that a run wrote, under the limits on it, wherever the run was.

use std::fmt;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use serde::Deserialize;

use crate::files::{MAX_FILES, MAX_TOTAL_BYTES, OutputFile, WrittenFiles};
use crate::text::{list_some, shorten};

/// The most entries that are looked at after a run, and how deep.
pub(super) const MAX_ENTRIES: usize = 10_000;
pub(super) const MAX_DEPTH: usize = 16;
const MAX_NAMES_SHOWN: usize = 5;
/// A far side can make up reasons.
const MAX_REASONS: usize = 16;

/// Why something in the scratch folder isn't listed or kept.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Omission {
    Unreadable(String),
    Unwritable(String),
    Cancelled,
    NotRegular,
    TooDeep,
    TooLarge,
    TooManyEntries,
    TooManyFiles,
    UnusableName,
}

/// Words that follow "since".
impl fmt::Display for Omission {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::Unreadable(cause) => format!("it can't be read ({})", shorten(cause, 1000)),
            Self::Unwritable(cause) => format!("it can't be written to `output_dir` ({cause})"),
            Self::Cancelled => "the run was cancelled".to_owned(),
            Self::NotRegular => "only regular files are kept".to_owned(),
            Self::TooDeep => format!("it is {MAX_DEPTH} folders deep"),
            Self::TooLarge => format!("{} MiB are kept of a run", MAX_TOTAL_BYTES >> 20),
            Self::TooManyEntries => format!("only {MAX_ENTRIES} entries are looked at"),
            Self::TooManyFiles => format!("a run's first {MAX_FILES} files are listed"),
            Self::UnusableName => "its name can't be a file's on the host".to_owned(),
        })
    }
}

#[derive(Default)]
pub(super) struct FileList {
    keep_in: Option<PathBuf>,
    files: Vec<OutputFile>,
    kept_bytes: u64,
    /// The names that were passed over, by the reason.
    passed_over: Vec<(String, Vec<String>)>,
}

impl FileList {
    pub(super) fn new(keep_in: Option<PathBuf>) -> Self {
        Self {
            keep_in,
            ..Self::default()
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.files.len() == MAX_FILES
    }

    /// The folder to copy a file into, if files are kept and there is room for this one.
    pub(super) fn folder_for(&mut self, name: &Path, size: u64) -> Option<PathBuf> {
        let folder = self.keep_in.clone()?;
        if self.kept_bytes.saturating_add(size) > MAX_TOTAL_BYTES {
            self.pass_over(name, &Omission::TooLarge);
            return None;
        }
        Some(folder)
    }

    /// Lists a file, with the outcome of copying it if that was tried.
    pub(super) fn add(&mut self, name: &Path, size: u64, copy: Option<Result<PathBuf, Omission>>) {
        let path = copy.and_then(|copy| copy.map_err(|why| self.pass_over(name, &why)).ok());
        if path.is_some() {
            self.kept_bytes += size;
        }
        let mime_type = mime_guess::from_path(name).first_or_octet_stream();
        self.files.push(OutputFile {
            name: name.to_string_lossy().replace(MAIN_SEPARATOR, "/"),
            size,
            mime_type: mime_type.to_string(),
            path,
        });
    }

    pub(super) fn pass_over(&mut self, name: &Path, why: &Omission) {
        // Without `output_dir` nothing is kept, so this is no news.
        if *why == Omission::NotRegular && self.keep_in.is_none() {
            return;
        }
        let name = format!("{:?}", shorten(&name.to_string_lossy(), 100));
        let reason = match self.passed_over.len() {
            ..MAX_REASONS => why.to_string(),
            _ => "there were other faults".to_owned(),
        };
        let mut groups = self.passed_over.iter_mut();
        match groups.find(|(known, _)| *known == reason) {
            Some((_, names)) => names.push(name),
            None => self.passed_over.push((reason, vec![name])),
        }
    }

    pub(super) fn finish(self) -> WrittenFiles {
        let sentence = |(reason, names): (String, Vec<String>)| {
            let names = list_some(&names, MAX_NAMES_SHOWN, "more");
            format!("Not kept, since {reason}: {names}.")
        };
        WrittenFiles {
            files: self.files,
            losses: self.passed_over.into_iter().map(sentence).collect(),
        }
    }
}

/// What is known of a run's files when its folder couldn't be looked through.
pub(super) fn unlisted(cause: impl fmt::Display) -> WrittenFiles {
    WrittenFiles {
        files: Vec::new(),
        losses: vec![format!("The script's files couldn't be listed: {cause}")],
    }
}
