//! Runs scripts wherever a launcher starts Python, over nothing but its standard streams.
//!
//! That Python becomes the relay, which starts the guest there. Both are untrusted: nothing that
//! they send can make the host hold or wait without bound, or write outside `output_dir`.

mod files;
mod frames;
mod greeting;
mod guest;
mod job;
mod link;
mod outbox;
mod printed;
mod process;
mod program;
mod starter;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use self::guest::LaunchedGuest;
use self::starter::Starter;
use super::prestart::PrestartPool;
use super::{Executor, Guest, Job};
use crate::interpreter::PythonSummary;
use crate::registry::Stub;
use crate::secrets::Secrets;
use crate::selection::Fence;
use crate::{Confinement, Error, Launcher, Settings};

pub(super) struct LauncherExecutor {
    starter: Starter,
    pool: PrestartPool<LaunchedGuest>,
    /// A description is asked for often, so a launcher that fails is started for one only once.
    first_look: OnceCell<Result<PythonSummary, Error>>,
    closing: CancellationToken,
}

impl LauncherExecutor {
    pub(super) fn new(launcher: Launcher, settings: Arc<Settings>, secrets: Secrets) -> Self {
        Self {
            pool: PrestartPool::new(settings.prestart()),
            starter: Starter::new(launcher, settings, secrets),
            first_look: OnceCell::new(),
            closing: CancellationToken::new(),
        }
    }

    /// The Python that the launcher last started. If it has started none, it does so now.
    async fn look(&self) -> Result<PythonSummary, Error> {
        match self.starter.latest_python() {
            Some(python) => Ok(python),
            None => Ok(self.starter.open_link().await?.1),
        }
    }

    async fn refill(&self, stub: Arc<Stub>) -> Result<(), Error> {
        let start = || async {
            let mut guest = LaunchedGuest::start(&self.starter).await?;
            guest.load(Arc::clone(&stub)).await?;
            Ok(guest)
        };
        let refilling = self
            .pool
            .refill(&stub.fence, LaunchedGuest::is_usable, start);
        refilling.await?;
        // Even if none is wanted, a launcher that doesn't work is found out.
        self.look().await.map(drop)
    }
}

impl Executor for LauncherExecutor {
    fn confinement(&self) -> BoxFuture<'_, Result<Confinement, Error>> {
        Box::pin(async { Confinement::with_launcher(self.starter.settings.sandbox()) })
    }

    fn python(&self) -> BoxFuture<'_, Result<PythonSummary, Error>> {
        Box::pin(async {
            match self.starter.latest_python() {
                Some(python) => Ok(python),
                None => self.first_look.get_or_init(|| self.look()).await.clone(),
            }
        })
    }

    fn python_at_once(&self) -> BoxFuture<'_, Option<PythonSummary>> {
        Box::pin(async { self.starter.latest_python() })
    }

    fn start_guest<'a>(&'a self, fence: &'a Fence) -> BoxFuture<'a, Result<Box<dyn Guest>, Error>> {
        Box::pin(async move {
            if let Some(mut spare) = self.pool.take(fence, LaunchedGuest::is_usable)
                && spare.proves_usable().await
            {
                return Ok(Box::new(spare) as Box<dyn Guest>);
            }
            Ok(Box::new(LaunchedGuest::start(&self.starter).await?))
        })
    }

    fn start_program<'a>(
        &'a self,
        command: &'a [OsString],
    ) -> BoxFuture<'a, Result<Box<dyn Job>, Error>> {
        Box::pin(async move {
            let job = program::start(&self.starter, command).await?;
            Ok(Box::new(job) as Box<dyn Job>)
        })
    }

    fn prestart(&self, stub: Arc<Stub>) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            let refilling = self.closing.run_until_cancelled(self.refill(stub));
            refilling.await.unwrap_or(Ok(()))
        })
    }

    /// The far side's files are its own affair.
    fn cache_bytecode(&self, _sources: Vec<PathBuf>) {}

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.closing.cancel();
            drop(self.pool.close().await);
            self.starter.finish_cleanup().await;
        })
    }
}
