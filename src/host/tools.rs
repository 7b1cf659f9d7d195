//! The methods that tell of a host's tools, and that answer a model's calls of them.

use std::sync::Arc;

use serde_json::Value;

use super::Host;
use crate::blocking::off_thread;
use crate::describe::{ModelTools, ScriptContext, Surface};
use crate::error::OfKind;
use crate::handle::ModelHandler;
use crate::registry::{LoadPurpose, Toolbox};
use crate::{Error, HostErrorKind, Reply, RunOptions, ToolDefinition, ToolInfo, describe};

impl Host {
    /// The tools of every source that the selection needs, sorted by name.
    pub async fn tools(&self) -> Result<Vec<ToolInfo>, Error> {
        let toolbox = self.callable_tools().await?;
        Ok(toolbox.entries().iter().map(ToolInfo::new).collect())
    }

    /// A selected tool's definition, for a model to call it directly.
    pub async fn definition(&self, name: &str) -> Result<ToolDefinition, Error> {
        ToolDefinition::find(&*self.callable_tools().await?, name).of_kind(HostErrorKind::Input)
    }

    /// The `protoagent_tools.py` that a run with these options would get.
    pub async fn stub(&self, options: &RunOptions) -> Result<String, Error> {
        let toolbox = self.callable_tools().await?;
        Ok(toolbox.stub(&options.fence).await?.source.clone())
    }

    /// Text that tells a model the functions of that stub, at the settings' `detail` and within
    /// their `budget`.
    pub async fn prompt(&self, options: &RunOptions) -> Result<String, Error> {
        let toolbox = self.callable_tools().await?;
        let tools = toolbox.bridged(&options.fence);
        Ok(describe::prompt(&toolbox, &tools, &self.0.settings))
    }

    /// The `execute_code(code)` tool to offer a model.
    ///
    /// Answer it with [`Host::run_with`] and [`Outcome::for_model`](crate::Outcome::for_model).
    pub async fn execute_code_definition(
        &self,
        options: &RunOptions,
    ) -> Result<ToolDefinition, Error> {
        self.execute_code_for(Surface::Text, options).await
    }

    pub(crate) async fn execute_code_for(
        &self,
        surface: Surface,
        options: &RunOptions,
    ) -> Result<ToolDefinition, Error> {
        let context = self.script_context(options).await?;
        Ok(describe::execute_code_tool(&context, surface).definition)
    }

    /// All that `serve` offers a model: `execute_code` with sessions, two tools to look functions
    /// up, and the selected user tools. Answer them with [`Host::handle`], under the same options.
    pub async fn model_tools(&self, options: &RunOptions) -> Result<Vec<ToolDefinition>, Error> {
        self.model_tools_for(Surface::Whole, options).await
    }

    pub(crate) async fn model_tools_for(
        &self,
        surface: Surface,
        options: &RunOptions,
    ) -> Result<Vec<ToolDefinition>, Error> {
        let context = self.script_context(options).await?;
        Ok(ModelTools::new(&context, surface, &self.0.warnings).definitions)
    }

    /// Answers a model's call of one of [`Host::model_tools`]. Any failure is a reply for it to read.
    pub async fn handle(&self, name: &str, arguments: Value, options: &RunOptions) -> Reply {
        let handled = self.handle_offered(name, arguments, options).await;
        handled.unwrap_or_else(Reply::failure)
    }

    /// The same, with an error for a tool that isn't offered.
    pub(crate) async fn handle_offered(
        &self,
        name: &str,
        arguments: Value,
        options: &RunOptions,
    ) -> Result<Reply, String> {
        let handler = ModelHandler {
            runner: &self.0.runner,
            sessions: &self.0.sessions,
            options,
        };
        Box::pin(handler.handle(name, arguments)).await
    }

    /// The signature and summary of the functions that best match `query`, among those that the
    /// run could call.
    pub async fn search(
        &self,
        query: &str,
        limit: usize,
        options: &RunOptions,
    ) -> Result<String, Error> {
        let toolbox = self.callable_tools().await?;
        let (fence, query) = (options.fence.clone(), query.to_owned());
        // The first search builds the index.
        off_thread(move || describe::search_functions(&toolbox, &fence, &query, limit)).await
    }

    /// The full description of each function named, if the run could call it.
    pub async fn describe(
        &self,
        names: &[impl AsRef<str> + Sync],
        options: &RunOptions,
    ) -> Result<String, Error> {
        let toolbox = self.callable_tools().await?;
        let names = names.iter().map(AsRef::as_ref);
        Ok(describe::describe_functions(
            &toolbox,
            &options.fence,
            names,
        ))
    }

    async fn script_context<'a>(
        &'a self,
        options: &'a RunOptions,
    ) -> Result<ScriptContext<'a>, Error> {
        let toolbox = self.callable_tools().await?;
        Ok(ScriptContext {
            toolbox,
            settings: &self.0.settings,
            options,
            python: self.0.executor.python().await.ok(),
            is_isolated: self.isolates_scripts().await,
        })
    }

    pub(super) async fn isolates_scripts(&self) -> bool {
        let confinement = self.0.executor.confinement().await;
        confinement.is_ok_and(|held| held.isolates())
    }

    pub(super) async fn callable_tools(&self) -> Result<Arc<Toolbox>, Error> {
        self.0.registry.toolbox(LoadPurpose::Call).await
    }
}
