//! The stub that saved scripts are checked against, and why a name is not in it.

use std::collections::{BTreeSet, HashMap};

use heck::ToSnakeCase;
use protoagent_generator::internal::closest;

use super::survey::{Route, Use};
use crate::guest::Helper;
use crate::registry::{Refusal, ToolEntry, Toolbox, one_of};
use crate::selection::Selection;
use crate::sources::is_built_in;
use crate::text::shorten;

const MAX_SUGGESTIONS: usize = 3;

pub(super) struct StubTools<'a> {
    pub(super) toolbox: &'a Toolbox,
    selection: &'a Selection,
    /// Those that `generate` would cover, and those that a run has by default.
    pub(super) tools: Vec<&'a ToolEntry>,
    by_function: HashMap<&'a str, &'a ToolEntry>,
    /// With no observed shape, since no type that follows from one may count against a call.
    pub(super) source: String,
    pub(super) exports: BTreeSet<String>,
    /// The names of the functions that every script has.
    pub(super) helpers: Vec<String>,
}

/// Why a script can't have a name, and what to do.
pub(super) struct Absence {
    pub(super) cause: String,
    pub(super) help: Option<String>,
}

impl<'a> StubTools<'a> {
    pub(super) fn new(toolbox: &'a Toolbox, selection: &'a Selection) -> Self {
        let mut tools: Vec<_> = toolbox.entries().iter().collect();
        tools.retain(|tool| tool.is_generated() || tool.refusal_if_live(selection).is_none());
        let exports = BTreeSet::from_iter(toolbox.python().exports(&one_of(&tools)));
        let free_name = |helper: Helper| {
            let mut name = helper.usual_name().to_owned();
            while exports.contains(&name) {
                name.push('_');
            }
            name
        };
        let by_function = tools.iter().map(|tool| (tool.function_name(), *tool));
        Self {
            toolbox,
            selection,
            by_function: by_function.collect(),
            source: toolbox.python().declared_stub(&one_of(&tools)),
            helpers: Helper::ALL.map(free_name).into(),
            exports,
            tools,
        }
    }

    pub(super) fn tool_of(&self, used: &Use) -> Option<&'a ToolEntry> {
        if let Some(tool) = self.by_function.get(used.name.as_str()) {
            return Some(tool);
        }
        // `tools` takes a tool's own name too.
        let tool = self.toolbox.get(&used.name)?;
        let is_there = self.by_function.contains_key(tool.function_name());
        (used.route == Route::Tools && is_there).then_some(tool)
    }

    /// Whether it names a tool, or anything else that a script is given.
    pub(super) fn has(&self, used: &Use) -> bool {
        let is_given = self.exports.contains(&used.name) || self.helpers.contains(&used.name);
        self.tool_of(used).is_some() || (used.route != Route::Tools && is_given)
    }

    /// `every_tool` has the servers that the selection didn't start.
    pub(super) fn absence(&self, used: &Use, every_tool: &Toolbox) -> Absence {
        let name = &used.name;
        let shown = shorten(name, 100);
        let is_it = |tool: &&ToolEntry| {
            tool.function_name() == name || (used.route == Route::Tools && tool.name() == name)
        };
        if let Some(tool) = every_tool.entries().iter().find(is_it)
            && let Some(refusal) = tool.refusal_if_live(self.selection)
        {
            let help = format!("add `--allow {}`", tool.name());
            return Absence {
                cause: format!("`{shown}` is {}", refusal.reason()),
                help: (refusal == Refusal::NotAllowed).then_some(help),
            };
        }
        for skipped in every_tool.skipped() {
            if (skipped.name.iter()).any(|own| own == name || own.to_snake_case() == *name) {
                let fault = skipped.fault.message();
                let cause = format!("`{shown}` has a broken definition: {fault}");
                return Absence { cause, help: None };
            }
        }
        let cause = match (used.route, &used.call) {
            (Route::Tools, _) | (_, Some(_)) => format!("there is no tool `{shown}`"),
            (Route::Bare, None) => {
                format!("`{shown}` is no tool, and the script doesn't define it")
            }
            (_, None) => format!("there is no tool or type `{shown}`"),
        };
        let help = self.suggestion(name);
        Absence { cause, help }
    }

    fn suggestion(&self, name: &str) -> Option<String> {
        if name == "protoagent_tools" {
            return Some("import it".to_owned());
        }
        if is_built_in(name) {
            return Some("the built-in tools need `--workspace DIR`".to_owned());
        }
        let wanted = name.to_snake_case();
        let mut tools = self.tools.iter();
        let unprefixed = tools.find(|tool| {
            let own_names = [tool.name(), &tool.definition().source_name];
            own_names.iter().any(|own| own.to_snake_case() == wanted)
        });
        let near = unprefixed.map(|tool| tool.function_name());
        // A type's name is no help for a function's, nor the other way round.
        let is_type = |name: &str| name.starts_with(char::is_uppercase);
        let exports = self.exports.iter().map(String::as_str);
        let near =
            near.or_else(|| closest(name, exports.filter(|one| is_type(one) == is_type(name))));
        if let Some(near) = near {
            return Some(format!("did you mean `{near}`?"));
        }
        // A renamed tool most often keeps some words of its name or its description.
        let similar = self.toolbox.search(name).map(ToolEntry::function_name);
        let similar = similar.filter(|function| self.by_function.contains_key(function));
        let similar: Vec<_> = similar.take(MAX_SUGGESTIONS).collect();
        (!similar.is_empty()).then(|| format!("the nearest in meaning: `{}`", similar.join("`, `")))
    }
}
