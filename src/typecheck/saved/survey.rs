//! Has one Python list what each of many scripts does with tools.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::stub::StubTools;
use crate::Error;
use crate::guest::SCRIPT_CHECK;
use crate::interpreter::Interpreter;
use crate::typecheck::rewrite::{COMPUTED, CallSite, ask, for_restating};

pub(super) struct Surveys {
    /// In the order of the scripts.
    pub(super) scripts: Vec<ScriptSurvey>,
    /// By function.
    pub(super) signatures: HashMap<String, Signature>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ScriptSurvey {
    Surveyed(Contents),
    SyntaxError(Remark),
    /// Why nothing is known of it.
    Failed(String),
}

#[derive(Deserialize)]
pub(super) struct Contents {
    pub(super) uses: Vec<Use>,
    pub(super) reads: Vec<KeyRead>,
    /// Where tools may be used in a way that can't be followed, and why.
    pub(super) gaps: Vec<Remark>,
    /// The script as ty is to see it, if it computes an argument.
    pub(super) restated: Option<String>,
    #[serde(default)]
    pub(super) failed_to_restate: bool,
}

/// Some bytes of one line, which counts from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) struct LinePart {
    pub(super) line: usize,
    pub(super) start: usize,
    pub(super) end: usize,
}

#[derive(Deserialize)]
pub(super) struct Remark {
    pub(super) place: LinePart,
    pub(super) text: String,
}

/// A place where a script names something that only the stub could give it.
#[derive(Deserialize)]
pub(super) struct Use {
    pub(super) place: LinePart,
    pub(super) route: Route,
    pub(super) name: String,
    pub(super) call: Option<GivenArguments>,
    /// The same call in the restated script.
    pub(super) site: Option<CallSite>,
    /// Whether this is the import itself, and not a later use of its name.
    #[serde(default)]
    pub(super) is_import: bool,
    /// Whether it is handed to other code, which may call it.
    #[serde(default)]
    pub(super) is_passed_on: bool,
    /// The errors that the script names around it.
    caught: Vec<String>,
    /// Whether the script looks for a tool of this name, as with `hasattr`.
    pub(super) is_looked_for: bool,
    /// What else may define the name, such as a `*` import.
    pub(super) other_definer: Option<String>,
}

impl Use {
    pub(super) fn catches(&self, error: &str) -> bool {
        self.caught.iter().any(|caught| caught == error)
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Route {
    /// `NAME`.
    Bare,
    /// `from protoagent_tools import NAME`, and then `NAME`.
    Import,
    /// `protoagent_tools.NAME`.
    Member,
    /// `tools.NAME` or `tools("NAME", ...)`.
    Tools,
}

/// Values have [`COMPUTED`] for each part that isn't written out.
#[derive(Deserialize)]
pub(super) struct GivenArguments {
    pub(super) positional: Vec<Value>,
    pub(super) keywords: Vec<(String, Value)>,
    /// Whether `*` or `**` adds more.
    pub(super) unpacks: bool,
}

/// `value["KEY"]`, where the value is part of a call's result.
#[derive(Deserialize)]
pub(super) struct KeyRead {
    pub(super) place: LinePart,
    /// The call's position among the uses.
    #[serde(rename = "use")]
    pub(super) call: usize,
    /// From the result to the value: a key, or `None` for an item of a list.
    pub(super) steps: Vec<Option<String>>,
    pub(super) key: String,
}

/// A function of the stub, as Python reads it.
#[derive(Deserialize)]
pub(super) struct Signature {
    pub(super) parameters: Vec<Parameter>,
    /// Whether it has `**kwargs`.
    pub(super) takes_others: bool,
}

#[derive(Deserialize)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) is_positional: bool,
    pub(super) is_required: bool,
    /// Whether `None` leaves it out.
    pub(super) omits_none: bool,
}

#[derive(Deserialize)]
struct Answer {
    /// The JSON of each, so that one which can't be read costs only itself.
    scripts: Vec<String>,
    signatures: HashMap<String, Signature>,
}

/// With `restates`, a script also comes as ty is to see it.
pub(super) async fn survey(
    sources: &[&str],
    stub: &StubTools<'_>,
    restates: bool,
    python: &Interpreter,
) -> Result<Surveys, Error> {
    let request = json!({
        "scripts": sources,
        "stub": stub.source,
        "exports": stub.exports,
        "helpers": stub.helpers,
        "tools": for_restating(&stub.tools),
        "restates": restates,
        "hole": COMPUTED,
    });
    let answer: Answer = ask(python, &SCRIPT_CHECK, &request).await??;
    let read = |text: &String| {
        serde_json::from_str(text).unwrap_or_else(|cause| {
            ScriptSurvey::Failed(format!("its arguments can't be read as JSON: {cause}"))
        })
    };
    Ok(Surveys {
        scripts: answer.scripts.iter().map(read).collect(),
        signatures: answer.signatures,
    })
}
