//! The files that `preview`, `generate` and `pull` make.

use std::path::Path;
use std::sync::Arc;

use protoagent_generator::internal::{
    Diagnostic, Language, Lock, NameFindings, NamesFile, Views, pinned_definitions,
    write_definitions,
};

use super::model_text::prompt;
use super::survey::Findings;
use crate::registry::{ToolEntry, Toolbox, one_of};
use crate::selection::{Fence, Selection, Selector};
use crate::{Error, Settings};

#[derive(Clone, Copy)]
pub(crate) enum TextKind {
    PythonStub,
    RustBindings,
    /// The tools' own parts of those two, for a person to read.
    PythonExcerpt,
    RustExcerpt,
    Prompt,
    /// The file that `pull` saves.
    Definitions,
}

/// Text made from the selected tools, whether or not they could be called.
pub(crate) struct GeneratedText {
    toolbox: Arc<Toolbox>,
    settings: Arc<Settings>,
    /// If there are any, only these tools.
    names: Vec<String>,
}

impl GeneratedText {
    pub(crate) fn new(toolbox: Arc<Toolbox>, settings: Arc<Settings>) -> Self {
        Self {
            toolbox,
            settings,
            names: Vec::new(),
        }
    }

    /// Why tools were left out.
    pub(crate) fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.toolbox.faults()
    }

    /// What `check` would fail for, among the tools that are or may be selected.
    pub(crate) fn faults_of_selection(&self) -> Vec<Diagnostic> {
        let may_be_selected = |name: &str| {
            let mut selection = Selection::new(&self.settings);
            if !selection.is_explicit {
                selection.allow.push(Selector::Name(name.to_owned()));
            }
            selection.would_allow(name, &Fence::default())
        };
        let mut faults = Vec::new();
        for skipped in self.toolbox.skipped() {
            if skipped.name.as_deref().is_none_or(may_be_selected) {
                faults.push(skipped.fault.clone());
            }
        }
        faults.extend(Findings::of(self.tools()).faults);
        faults
    }

    /// What was widened or reread in the schemas of the tools in the text.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        let tools = self.tools().into_iter();
        tools.flat_map(|entry| entry.tool().warnings())
    }

    /// Narrows the text to the tools or functions named, unless none is.
    pub(crate) fn only(mut self, names: &[String]) -> Result<Self, Error> {
        let tools = self.tools();
        for name in names {
            if !tools.iter().any(|entry| entry.is_called(name)) {
                return Err(self.not_generated(name));
            }
        }
        self.names = names.to_vec();
        Ok(self)
    }

    pub(crate) fn tool_count(&self) -> usize {
        self.tools().len()
    }

    /// The tools' names. Making the Rust view is slow, so a command passes one of these around.
    pub(crate) fn views(&self) -> Views<'_> {
        self.toolbox.views()
    }

    pub(crate) fn render(&self, views: &Views, kind: TextKind) -> String {
        let tools = self.tools();
        match kind {
            TextKind::PythonStub => self.toolbox.python().stub(&one_of(&tools)),
            TextKind::RustBindings => views.rust().source(&one_of(&tools)),
            TextKind::PythonExcerpt => self.toolbox.python().excerpt(&one_of(&tools)),
            TextKind::RustExcerpt => views.rust().excerpt(&one_of(&tools)),
            TextKind::Prompt => prompt(&self.toolbox, &tools, &self.settings),
            TextKind::Definitions => {
                let definitions = pinned_definitions(views, &one_of(&tools));
                write_definitions(&Vec::from_iter(&definitions))
            }
        }
    }

    /// Where the fixed names don't fit the tools in the text.
    pub(crate) fn name_findings(&self, views: &Views, languages: &[Language]) -> NameFindings {
        self.toolbox
            .names()
            .findings(views, &one_of(&self.tools()), languages)
    }

    /// The names file, and its lock with those tools' names in it.
    pub(crate) fn extended_names(
        &self,
        views: &Views,
        languages: &[Language],
    ) -> (&NamesFile, Lock) {
        let lock = views.extended(&one_of(&self.tools()), languages);
        (self.toolbox.names(), lock)
    }

    /// Where names that were fixed for what has gone cost those tools a name or a position.
    pub(crate) fn leftover_names(&self, views: &Views, languages: &[Language]) -> Vec<Diagnostic> {
        self.toolbox
            .names()
            .leftovers(views, &one_of(&self.tools()), languages)
    }

    fn tools(&self) -> Vec<&ToolEntry> {
        let mut tools = self.toolbox.generated();
        if !self.names.is_empty() {
            tools.retain(|entry| self.names.iter().any(|name| entry.is_called(name)));
        }
        tools
    }

    fn not_generated(&self, name: &str) -> Error {
        let cause = match self.toolbox.get(name) {
            Some(_) => "is not selected, or is never bridged",
            None => "is not a tool",
        };
        let help = if Path::new(name).is_file() {
            "name a file of definitions with --schemas"
        } else {
            "`protoagent-tools list` shows every tool"
        };
        let known = self.tools().into_iter().map(ToolEntry::name);
        Error::new(format!("`{name}` {cause}")).suggesting(name, known, help)
    }
}
