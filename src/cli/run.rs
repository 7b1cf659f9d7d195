//! `run` and `exec`.

use std::ffi::OsString;
use std::io::IsTerminal;

use super::args::{OutputFlags, RunArguments};
use super::interrupt::Interrupt;
use super::live_calls::LiveCalls;
use super::live_output::LiveOutput;
use super::status::Status;
use super::terminal::{self, count};
use super::{input, prompt};
use crate::options::CommandLine;
use crate::run::SCRIPT_LIMIT;
use crate::{Error, Host, Outcome, RunOptions};

pub(super) async fn script(
    host: &Host,
    given: &RunArguments,
    interrupt: Interrupt,
) -> Result<Status, Error> {
    let script = input::read(&given.script, SCRIPT_LIMIT, "a script")?;
    let file_name = given.script.file_name().filter(|name| *name != "-");
    let command_line = CommandLine {
        script_name: file_name.map(|name| name.to_string_lossy().into_owned()),
        arguments: given.arguments.clone(),
        on_output: None,
    };
    let (mut options, live) = interactive_options(host, command_line, &given.output, interrupt);
    for path in &given.files {
        options = options.file(path);
    }
    let mut outcome = host.run_with(&script, &options).await?;
    let settings = host.settings();
    let has_more_tools = !settings.mcp_config.is_empty()
        || !settings.mcp_servers.is_empty()
        || !settings.openapi.is_empty()
        || !settings.tools_dir.is_empty();
    if !outcome.ok && has_more_tools && !settings.selects_explicitly() {
        let advice = if settings.openapi.is_empty() {
            "no MCP or user tool was allowed: add --allow NAME or --allow mcp:SERVER"
        } else {
            "no operation of an API was allowed: add --allow NAME or --allow openapi:API"
        };
        outcome.warnings.push(advice.to_owned());
    }
    print_outcome(host, &outcome, live)
}

pub(super) async fn program(
    host: &Host,
    words: &[OsString],
    flags: &OutputFlags,
    interrupt: Interrupt,
) -> Result<Status, Error> {
    let (options, live) = interactive_options(host, CommandLine::default(), flags, interrupt);
    print_outcome(host, &host.exec(words, &options).await?, live)
}

/// Shows a person the output and the calls as they happen.
///
/// There is no live output if the outcome is wanted as JSON.
fn interactive_options(
    host: &Host,
    mut command_line: CommandLine,
    flags: &OutputFlags,
    interrupt: Interrupt,
) -> (RunOptions, Option<LiveOutput>) {
    let mut options = attended_options(interrupt);
    let mut live = None;
    if !flags.json {
        if std::io::stderr().is_terminal() {
            let calls = LiveCalls::default();
            options = options.on_event(move |event| calls.show(event));
        }
        let settings = host.settings();
        let is_watched = std::io::stdout().is_terminal() && settings.output_truncate.is_none();
        let is_whole = flags.full_output || is_watched;
        let output = LiveOutput::new((!is_whole).then(|| settings.output_truncate()));
        if is_whole {
            options = options.also_cancelled_by(output.reader_gone());
        }
        live = Some(output);
    } else if flags.full_output {
        options = options.output_truncate(usize::MAX);
    }
    command_line.on_output = live.as_ref().map(LiveOutput::receiver);
    options.command_line = Some(command_line);
    (options, live)
}

/// Lets an interrupt end the work in order, and the person at the terminal answer its questions.
pub(super) fn attended_options(interrupt: Interrupt) -> RunOptions {
    let mut options = RunOptions::default().cancel_on(interrupt);
    options.approver = prompt::approver();
    options
}

fn print_outcome(
    host: &Host,
    outcome: &Outcome,
    live: Option<LiveOutput>,
) -> Result<Status, Error> {
    let mut was_cut = outcome.truncated;
    if let Some(live) = live {
        let shown = live.finish(&outcome.stderr);
        was_cut = shown.was_cut;
        if !outcome.ok && !outcome.calls.is_empty() {
            terminal::note(&outcome.calls_already_run());
        }
        mention_files_and_blocks(host, outcome);
        if std::io::stderr().is_terminal() {
            terminal::aside(&summary(outcome, shown.bytes as u64));
        }
    } else {
        terminal::print(&format!("{}\n", serde_json::json!(outcome)))?;
    }
    if was_cut {
        terminal::note("warning: the middle of the output was cut: --full-output gives all of it");
    }
    terminal::warn(&outcome.warnings);
    Ok(Status::success_if(outcome.ok))
}

fn mention_files_and_blocks(host: &Host, outcome: &Outcome) {
    let kept = outcome.list_files(true);
    if !kept.is_empty() {
        terminal::note(&format!("note: kept {kept}"));
    }
    let lost = outcome.list_files(false);
    if !lost.is_empty() {
        let advice = if host.settings().output_dir.is_some() {
            ""
        } else {
            ". --output-dir DIR keeps a script's files"
        };
        terminal::note(&format!("warning: not kept: {lost}{advice}"));
    }
    if !outcome.blocks.is_empty() {
        let blocks = count(outcome.blocks.len(), "block");
        terminal::note(&format!(
            "note: the script displayed {blocks}, such as images, which only --json gives"
        ));
    }
}

fn summary(outcome: &Outcome, printed: u64) -> String {
    format!(
        "{} in {:.0} ms; {} bytes of results kept out of the model's context",
        count(outcome.calls.len(), "call"),
        outcome.duration_ms,
        outcome.result_bytes.saturating_sub(printed)
    )
}
