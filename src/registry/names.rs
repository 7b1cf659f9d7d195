//! The names file of a host's settings.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use protoagent_generator::internal::NamesFile;

use crate::{Error, Settings};

/// Read when it is first needed and then kept, so that a change of the tools brings in no edit.
pub(super) struct LazyNames {
    path: Option<PathBuf>,
    may_be_missing: bool,
    read: OnceLock<Arc<NamesFile>>,
}

impl LazyNames {
    pub(super) fn new(settings: &Settings) -> Arc<Self> {
        Arc::new(Self {
            path: settings.names.clone(),
            may_be_missing: settings.writes_names,
            read: OnceLock::new(),
        })
    }

    pub(super) fn get(&self) -> Result<Arc<NamesFile>, Error> {
        if let Some(file) = self.read.get() {
            return Ok(Arc::clone(file));
        }
        let has_text = |path: &Path| path.metadata().is_ok_and(|file| file.len() > 0);
        let file = match &self.path {
            Some(path) if has_text(path) || !self.may_be_missing => {
                NamesFile::read(path).map_err(Error::from_faults)?
            }
            _ => NamesFile::default(),
        };
        Ok(Arc::clone(self.read.get_or_init(|| Arc::new(file))))
    }
}
