//! Checks that every name in the settings means something, since a typo in a policy fails silently.

use std::collections::HashSet;

use protoagent_generator::internal::{DEFAULT_SET, NEVER_BRIDGED};

use super::{Refusal, Toolbox};
use crate::selection::{Fence, Selection, Selector};
use crate::sources::{BUILT_IN, Backend, Sources, State};
use crate::{Error, Settings, Via};

pub(crate) struct Vetter<'a> {
    pub(crate) toolbox: &'a Toolbox,
    pub(crate) sources: &'a Sources,
    pub(crate) state: &'a State,
    /// Selectors that once meant something. A server that drops a tool later shouldn't stop every run.
    pub(crate) resolved: &'a mut HashSet<Selector>,
    /// Whether a selected tool that is invalid stops the work, or is only reported.
    pub(crate) is_strict: bool,
    pub(crate) will_call: bool,
}

impl Vetter<'_> {
    /// Warnings, or every usage error.
    pub(crate) fn vet(
        self,
        selection: &Selection,
        settings: &Settings,
    ) -> Result<Vec<String>, Error> {
        let (mut warnings, mut errors) = (Vec::new(), Vec::new());
        for selector in &selection.allow {
            let is_invalid = |name: &String| selector.tool_name() == Some(name);
            let faults: Vec<_> = self
                .toolbox
                .faults
                .iter()
                .filter(|(name, _)| is_invalid(name))
                .collect();
            let is_replaced =
                matches!(selector, Selector::Name(name) if self.toolbox.get(name).is_some());
            if !faults.is_empty() && !is_replaced {
                errors.extend(
                    faults
                        .into_iter()
                        .filter(|_| self.is_strict)
                        .map(|(_, fault)| fault.clone()),
                );
            } else if let Some(refusal) = self.unbridgeable(selector) {
                warnings.push(format!("`{selector}` is {}", refusal.reason()));
            } else if self.resolve(selector) {
                self.resolved.insert(selector.clone());
            } else if self.resolved.contains(selector) {
                warnings.push(format!("`{selector}` is allowed, but no longer exists"));
            } else {
                errors.extend(self.unknown(selector, "allow").0);
            }
        }
        for (list, selectors) in [
            ("deny", &selection.deny[..]),
            ("fence", selection.fence.selectors()),
        ] {
            for selector in selectors {
                if self.is_known(selector) {
                    self.resolved.insert(selector.clone());
                } else if !self.resolved.contains(selector) {
                    errors.extend(self.unknown(selector, list).0);
                }
            }
        }
        let limited = settings
            .rate_limits
            .keys()
            .map(|name| ("rate_limits", name.strip_prefix("ptc:").unwrap_or(name)));
        for (table, name) in
            limited.filter(|(_, name)| !self.is_known(&Selector::Name((*name).to_owned())))
        {
            warnings.push(format!("[{table}] names `{name}`, which is not a tool"));
        }
        for name in settings
            .grants
            .keys()
            .filter(|_| !settings.tools_dir.is_empty())
        {
            if !self.is_known(&Selector::UserTool(name.clone())) {
                warnings.push(format!("[grants.{name}] names no user tool"));
            }
        }
        if errors.is_empty() {
            Ok(warnings)
        } else {
            Err(Error(errors))
        }
    }

    fn unbridgeable(&self, selector: &Selector) -> Option<Refusal> {
        let name = selector.tool_name()?;
        let Some((tool, entry)) = self.toolbox.get(name) else {
            return NEVER_BRIDGED
                .contains(&name)
                .then_some(Refusal::NeverBridged);
        };
        let refusal = entry.refusal(tool.definition(), Via::Ptc, &Fence::default());
        let is_news = |refusal: &Refusal| {
            *refusal == Refusal::NeverBridged
                || (*refusal == Refusal::DefinitionOnly && self.will_call)
        };
        refusal
            .filter(is_news)
            .filter(|_| selector.matches(tool.definition()))
    }

    /// Whether it names a tool, or a server that is in use, or could name a tool of one that isn't running.
    fn resolve(&self, selector: &Selector) -> bool {
        let is_listed = |name: &str| {
            self.state
                .lists
                .iter()
                .any(|(server, _)| server.config.name == name)
        };
        let servers = self.sources.servers.iter().map(|server| &server.config);
        let mut concerned =
            servers.filter(|config| !config.disabled && selector.may_concern(&config.name));
        concerned.any(|config| selector.tool_name().is_none() || !is_listed(&config.name))
            || match selector.tool_name() {
                Some(name) => self
                    .toolbox
                    .get(name)
                    .is_some_and(|(tool, _)| selector.matches(tool.definition())),
                None => self
                    .toolbox
                    .all()
                    .any(|(tool, _)| selector.matches(tool.definition())),
            }
    }

    /// For lists that only take away, which may name what this host happens to lack.
    fn is_known(&self, selector: &Selector) -> bool {
        let is_absent = |name: &str| {
            DEFAULT_SET.contains(&name)
                || NEVER_BRIDGED.contains(&name)
                || self.toolbox.faults.iter().any(|(tool, _)| tool == name)
        };
        let is_disabled = self
            .sources
            .servers
            .iter()
            .any(|server| server.config.disabled && selector.may_concern(&server.config.name));
        let is_pattern = selector.to_string().contains(['*', '?']);
        !is_pattern
            && (self.resolve(selector)
                || is_disabled
                || selector.tool_name().is_some_and(is_absent))
    }

    fn unknown(&self, selector: &Selector, list: &str) -> Error {
        let word = selector.to_string();
        let error = |cause: &str| Error::new(format!("can't {list} `{word}`: {cause}"));
        let servers = || self.sources.servers.iter().map(|server| &server.config);
        if word.contains(['*', '?']) {
            return error("wildcards aren't allowed")
                .with_help("name each tool, or a whole server with `mcp:SERVER`");
        }
        if let Some(config) =
            servers().find(|config| config.disabled && selector.may_concern(&config.name))
        {
            return error(&format!(
                "the server `{}` is disabled in {}",
                config.name,
                config.file.display()
            ));
        }
        if BUILT_IN.contains(&word.as_str()) {
            return error("the built-in tools need a workspace")
                .with_help("name a folder with `--workspace DIR` (the `workspace` setting)");
        }
        let mut names: Vec<String> = servers()
            .map(|config| format!("mcp:{}", config.name))
            .collect();
        for (tool, entry) in self.toolbox.all() {
            let is_prefixed = matches!(
                (selector, &entry.backend),
                (Selector::UserTool(_), Backend::User(_))
            );
            names.push(format!(
                "{}{}",
                if is_prefixed { "python_tools:" } else { "" },
                tool.definition().name
            ));
        }
        let cause = match selector {
            Selector::Server { .. } => "no MCP config has that server",
            _ if word.contains(['/', '\\']) => "that is a path, not a tool's name",
            Selector::UserTool(_) => "no tools folder has that tool",
            Selector::Name(_) => "no tool has that name",
        };
        let server = format!("mcp:{word}");
        let word = if names.contains(&server) {
            &server
        } else {
            &word
        };
        error(cause).suggesting(
            word,
            names.iter().map(String::as_str),
            "`protoagent-tools list` shows every tool",
        )
    }
}
