//! Checks a script's tool calls with a real type checker before anything runs.
//!
//! ty says where it has doubts. A doubt stops the run only if the call is sure to fail, since dispatch validates anyway.

mod ty;
mod verdict;

use std::borrow::Cow;

use protoagent_generator::internal::{Catalog, Tool};
use protoagent_templates::host::{LAUNCHER, RESTATE};
use serde::Deserialize;
use serde_json::{Value, json};

use self::verdict::{HOLE, Judge};
use crate::Error;
use crate::python::{Interpreter, last_line};
use crate::text::shorten;
use crate::toolbox::Toolbox;

const MAX_FAULTS: usize = 10;

/// A line and a column, from 1.
type Position = (usize, usize);

#[derive(Deserialize)]
struct Restated {
    text: String,
    sites: Vec<Site>,
}

/// A call or an import that may be of a tool.
#[derive(Deserialize)]
struct Site {
    /// In the script as it was written.
    line: usize,
    /// In the restated script.
    span: Span,
    name: String,
    form: Form,
    arguments: Vec<Argument>,
    /// Whether `*` or `**` adds more arguments.
    unpacks: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    /// A name that the script doesn't define: the stub's, Python's, or nobody's.
    Bare,
    /// A name that is sought in the stub.
    Member,
    /// `tools.NAME(...)` of no tool.
    Unknown,
    /// `tools.NAME(...)` with a positional argument.
    Positional,
}

#[derive(Deserialize)]
struct Argument {
    span: Span,
    keyword: Option<String>,
    /// With [`HOLE`] for each part that is computed.
    value: Value,
}

#[derive(Clone, Copy, Deserialize)]
struct Span(Position, Position);

impl Span {
    fn holds(self, position: Position) -> bool {
        (self.0..self.1).contains(&position)
    }
}

/// What to tell the model, if the script must not run.
pub(super) async fn vet(
    script: &str,
    toolbox: &Toolbox,
    stub: &str,
    python: &Interpreter,
) -> Result<Option<String>, Error> {
    let checker = ty::find(python)?;
    let defined: std::collections::HashSet<_> = stub
        .lines()
        .filter_map(|line| Some(line.strip_prefix("def ")?.split_once('(')?.0))
        .collect();
    let tools: Vec<_> = toolbox
        .catalog
        .tools()
        .iter()
        .filter(|tool| defined.contains(tool.python_name()))
        .collect();
    // A script that Python can't read fails before its first line, with a better message than ours.
    let Some(Restated { text, sites }) = restate(script, &tools, python).await else {
        return Ok(None);
    };
    let promised =
        without_observed_shapes(stub, toolbox, &|tool| defined.contains(tool.python_name()));
    let doubts = ty::check(&checker, &text, &promised, python).await?;

    let judge = Judge {
        toolbox,
        tools: &tools,
        stub,
    };
    let mut faults: Vec<_> = sites
        .iter()
        .filter_map(|site| Some((site.line, judge.fault(site, &sites, &doubts)?)))
        .collect();
    faults.sort();
    faults.dedup();
    Ok((!faults.is_empty()).then(|| report(script, &faults)))
}

async fn restate(script: &str, tools: &[&Tool], python: &Interpreter) -> Option<Restated> {
    let about = |tool: &&Tool| json!({"name": tool.definition().name, "function": tool.python_name(), "parameters": tool.python_parameters()});
    let tools: Vec<_> = tools.iter().map(about).collect();
    let request = json!({"launcher": LAUNCHER, "script": script, "tools": tools, "hole": HOLE});
    let answer = python
        .ask(RESTATE, &[], request.to_string().as_bytes())
        .await
        .map_err(|error| error.to_string());
    answer
        .and_then(|answer| last_line(&answer))
        .inspect_err(|cause| tracing::debug!(cause, "the script was not type checked"))
        .ok()
}

/// A shape is only what was seen before, so no type that follows from one may count against a call.
fn without_observed_shapes<'a>(
    stub: &'a str,
    toolbox: &Toolbox,
    selected: &dyn Fn(&Tool) -> bool,
) -> Cow<'a, str> {
    if !stub.contains("observed") {
        return stub.into();
    }
    let definitions = toolbox
        .catalog
        .tools()
        .iter()
        .map(|tool| tool.definition().clone())
        .collect();
    Catalog::new(definitions)
        .map(|catalog| catalog.python(selected))
        .unwrap_or_default()
        .into()
}

fn report(script: &str, faults: &[(usize, String)]) -> String {
    let script = script.replace("\r\n", "\n");
    let lines: Vec<_> = script.split(['\n', '\r']).collect();
    let mut text =
        "The script was not run, since type checking found wrong tool calls:\n".to_owned();
    for (line, fault) in faults.iter().take(MAX_FAULTS) {
        let code = shorten(lines.get(line.saturating_sub(1)).unwrap_or(&"").trim(), 200);
        text += &format!("  File \"script.py\", line {line}\n    {code}\n{fault}\n");
    }
    if faults.len() > MAX_FAULTS {
        text += &format!("And {} more.\n", faults.len() - MAX_FAULTS);
    }
    text
}
