//! One tool of a toolbox, and the rule for who may call it.

use std::sync::Arc;

use protoagent_generator::internal::{Definition, PythonModule, ResultKind, SourceId, Tool};
use serde_json::{Value, json};

use crate::selection::{Fence, Selection, Selector};
use crate::sources::Backend;
use crate::validate::Validators;
use crate::{ToolError, Via};

/// Why a call can't reach a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    NeverBridged,
    Denied,
    DefinitionOnly,
    NotAllowed,
    Fenced,
}

impl Refusal {
    /// Words that follow the tool's name and "is".
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::NeverBridged => "never bridged: it needs a person or starts an agent",
            Self::DefinitionOnly => "only a definition, with nothing behind it",
            _ => self.short_reason(),
        }
    }

    /// The same for a table.
    pub(crate) fn short_reason(self) -> &'static str {
        match self {
            Self::NeverBridged => "never bridged",
            Self::Denied => "on the deny list",
            Self::DefinitionOnly => "only a definition",
            Self::NotAllowed => "not allowed",
            Self::Fenced => "outside the fence",
        }
    }
}

pub(crate) struct ToolEntry {
    python: Arc<PythonModule>,
    /// Its position in the catalog.
    position: usize,
    backend: Option<Arc<dyn Backend>>,
    validators: Validators,
    /// Whether `tools`, `allow` or the default set lets it be called.
    is_allowed: bool,
    /// Whether it is among those to generate, if nothing else rules it out.
    is_selected_for_text: bool,
    is_denied: bool,
    asks: bool,
    is_inside_host_fence: bool,
    skips_validation: bool,
}

impl ToolEntry {
    pub(super) fn new(
        python: Arc<PythonModule>,
        position: usize,
        backend: Option<Arc<dyn Backend>>,
        selection: &Selection,
        is_named_otherwise_in: impl Fn(&[Selector]) -> bool,
    ) -> Self {
        let tool = python.catalog().tools()[position].definition();
        let is_in = |list: &[Selector]| list.iter().any(|selector| selector.matches(tool));
        let is_named = is_in(&selection.allow);
        let has_server = python.catalog().tools()[position].is_imported();
        Self {
            is_allowed: is_named
                || selection.has_by_default(tool)
                || backend.as_deref().is_some_and(Backend::is_adopted),
            is_selected_for_text: is_named || !selection.is_explicit,
            is_denied: is_in(&selection.deny) || is_named_otherwise_in(&selection.deny),
            asks: is_in(&selection.ask) || is_named_otherwise_in(&selection.ask),
            skips_validation: has_server && is_in(&selection.skip_validation),
            is_inside_host_fence: selection.fence.admits(tool),
            python,
            position,
            backend,
            validators: Validators::default(),
        }
    }

    /// What runs the tool, or why this caller can't reach it. This alone says who may call what.
    ///
    /// A script is refused whatever a direct call is, and more.
    pub(crate) fn backend_for(&self, via: Via, fence: &Fence) -> Result<&dyn Backend, Refusal> {
        if via == Via::Ptc && self.is_never_bridged() {
            return Err(Refusal::NeverBridged);
        }
        if self.is_denied {
            return Err(Refusal::Denied);
        }
        let backend = self.backend.as_deref().ok_or(Refusal::DefinitionOnly)?;
        if !self.is_allowed {
            return Err(Refusal::NotAllowed);
        }
        if !self.is_inside_host_fence || !fence.admits(self.definition()) {
            return Err(Refusal::Fenced);
        }
        Ok(backend)
    }

    pub(crate) fn refusal(&self, via: Via, fence: &Fence) -> Option<Refusal> {
        self.backend_for(via, fence).err()
    }

    /// Whether a script inside `fence` could call it. Its stub and its dispatch both go by this.
    pub(crate) fn is_bridged(&self, fence: &Fence) -> bool {
        self.backend_for(Via::Ptc, fence).is_ok()
    }

    /// Whether the setting `ask` has each call of it wait for a person.
    pub(crate) fn asks(&self) -> bool {
        self.asks
    }

    /// Whether `preview`, `generate` and `pull` include it. They call nothing, so need no backend.
    pub(crate) fn is_generated(&self) -> bool {
        let is_excluded = self.is_never_bridged() || self.is_denied || !self.is_inside_host_fence;
        self.is_selected_for_text && !is_excluded
    }

    fn is_never_bridged(&self) -> bool {
        let needs_person = self.backend.as_deref().is_some_and(Backend::needs_person);
        needs_person || self.definition().is_never_bridged()
    }

    /// Whether it is a user tool that can run, and not only the saved definition of one.
    pub(crate) fn is_user_tool(&self) -> bool {
        self.backend.is_some() && self.definition().source == SourceId::UserTools
    }

    /// Whether a call of it changes nothing, as far as its source says.
    pub(crate) fn is_read_only(&self) -> bool {
        let definition = self.definition();
        definition.read_only || definition.source == SourceId::Builtin
    }

    /// Its place among its toolbox's entries.
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Refuses arguments that are too large for what runs it.
    pub(crate) fn check_size(&self, arguments: &Value) -> Result<(), String> {
        let backend = self.backend.as_deref();
        backend.map_or(Ok(()), |backend| backend.check_size(arguments))
    }

    pub(crate) fn tool(&self) -> &Tool {
        &self.python.catalog().tools()[self.position]
    }

    pub(crate) fn definition(&self) -> &Definition {
        self.tool().definition()
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition().name
    }

    /// The name of its function in the stub.
    pub(crate) fn function_name(&self) -> &str {
        self.python.function_name(self.tool())
    }

    /// Whether `name` is the tool's or its function's.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name() == name || self.function_name() == name
    }

    /// Each parameter's name in the schema and in Python, in the signature's order.
    pub(crate) fn parameters(&self) -> &[(String, String)] {
        self.python.parameters(self.tool())
    }

    pub(crate) fn signature(&self) -> String {
        self.python.signature(self.tool())
    }

    pub(crate) fn hash(&self) -> Option<&str> {
        self.backend.as_deref()?.hash()
    }

    pub(crate) fn validators(&self) -> &Validators {
        &self.validators
    }

    /// Whether its arguments are left to its server.
    pub(crate) fn skips_validation(&self) -> bool {
        self.skips_validation
    }

    pub(crate) fn check_arguments(&self, arguments: &Value) -> Result<(), ToolError> {
        if self.skips_validation && arguments.is_object() {
            return Ok(());
        }
        self.validators
            .check_arguments(self.tool(), arguments, &self.python)
    }

    /// Checks a result against its schema, if what runs it asks for that.
    pub(crate) fn check_result(&self, result: &Value) -> Result<(), ToolError> {
        if !self
            .backend
            .as_deref()
            .is_some_and(Backend::needs_result_checked)
        {
            return Ok(());
        }
        let tool = self.tool();
        if tool.result_kind() == ResultKind::Boxed {
            return self
                .validators
                .check_result(tool, &json!({"result": result}));
        }
        self.validators.check_result(tool, result)
    }
}
