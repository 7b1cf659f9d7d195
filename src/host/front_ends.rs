//! The methods that the command and `serve` need, and that aren't part of the public API.

use std::sync::Arc;
use std::time::Duration;

use protoagent_generator::internal::Diagnostic;
use serde_json::Value;

use super::Host;
use crate::blocking::off_thread;
use crate::describe::{self, GeneratedText, Lookup, ModelTools, ScriptContext, Surface, Survey};
use crate::dispatch::adapted_names::find_tool;
use crate::registry::{LoadPurpose, Toolbox};
use crate::run::Holder;
use crate::selection::{Fence, Selection};
use crate::typecheck::{SavedScript, ScriptsReport};
use crate::watch::Version;
use crate::{Error, RunOptions, Settings, Via};

impl Host {
    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// Starts every server, and reports on every tool.
    pub(crate) async fn survey(&self) -> Result<Survey, Error> {
        self.0
            .registry
            .toolbox(LoadPurpose::Inspect)
            .await
            .map(Survey)
    }

    /// What is wrong with the settings, that would otherwise show only when something is run.
    pub(crate) async fn setting_faults(&self) -> Vec<Diagnostic> {
        describe::setting_faults(&self.0.settings, &self.0.interpreters).await
    }

    pub(crate) async fn generated_text(&self) -> Result<GeneratedText, Error> {
        let toolbox = self.0.registry.toolbox(LoadPurpose::Generate).await?;
        Ok(GeneratedText::new(toolbox, self.0.settings.clone()))
    }

    /// Why tools are missing from those that [`Host::check_scripts`] checks against.
    pub(crate) async fn skipped_tools(&self) -> Result<Vec<Diagnostic>, Error> {
        let toolbox = self.0.registry.toolbox(LoadPurpose::Compare).await?;
        Ok(toolbox.faults().cloned().collect())
    }

    /// Checks scripts against the tools that generated text covers, and runs nothing.
    pub(crate) async fn check_scripts(
        &self,
        scripts: &[SavedScript],
    ) -> Result<ScriptsReport, Error> {
        let toolbox = self.0.registry.toolbox(LoadPurpose::Compare).await?;
        let selection = Selection::new(&self.0.settings);
        let checker = &self.0.runner.type_checker;
        let checking = checker.check_saved(scripts, &toolbox, &selection, self.every_tool());
        checking.await
    }

    /// The tools for a person to look up. If `needs_widening`, every server is started.
    pub(crate) async fn lookup(
        &self,
        needs_widening: impl FnOnce(&Lookup) -> bool,
    ) -> Result<Lookup, Error> {
        let selection = Selection::new(&self.0.settings);
        let mut lookup = Lookup::new(self.callable_tools().await?, selection);
        if needs_widening(&lookup)
            && let Some(every_tool) = self.every_tool().await
        {
            lookup.widen(every_tool);
        }
        Ok(lookup)
    }

    /// The tools of every source. They only explain why one isn't selected, so a failure is a warning.
    async fn every_tool(&self) -> Option<Arc<Toolbox>> {
        let loaded = self.0.registry.toolbox(LoadPurpose::Inspect).await;
        let warn = |error| {
            let warning = format!("the tools that aren't selected can't be listed: {error}");
            self.0.warnings.add(warning);
        };
        loaded.map_err(warn).ok()
    }

    /// The normal form of the arguments of a tool that a direct call could reach.
    pub(crate) async fn callable_schema(&self, name: &str) -> Result<Option<Value>, Error> {
        let toolbox = self.callable_tools().await?;
        let entry = find_tool(&toolbox, name);
        let entry = entry.filter(|entry| entry.refusal(Via::Direct, &Fence::default()).is_none());
        Ok(entry.map(|entry| entry.tool().arguments_schema().clone()))
    }

    /// Starts the selected servers. From then on, one that has given no list costs only its own
    /// tools, and is tried until it gives one.
    pub(crate) fn start_servers_in_background(&self) {
        self.0.registry.start_servers_in_background();
    }

    /// Waits for all such servers, no longer than `patience`.
    pub(crate) async fn await_starting_servers(&self, patience: Duration) {
        _ = tokio::time::timeout(patience, self.0.registry.hurry(|_| true)).await;
    }

    /// What a model is offered now, unless the tools are still those of `known`.
    pub(crate) async fn model_tools_since(
        &self,
        known: &Version,
    ) -> Result<Option<(ModelTools, Version)>, Error> {
        let options = RunOptions::default();
        let toolbox = self.callable_tools().await?;
        let version = Version::of(&toolbox);
        if version.is_same_as(known) {
            return Ok(None);
        }
        let python = self.0.executor.python_at_once().await;
        let is_isolated = self.isolates_scripts().await;
        let (settings, warnings) = (self.0.settings.clone(), self.0.warnings.clone());
        off_thread(move || {
            let context = ScriptContext {
                toolbox,
                settings: &settings,
                options: &options,
                python,
                is_isolated,
            };
            Some((
                ModelTools::new(&context, Surface::Whole, &warnings),
                version,
            ))
        })
        .await
    }

    /// Ends the sessions, and drops the kept output, of the runs with this `session_id`.
    pub(crate) async fn forget_caller(&self, session_id: &Arc<str>) {
        let holder = Holder::Model(Some(Arc::clone(session_id)));
        self.0.sessions.close_all_of(&holder).await;
        self.0.runner.kept_outputs.drop_all_of(session_id);
    }

    /// Has user tools and files of definitions read again when they are next needed.
    pub(crate) fn forget_files(&self) {
        self.0.registry.forget_files();
    }

    /// Completes when a server has said that its tools changed.
    pub(crate) async fn announced_change(&self) {
        self.0.registry.announced_change().await;
    }
}
