//! Checks that every name in the settings means something, since a typo in a policy fails silently.

use std::collections::HashSet;

use protoagent_generator::internal::{Diagnostic, NEVER_BRIDGED, SourceId};

use super::entry::Refusal;
use super::purpose::LoadPurpose;
use super::toolbox::{Toolbox, is_reserved};
use crate::error::OfKind;
use crate::selection::{Fence, Selection, Selector};
use crate::sources::{ServerInfo, is_built_in};
use crate::{Error, HostErrorKind, Settings, Via};

pub(super) struct SelectorCheck<'a> {
    pub(super) toolbox: &'a Toolbox,
    pub(super) purpose: LoadPurpose,
    pub(super) servers: Vec<ServerInfo<'a>>,
    /// Whether a server's fault is to cost only its own tools.
    pub(super) does_without_servers: bool,
}

#[derive(Default)]
struct Findings {
    warnings: Vec<String>,
    faults: Vec<Diagnostic>,
}

impl SelectorCheck<'_> {
    /// Warnings, or every usage error. `resolved` holds the selectors that ever meant something.
    pub(super) fn run(
        &self,
        selection: &Selection,
        settings: &Settings,
        resolved: &mut HashSet<Selector>,
    ) -> Result<Vec<String>, Error> {
        let mut findings = Findings::default();
        let limits = settings.session_rate_limits.keys();
        let limited: Vec<_> = limits.map(|key| limited_by(key)).collect();
        let narrowing = [
            ("deny", &selection.deny[..]),
            ("ask about", &selection.ask[..]),
            ("limit", &limited[..]),
            ("fence", selection.fence.selectors()),
            ("skip the validation of", &selection.skip_validation[..]),
        ];
        if self.purpose == LoadPurpose::Compare {
            let narrowing = narrowing.iter().flat_map(|(_, selectors)| *selectors);
            let mut named: Vec<_> = selection.allow.iter().chain(narrowing).collect();
            named.retain(|selector| selector.tool_name().is_some() && !selector.has_wildcard());
            resolved.extend(named.into_iter().cloned());
        }
        for selector in &selection.allow {
            self.check_allowed(selector, resolved, &mut findings);
        }
        for (list, selectors) in narrowing {
            for selector in selectors {
                if self.is_known(selector) {
                    // A typo in a denial must still show when its server comes.
                    if !self.awaits_server(selector) {
                        resolved.insert(selector.clone());
                    }
                } else if !resolved.contains(selector) {
                    findings
                        .faults
                        .extend(self.unknown(selector, list).into_faults());
                }
            }
        }
        for selector in &selection.skip_validation {
            let mut entries = self.toolbox.entries().iter();
            if entries
                .any(|entry| selector.matches(entry.definition()) && !entry.skips_validation())
            {
                findings.warnings.push(format!(
                    "`{selector}` is still validated, since it has no server to leave that to"
                ));
            }
        }
        self.check_tables(settings, &mut findings);
        Error::if_any(findings.faults).of_kind(HostErrorKind::Settings)?;
        Ok(findings.warnings)
    }

    fn check_allowed(
        &self,
        selector: &Selector,
        resolved: &mut HashSet<Selector>,
        findings: &mut Findings,
    ) {
        let faults = self.faults_of(selector);
        let is_replaced = matches!(selector, Selector::Name(_)) && self.toolbox.has_match(selector);
        if !faults.is_empty() && !is_replaced {
            let mut servers = self.servers.iter();
            let is_servers_fault = servers.any(|server| selector.may_concern(&server.source));
            let is_borne = self.does_without_servers && is_servers_fault;
            // A report or a warning shows them anyway.
            let is_reported = matches!(self.purpose, LoadPurpose::Inspect | LoadPurpose::Compare);
            if !is_reported && !is_borne {
                findings.faults.extend(faults);
            }
        } else if let Some(refusal) = self.refusal_despite_allow(selector) {
            findings
                .warnings
                .push(format!("`{selector}` is {}", refusal.reason()));
        } else if self.resolves(selector) {
            resolved.insert(selector.clone());
        } else if resolved.contains(selector) {
            findings
                .warnings
                .push(format!("`{selector}` is allowed, but no longer exists"));
        } else {
            findings
                .faults
                .extend(self.unknown(selector, "allow").into_faults());
        }
    }

    fn check_tables(&self, settings: &Settings, findings: &mut Findings) {
        for key in settings.rate_limits.keys() {
            let limited = limited_by(key);
            if !self.is_known(&limited) {
                findings.warnings.push(format!(
                    "[rate_limits] names `{limited}`, which is not a tool"
                ));
            }
        }
        if settings.tools_dir.is_empty() {
            return;
        }
        for name in settings.grants.keys() {
            if !self.is_known(&Selector::UserTool(name.clone())) {
                findings
                    .warnings
                    .push(format!("[grants.{name}] names no user tool"));
            }
        }
    }

    /// Why the tool that it names was skipped, if it was.
    fn faults_of(&self, selector: &Selector) -> Vec<Diagnostic> {
        let Some(name) = selector.tool_name() else {
            return Vec::new();
        };
        let skipped = self.toolbox.skipped().iter();
        let named = skipped.filter(|skipped| skipped.name.as_deref() == Some(name));
        named.map(|skipped| skipped.fault.clone()).collect()
    }

    /// Why a script can't call the tool that it names, where no other setting is the cause.
    fn refusal_despite_allow(&self, selector: &Selector) -> Option<Refusal> {
        let name = selector.tool_name()?;
        let Some(entry) = self.toolbox.get(name) else {
            return NEVER_BRIDGED
                .contains(&name)
                .then_some(Refusal::NeverBridged);
        };
        if !selector.matches(entry.definition()) {
            return None;
        }
        match entry.refusal(Via::Ptc, &Fence::default())? {
            Refusal::NeverBridged => Some(Refusal::NeverBridged),
            Refusal::DefinitionOnly if self.purpose == LoadPurpose::Call => {
                Some(Refusal::DefinitionOnly)
            }
            _ => None,
        }
    }

    /// Whether it names a tool or an enabled server, or could name a tool of one that isn't running.
    fn resolves(&self, selector: &Selector) -> bool {
        for server in &self.servers {
            if server.is_disabled || !selector.may_concern(&server.source) {
                continue;
            }
            let mut started = self.toolbox.servers().iter();
            let is_listed = started.any(|state| state.name == server.name && !state.is_missing());
            if selector.tool_name().is_none() || !is_listed {
                return true;
            }
        }
        self.toolbox.has_match(selector)
    }

    /// Whether it means something only if a server that is missing turns out to have the tool.
    fn awaits_server(&self, selector: &Selector) -> bool {
        let mut started = self.toolbox.servers().iter();
        !self.toolbox.has_match(selector)
            && started.any(|server| server.is_missing() && selector.may_concern(&server.source))
    }

    /// For lists that only take away, which may name what this host happens to lack.
    fn is_known(&self, selector: &Selector) -> bool {
        if selector.has_wildcard() {
            return false;
        }
        self.resolves(selector)
            || self.disabled_server(selector).is_some()
            || selector.tool_name().is_some_and(is_reserved)
            || !self.faults_of(selector).is_empty()
    }

    fn disabled_server(&self, selector: &Selector) -> Option<&ServerInfo<'_>> {
        let mut servers = self.servers.iter();
        servers.find(|server| server.is_disabled && selector.may_concern(&server.source))
    }

    /// The error for a selector of `list` that means nothing.
    fn unknown(&self, selector: &Selector, list: &str) -> Error {
        let word = selector.to_string();
        let error = |cause: &str| Error::new(format!("can't {list} `{word}`: {cause}"));
        if selector.has_wildcard() {
            return error("wildcards aren't allowed")
                .with_help("name each tool, or a whole server with `mcp:SERVER` or `openapi:API`");
        }
        if let Some(server) = self.disabled_server(selector) {
            let file = server.config_file.display();
            return error(&format!(
                "the server `{}` is disabled in {file}, or in its client's settings",
                server.name
            ));
        }
        if is_built_in(&word) {
            return error("the built-in tools need a workspace")
                .with_help("name a folder with `--workspace DIR` (the `workspace` setting)");
        }
        let cause = match selector {
            Selector::Server {
                source: SourceId::OpenApi(_),
                ..
            } => "`openapi` has no API of that name",
            Selector::Server { .. } => "no MCP config has that server",
            _ if word.contains(['/', '\\']) => "that is a path, not a tool's name",
            Selector::UserTool(_) => "no tools folder has that tool",
            Selector::Name(_) => "no tool has that name",
        };
        let candidates = self.candidates_for(selector);
        // The name of a server or an API, alone or as the other kind.
        let name = SourceId::from(word.as_str());
        let name = name.server().unwrap_or(&word);
        let server = self.servers.iter().find(|server| server.name == name);
        let meant = &server.map_or_else(|| word.clone(), |server| server.source.to_string());
        let help = "`protoagent-tools list` shows every tool";
        error(cause).suggesting(meant, candidates.iter().map(String::as_str), help)
    }

    /// Every server and tool, spelt as this kind of selector would spell it.
    fn candidates_for(&self, selector: &Selector) -> Vec<String> {
        let mut candidates = Vec::new();
        for ServerInfo { source, .. } in &self.servers {
            candidates.extend([source.to_string(), format!("{source}:read-only")]);
        }
        for entry in self.toolbox.entries() {
            let name = entry.name().to_owned();
            if matches!(selector, Selector::UserTool(_)) && entry.is_user_tool() {
                candidates.push(Selector::UserTool(name).to_string());
            } else {
                candidates.push(name);
            }
        }
        candidates
    }
}

/// The one tool that a key of rate limits names.
fn limited_by(key: &str) -> Selector {
    Selector::Name(key.strip_prefix("ptc:").unwrap_or(key).to_owned())
}
