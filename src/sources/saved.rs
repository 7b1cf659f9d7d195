//! A file of definitions. Its tools can be previewed and generated, but not called.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use futures_util::future::BoxFuture;
use protoagent_generator::internal::{MAX_FILE_BYTES, read_file, read_stream};

use super::{ListedTools, Listing, Source};
use crate::{Error, lock};

/// A byte more than the reader takes, so that it sees when there is too much.
const STDIN_LIMIT: u64 = MAX_FILE_BYTES + 1;

pub(super) struct SavedDefinitions(Mutex<Arc<FileListing>>);

/// The file is read each time that the catalog is built, so no copy of it is kept.
struct FileListing(PathBuf);

impl SavedDefinitions {
    pub(super) fn new(path: &Path) -> Self {
        Self(Mutex::new(Arc::new(FileListing(path.to_owned()))))
    }
}

impl Source for SavedDefinitions {
    fn listing(&self) -> BoxFuture<'_, Result<Arc<dyn Listing>, Error>> {
        Box::pin(async { Ok(lock(&self.0).clone() as Arc<dyn Listing>) })
    }

    fn forget_files(&self) {
        let mut listing = lock(&self.0);
        *listing = Arc::new(FileListing(listing.0.clone()));
    }
}

impl Listing for FileListing {
    fn tools(&self) -> Result<ListedTools, Error> {
        let loaded = if self.0 == Path::new("-") {
            read_stream("<stdin>", standard_input())?
        } else {
            read_file(&self.0)?
        };
        Ok(ListedTools::from_loaded(loaded, None))
    }
}

/// Kept, since it can be read only once.
fn standard_input() -> &'static [u8] {
    static BYTES: OnceLock<Vec<u8>> = OnceLock::new();
    BYTES.get_or_init(|| {
        let mut bytes = Vec::new();
        // The reader refuses what is cut short.
        _ = std::io::stdin().take(STDIN_LIMIT).read_to_end(&mut bytes);
        bytes
    })
}
