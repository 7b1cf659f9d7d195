//! The host library's front door.

mod describe;
mod options;
mod shared;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::Arc;

use protoagent_generator::internal::{Catalog, Part};
use serde_json::Value;

pub(crate) use describe::prompt_detail;
pub use describe::{ToolDefinition, ToolInfo};
pub use options::RunOptions;
pub(crate) use shared::{Need, Shared};

use crate::dispatch::Dispatcher;
use crate::dispatch::validation::schema_faults;
use crate::{
    Call, Error, Outcome, Output, Settings, Sink, Tool, ToolError, ToolStats, Via, lock, run,
};

/// Holds tools and policy, and runs scripts against them. Clones share it, and any number of runs can overlap.
///
/// Its connections and processes belong to the Tokio runtime that first uses it.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Shared>);

impl Host {
    /// A host that has read its MCP configs. Servers start, and names in the settings are checked, on first use.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        Shared::new(settings).map(|shared| Self(Arc::new(shared)))
    }

    /// Adds a tool for later runs, in place of any built-in of its name. Runs get it if the settings select it.
    pub fn register(&self, tool: Tool) -> Result<(), Error> {
        let alone = Catalog::new(vec![tool.definition.clone()]).map_err(Error)?;
        let mut faults: Vec<_> = alone
            .faults()
            .iter()
            .map(|(_, fault)| fault.clone())
            .collect();
        faults.extend(alone.tools().iter().flat_map(|usable| {
            schema_faults(usable.definition(), Part::Input, usable.arguments_schema())
        }));
        if faults.is_empty() {
            self.0.sources.register(tool)
        } else {
            Err(Error(faults))
        }
    }

    /// Sets the hook that allows each valid call, direct or bridged, or refuses it with a reason.
    pub fn set_policy<F>(&self, hook: impl Fn(Call) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        *lock(&self.0.hook) = Some(Arc::new(move |call| Box::pin(hook(call))));
    }

    /// Adds a receiver of audit rows.
    pub fn add_sink(&self, sink: impl Sink) {
        lock(&self.0.sinks).push(Arc::new(sink));
    }

    /// Starts servers and an interpreter now, so that the first run is quick and bad settings show at once.
    pub async fn prepare(&self) -> Result<(), Error> {
        Box::pin(run::prepare(&self.0)).await
    }

    /// Runs a Python script. A script that fails is still an `Ok`: see [`Outcome::ok`].
    pub async fn run(&self, script: &str) -> Result<Outcome, Error> {
        self.run_with(script, &RunOptions::default()).await
    }

    /// [`Host::run`], with a session id, a fence or a way to cancel.
    pub async fn run_with(&self, script: &str, options: &RunOptions) -> Result<Outcome, Error> {
        Box::pin(run::script(&self.0, script, options)).await
    }

    /// Runs a program, given with its arguments, under the same token, selection and confinement as a script.
    pub async fn exec(
        &self,
        command: impl IntoIterator<Item = impl Into<OsString>>,
        options: &RunOptions,
    ) -> Result<Outcome, Error> {
        let words: Vec<OsString> = command.into_iter().map(Into::into).collect();
        Box::pin(run::program(&self.0, &words, options)).await
    }

    /// Calls a selected tool directly, under the same policy and audit as a script's call.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Value,
        options: &RunOptions,
    ) -> Result<Output, ToolError> {
        self.try_call(tool, arguments, options)
            .await
            .map_err(ToolError::tool)?
    }

    /// Tells a call that failed from one that couldn't be attempted.
    pub(crate) async fn try_call(
        &self,
        tool: &str,
        arguments: Value,
        options: &RunOptions,
    ) -> Result<Result<Output, ToolError>, Error> {
        let call = Box::pin(async {
            let toolbox = self.0.toolbox(Need::Run).await?;
            let outcome = Dispatcher::new(&self.0, &toolbox, options, Via::Direct)?
                .dispatch(tool.to_owned(), Ok(arguments))
                .await;
            self.0.save_shapes().await;
            Ok(outcome)
        });
        options
            .unless_cancelled(call)
            .await
            .unwrap_or_else(|| Ok(Err(ToolError::tool(format!("{tool}: cancelled")))))
    }

    /// Reads user tools and files of definitions again. Runs under way keep the versions that they started with.
    pub async fn reload(&self) -> Result<(), Error> {
        self.0.sources.forget_files().await;
        self.0.toolbox(Need::Run).await.map(drop)
    }

    /// Totals for each tool that has been called.
    pub fn stats(&self) -> BTreeMap<String, ToolStats> {
        lock(&self.0.stats).clone()
    }

    /// Warnings that no [`Outcome`] has carried yet, such as those of direct calls. They also go to `tracing`.
    pub fn take_warnings(&self) -> Vec<String> {
        self.0.take_warnings()
    }

    /// Lets servers shut down in order, and ends waiting interpreters. Dropping the last clone kills them instead.
    pub async fn close(&self) {
        let servers = futures_util::future::join_all(
            self.0.sources.servers.iter().map(|server| server.close()),
        );
        self.0.chores.close();
        tokio::join!(
            servers,
            self.0.spares.close(),
            self.0.save_shapes(),
            self.0.chores.wait()
        );
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Host")
            .field("settings", &self.0.settings)
            .finish_non_exhaustive()
    }
}
