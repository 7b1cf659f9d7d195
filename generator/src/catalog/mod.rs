//! A set of tools, read once: their schemas, their types, their names, and the text made from them.

mod tool;
mod widenings;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

pub use self::tool::{ResultKind, Tool};
use crate::definition::{Definition, Part};
use crate::diagnostic::Diagnostic;
use crate::model::{Builder, Model, Root};
pub use crate::prompt::{Detail, Prompt};
use crate::{prompt, python, schema};

/// The usable tools among some definitions, and the faults of the others.
#[derive(Debug)]
pub struct Catalog {
    tools: Vec<Tool>,
    faults: Vec<(String, Diagnostic)>,
    model: Model,
    /// Observed results have a model of their own, so that they can't move a declared type or its name.
    observed_model: Model,
    python_types: OnceLock<python::Types>,
}

impl Catalog {
    /// Reads the definitions. It fails only where two have one name.
    pub fn new(definitions: Vec<Definition>) -> Result<Self, Vec<Diagnostic>> {
        Self::with_shapes(definitions, &BTreeMap::new())
    }

    /// Like [`Catalog::new`], with a schema of what was observed in the results of some tools, by tool name.
    ///
    /// A shape changes annotations alone. One that is unusable, or whose tool declares more, is ignored.
    pub fn with_shapes(
        mut definitions: Vec<Definition>,
        shapes: &BTreeMap<String, Value>,
    ) -> Result<Self, Vec<Diagnostic>> {
        definitions.sort_by(|a, b| (&a.name, &a.source).cmp(&(&b.name, &b.source)));
        let clashes: Vec<_> = definitions
            .windows(2)
            .filter(|pair| pair[0].name == pair[1].name)
            .map(clash)
            .collect();
        if !clashes.is_empty() {
            return Err(clashes);
        }

        let (mut declared, mut observed) = (Builder::default(), Builder::default());
        let (mut tools, mut faults) = (Vec::with_capacity(definitions.len()), Vec::new());
        for definition in definitions {
            match Tool::new(definition, &mut declared) {
                Ok(tool) => tools.push(tool),
                Err(found) => faults.extend(found),
            }
        }
        let function_names = python::function_names(tools.iter().map(Tool::name));
        for (tool, python_name) in tools.iter_mut().zip(function_names) {
            tool.python_name = python_name;
            if let Some(shape) = shapes.get(tool.name()) {
                tool.observe(shape, &mut observed);
            }
        }

        let roots = tools.iter().map(|tool| Root {
            tool: tool.name(),
            arguments: Some(tool.arguments()),
            result: tool.result(),
        });
        let model = declared.finish(&roots.collect::<Vec<_>>());
        let roots = tools.iter().map(|tool| Root {
            tool: tool.name(),
            arguments: None,
            result: tool.observed(),
        });
        let observed_model = observed.finish(&roots.collect::<Vec<_>>());
        Ok(Self {
            tools,
            faults,
            model,
            observed_model,
            python_types: OnceLock::new(),
        })
    }

    /// The usable tools, sorted by name.
    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    /// The usable tool with this name.
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.tools
            .binary_search_by(|tool| tool.name().cmp(name))
            .ok()
            .map(|at| &self.tools[at])
    }

    /// Every fault of the tools that were left out, each after its tool's name.
    pub fn faults(&self) -> &[(String, Diagnostic)] {
        &self.faults
    }

    /// Where a type is wider than its schema's structure, and why.
    pub fn widenings(&self) -> Vec<Diagnostic> {
        widenings::report(self)
    }

    /// Keywords and required names that are valid, but look misspelt.
    pub fn likely_typos(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for tool in self.tools.iter().map(Tool::definition) {
            for (part, written) in [
                (Part::Input, Some(&tool.input_schema)),
                (Part::Output, tool.output_schema.as_ref()),
            ] {
                let typos = written.into_iter().flat_map(schema::likely_typos);
                found.extend(typos.map(|typo| {
                    tool.fault(part, &typo.pointer, typo.message)
                        .with_help(typo.help)
                }));
            }
        }
        found
    }

    /// The Python stub of the selected tools.
    pub fn python(&self, selected: &dyn Fn(&Tool) -> bool) -> String {
        python::stub(self.python_types(), &self.select(selected))
    }

    /// A tool's signature on one line, for an error message.
    pub fn signature(&self, name: &str) -> Option<String> {
        self.get(name)
            .map(|tool| prompt::signature(self.python_types(), tool))
    }

    /// The selected tools as a model reads them, in at most `budget` characters.
    pub fn prompt(
        &self,
        selected: &dyn Fn(&Tool) -> bool,
        detail: Detail,
        budget: Option<usize>,
    ) -> Prompt {
        prompt::write(self.python_types(), &self.select(selected), detail, budget)
    }

    /// The declared types of all the tools.
    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    fn python_types(&self) -> &python::Types {
        self.python_types
            .get_or_init(|| python::Types::new(self.model(), &self.observed_model, &self.tools))
    }

    fn select(&self, selected: &dyn Fn(&Tool) -> bool) -> Vec<&Tool> {
        self.tools.iter().filter(|tool| selected(tool)).collect()
    }
}

fn clash(pair: &[Definition]) -> Diagnostic {
    // A pulled file keeps its tools' sources, so there only the places tell the two apart.
    let [one, other] = [&pair[0], &pair[1]].map(|tool| {
        if pair[0].source == pair[1].source {
            tool.place()
        } else {
            &tool.source
        }
    });
    let message = format!(
        "two tools are named {:?}: one from {one} and one from {other}",
        pair[0].name
    );
    Diagnostic::new(message).with_help("rename one of them, or leave one source out")
}
