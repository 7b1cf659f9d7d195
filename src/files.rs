//! Files that go into a run's scratch folder, and those that come out.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::Error;

/// The most that may go into one run, and the most that is kept of one.
pub(crate) const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// The most files of one run that are listed and kept.
pub(crate) const MAX_FILES: usize = 100;

/// A regular file that a run wrote in its scratch folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OutputFile {
    /// Its path from the scratch folder.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its media type, by its extension.
    pub mime_type: String,
    /// Its copy under `output_dir`, or `None` if it wasn't kept.
    #[serde(serialize_with = "serialize_path")]
    pub path: Option<PathBuf>,
}

/// A path's own `Serialize` fails on one that isn't UTF-8.
fn serialize_path<S: serde::Serializer>(
    path: &Option<PathBuf>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    path.as_deref()
        .map(Path::to_string_lossy)
        .serialize(serializer)
}

/// What a run left in its scratch folder.
#[derive(Default)]
pub(crate) struct WrittenFiles {
    pub(crate) files: Vec<OutputFile>,
    /// Sentences on what couldn't be listed or kept.
    pub(crate) losses: Vec<String>,
}

/// A file to put in the scratch folder before a script starts.
#[derive(Clone, Debug)]
pub(crate) struct InputFile {
    pub(crate) name: PathBuf,
    pub(crate) content: InputContent,
}

#[derive(Clone, Debug)]
pub(crate) enum InputContent {
    CopyOf(PathBuf),
    Bytes(Arc<[u8]>),
}

/// Fails unless the files can all be put in a scratch folder.
pub(crate) fn check_inputs(files: &[InputFile]) -> Result<(), Error> {
    let mut total = 0;
    for (index, file) in files.iter().enumerate() {
        total += file.size()?;
        let name = file.name.display();
        let mut parts = file.name.components();
        if file.name.file_name().is_none()
            || !parts.all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(
                Error::new(format!("`{name}` can't name a file in the scratch folder"))
                    .with_help("give a relative path without `.` or `..`"),
            );
        }
        if files[..index].iter().any(|other| other.name == file.name) {
            return Err(Error::new(format!("two files are called `{name}`")));
        }
        if total > MAX_TOTAL_BYTES {
            return Err(Error::new(format!(
                "with `{name}`, the files are over the limit of {} MiB for a run",
                MAX_TOTAL_BYTES >> 20
            ))
            .with_help("let scripts read it where it is, with `read` under `[script_grants]`"));
        }
    }
    Ok(())
}

impl InputFile {
    fn size(&self) -> Result<u64, Error> {
        let path = match &self.content {
            InputContent::Bytes(bytes) => return Ok(bytes.len() as u64),
            InputContent::CopyOf(path) => path,
        };
        let metadata = path.metadata();
        let metadata = metadata.map_err(|cause| Error::io("can't read", path, &cause))?;
        if !metadata.is_file() {
            let path = path.display();
            return Err(Error::new(format!("{path} is not a regular file")));
        }
        Ok(metadata.len())
    }
}

/// A size as people write it.
pub(crate) fn describe_size(bytes: u64) -> String {
    match bytes {
        1 => "1 byte".to_owned(),
        0..10_000 => format!("{bytes} bytes"),
        10_000..1_000_000 => format!("{} kB", bytes / 1000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
