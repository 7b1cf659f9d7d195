//! The space that a run has left in its folders.

use std::path::{Path, PathBuf};

use crate::blocking::off_thread;
use crate::sandbox::{self, Excess};
use crate::{Sandbox, Settings};

/// The bytes that count against `max_scratch`. A run may have written them since it was last looked at.
///
/// The first of the folders is the scratch folder.
pub(crate) async fn space_left_in(folders: Vec<PathBuf>, settings: &Settings) -> u64 {
    // Most runs write nothing, and needn't pay for a thread.
    let wrote_nothing = folders.first().is_some_and(|scratch| is_empty(scratch));
    if wrote_nothing || settings.sandbox() == Sandbox::Off {
        return 0;
    }
    let counting = off_thread(move || sandbox::space_taken(&folders));
    counting.await.unwrap_or_default()
}

/// Fails if a run has left more than it may.
pub(crate) async fn check_space(folders: Vec<PathBuf>, settings: &Settings) -> Result<(), Excess> {
    let limit_bytes = settings.run_limits().scratch_bytes;
    if space_left_in(folders, settings).await > limit_bytes {
        return Err(Excess::Scratch { limit_bytes });
    }
    Ok(())
}

pub(crate) fn is_empty(folder: &Path) -> bool {
    let entries = folder.read_dir();
    entries.is_ok_and(|mut entries| entries.next().is_none())
}
