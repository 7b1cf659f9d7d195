//! Any program, run on the far side under the same token as a script.

use std::ffi::OsString;

use futures_util::future::BoxFuture;
use protoagent_runtime::TOKEN_VARIABLE;

use super::frames::Request;
use super::job::{self, RelayedBridge};
use super::link::Link;
use super::starter::{Starter, as_text};
use crate::error::OfKind;
use crate::executor::{Ending, Job, JobHandler};
use crate::{Error, HostErrorKind};

pub(super) struct ProgramJob {
    link: Link,
    bridge: RelayedBridge,
}

pub(super) async fn start(starter: &Starter, words: &[OsString]) -> Result<ProgramJob, Error> {
    let words = words.iter().map(|word| as_text(word, "a program's word"));
    let command = words.collect::<Result<Vec<_>, _>>()?;
    let Some(name) = command.first().map(|name| format!("`{name}`")) else {
        return Err(Error::new("no program was named").with_kind(HostErrorKind::Input));
    };
    let bridge = RelayedBridge::new()?;
    let mut given = starter.given()?;
    let token = bridge.bridge.token().to_owned();
    given.variables.insert(TOKEN_VARIABLE.to_owned(), token);

    let (mut link, _) = starter.open_link().await?;
    let request = Request::StartProgram {
        command: &command,
        given: &given,
    };
    let starting = starter.start_process(&mut link, &request, &name);
    starting.await.of_kind(HostErrorKind::Input)?;
    link.request(&Request::BeginJob);
    Ok(ProgramJob { link, bridge })
}

impl Job for ProgramJob {
    fn token(&self) -> &str {
        self.bridge.bridge.token()
    }

    fn finish<'a>(self: Box<Self>, handler: &'a dyn JobHandler) -> BoxFuture<'a, Ending>
    where
        Self: 'a,
    {
        let Self { mut link, bridge } = *self;
        Box::pin(async move { job::serve(&mut link, bridge, handler, false).await.0 })
    }
}
