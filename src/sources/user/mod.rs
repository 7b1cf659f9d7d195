//! User tools: validated once, frozen, and run from what was validated.

mod execute;
mod output;
mod tool;
mod validate;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use protoagent_generator::internal::find_user_tools;
use tokio::sync::OnceCell;

use self::execute::{UserToolBackend, UserToolRunner};
use self::tool::FrozenTool;
use super::{IfNameIsTaken, ListedTool, ListedTools, Listing, SkippedTool, Source};
use crate::blocking::off_thread;
use crate::interpreter::Interpreters;
use crate::warnings::Warnings;
use crate::{Error, Settings, lock};

/// The folders of the `tools_dir` setting.
pub(super) struct UserToolFolders {
    folders: Vec<PathBuf>,
    interpreters: Arc<Interpreters>,
    runner: Arc<UserToolRunner>,
    /// Replaced by an empty one when the files are to be read again.
    latest: Mutex<Arc<OnceCell<Arc<UserListing>>>>,
}

struct UserListing {
    tools: Vec<Arc<FrozenTool>>,
    skipped: Vec<SkippedTool>,
    runner: Arc<UserToolRunner>,
}

impl UserToolFolders {
    pub(super) fn new(
        settings: &Arc<Settings>,
        interpreters: &Arc<Interpreters>,
        warnings: &Warnings,
    ) -> Self {
        let runner = UserToolRunner::new(settings.clone(), interpreters.clone(), warnings.clone());
        Self {
            folders: settings.tools_dir.clone(),
            interpreters: Arc::clone(interpreters),
            runner: Arc::new(runner),
            latest: Mutex::default(),
        }
    }

    async fn load(&self) -> Result<Arc<UserListing>, Error> {
        let folders = self.folders.clone();
        let (mut tools, mut skipped) = off_thread(move || freeze(&folders)).await??;
        skipped.extend(validate::source_faults(&tools, &self.interpreters).await?);
        tools.retain(|tool| {
            let name = Some(&tool.definition.name);
            skipped.iter().all(|skipped| skipped.name.as_ref() != name)
        });
        let runner = Arc::clone(&self.runner);
        Ok(Arc::new(UserListing {
            tools,
            skipped,
            runner,
        }))
    }
}

/// Reads every tool into memory, with the faults that can be found without a Python.
fn freeze(folders: &[PathBuf]) -> Result<(Vec<Arc<FrozenTool>>, Vec<SkippedTool>), Error> {
    let mut tools = Vec::new();
    let mut skipped = Vec::new();
    for folder in folders {
        let found = find_user_tools(folder)?;
        skipped.extend(found.faults.into_iter().map(SkippedTool::from));
        tools.extend(found.folders.into_iter().flat_map(FrozenTool::all_in));
    }
    skipped.extend(validate::definition_faults(&tools));
    Ok((tools, skipped))
}

impl Source for UserToolFolders {
    fn listing(&self) -> BoxFuture<'_, Result<Arc<dyn Listing>, Error>> {
        let latest = Arc::clone(&lock(&self.latest));
        Box::pin(async move {
            let listing = latest.get_or_try_init(|| self.load()).await?;
            Ok(listing.clone() as Arc<dyn Listing>)
        })
    }

    fn forget_files(&self) {
        *lock(&self.latest) = Arc::default();
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.runner.finish_background_work())
    }
}

impl Listing for UserListing {
    fn tools(&self) -> Result<ListedTools, Error> {
        let listed = |tool: &Arc<FrozenTool>| ListedTool {
            definition: tool.definition.clone(),
            backend: Some(Arc::new(UserToolBackend {
                tool: Arc::clone(tool),
                runner: Arc::clone(&self.runner),
            })),
        };
        Ok(ListedTools {
            tools: self.tools.iter().map(listed).collect(),
            skipped: self.skipped.clone(),
            if_name_is_taken: IfNameIsTaken::Skip,
            ..ListedTools::default()
        })
    }
}
