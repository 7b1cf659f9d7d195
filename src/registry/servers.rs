//! The servers behind a toolbox.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use protoagent_generator::internal::{Diagnostic, SourceId};
use regex_lite::Regex;

use crate::blocking::{QUICK_BYTES, off_thread_if};
use crate::selection::may_be_of;
use crate::text::short_line;

const MAX_CAUSE_CHARS: usize = 300;

/// A server that the selection needs.
#[derive(Clone)]
pub(crate) struct ServerState {
    pub(crate) name: String,
    pub(crate) source: SourceId,
    /// What it says of how to use its tools.
    pub(crate) instructions: Option<String>,
    /// Why it has given no tools, if it hasn't.
    pub(super) fault: Option<Diagnostic>,
    /// How it has failed since it gave them, if it has.
    pub(super) trouble: Option<String>,
    /// Whether the selection could take tools of it that aren't read-only.
    pub(crate) may_write: bool,
}

impl ServerState {
    pub(crate) fn is_missing(&self) -> bool {
        self.fault.is_some()
    }

    /// Why its tools are missing or may fail, on one line, if they are.
    pub(crate) fn absence(&self) -> Option<String> {
        let (cause, outlook) = match (&self.fault, &self.trouble) {
            (Some(fault), _) => (
                fault.message(),
                "are missing for now. Search for them later, or try them again",
            ),
            (None, Some(trouble)) => (trouble.as_str(), "may fail until it is back"),
            (None, None) => return None,
        };
        let cause = short_line(cause, MAX_CAUSE_CHARS);
        Some(format!(
            "{}. Its functions {outlook}.",
            cause.trim_end_matches('.')
        ))
    }
}

/// [`names_used_in`], off the serving thread for a long script.
pub(super) async fn find_names_used_in(script: &str) -> BTreeSet<String> {
    let script = script.to_owned();
    let is_long = script.len() > QUICK_BYTES / 8;
    let find = move || {
        names_used_in(&script)
            .into_iter()
            .map(str::to_owned)
            .collect()
    };
    off_thread_if(is_long, find).await
}

/// The names that a script calls or imports. A variable such as `git_dir` is not among them.
fn names_used_in(script: &str) -> BTreeSet<&str> {
    static USES: LazyLock<Regex> = LazyLock::new(|| {
        let uses = [
            r#"\btools\(\s*["']([^"'\n]+)"#,
            r"\btools\.(\w+)",
            r"\bimport\s*(\([^)]*|[^;\n]*)",
            r"\b(?:map|submit|to_thread|with_response)\(\s*(\w+)",
            r"(\w+)\(",
        ];
        Regex::new(&uses.join("|")).expect("the patterns are constant, and tested")
    });
    let mut names = BTreeSet::new();
    for found in USES.captures_iter(script) {
        let text = found
            .iter()
            .skip(1)
            .flatten()
            .next()
            .map_or("", |text| text.as_str());
        let words = text
            .split(|character: char| !character.is_alphanumeric() && !"_-.".contains(character));
        names.extend(words.filter(|word| word.contains('_')));
    }
    names
}

/// Whether any of the names could be that of a tool of this server.
pub(super) fn has_tool_of(names: &BTreeSet<String>, server: &str) -> bool {
    names.iter().any(|name| may_be_of(name, server))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_or_a_key_is_no_use_of_a_tool() {
        let script = "from protoagent_tools import (\n    a_1,\n    a_2 as b)\nimport os; x = a_3(tools.a_4(git_dir))\n\
                      tools('a-b_5', git_dir=row['git_dir'])\npool.map(a_6, git_dirs)";
        let names = Vec::from_iter(names_used_in(script));
        assert_eq!(names, ["a-b_5", "a_1", "a_2", "a_3", "a_4", "a_6"]);
    }
}
