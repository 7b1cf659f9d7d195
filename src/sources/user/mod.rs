//! User tools: validated once, frozen, and run from what was validated.

mod execute;
mod validate;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use protoagent_generator::internal::{Definition, Diagnostic, FrozenFile, find_user_tools};

use crate::Error;
use crate::python::{Cache, Pythons};

/// A folder as it was when it was validated.
struct Frozen {
    path: PathBuf,
    files: BTreeMap<PathBuf, FrozenFile>,
    hash: String,
}

pub(crate) struct UserTool {
    pub(crate) definition: Definition,
    pub(crate) timeout: Duration,
    function: String,
    folder: Arc<Frozen>,
}

#[derive(Default)]
pub(crate) struct UserTools {
    pub(crate) tools: Vec<Arc<UserTool>>,
    /// By the name of the tool that each makes invalid.
    pub(crate) faults: Vec<(String, Diagnostic)>,
}

impl UserTool {
    pub(crate) fn hash(&self) -> &str {
        &self.folder.hash
    }
}

pub(crate) async fn load(folders: &[PathBuf], pythons: &Pythons) -> Result<UserTools, Error> {
    let mut found = UserTools::default();
    for folder in folders {
        let within = find_user_tools(folder)?;
        found.faults.extend(within.faults);
        for folder in within.folders {
            let parts = folder.files.iter().flat_map(|(path, file)| {
                [
                    path.as_os_str().as_encoded_bytes(),
                    if file.executable { b"x" } else { b"-" },
                    &file.bytes,
                ]
            });
            let hash = Cache::key(&parts.collect::<Vec<_>>());
            let frozen = Arc::new(Frozen {
                path: folder.path,
                files: folder.files,
                hash,
            });
            found.tools.extend(folder.tools.into_iter().map(|tool| {
                let timeout = Duration::from_secs(tool.timeout_seconds);
                Arc::new(UserTool {
                    definition: tool.definition,
                    timeout,
                    function: tool.function,
                    folder: Arc::clone(&frozen),
                })
            }));
        }
    }
    found
        .faults
        .extend(validate::faults(&found.tools, pythons).await?);
    found.tools.retain(|tool| {
        found
            .faults
            .iter()
            .all(|(name, _)| *name != tool.definition.name)
    });
    Ok(found)
}
