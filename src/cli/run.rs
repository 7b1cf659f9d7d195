//! `run`, `exec` and `call`.

use std::ffi::OsString;
use std::io::{IsTerminal, Read, Write};
use std::path::Path;

use protoagent_generator::internal::decode_text;
use protoagent_runtime::server::Request;

use super::terminal::{self, count, one_line};
use crate::run::SCRIPT_LIMIT;
use crate::selection::Selector;
use crate::text::shorten;
use crate::{AuditRow, Error, Host, Outcome, RunOptions};

const FRAME_LIMIT: usize = 32 << 20;

pub(super) async fn script(host: &Host, path: &Path, as_json: bool) -> Result<bool, Error> {
    let script = read(path, SCRIPT_LIMIT, "a script")?;
    let mut outcome = host.run_with(&script, &attended(host, as_json)).await?;
    let settings = &host.0.settings;
    let has_more_tools = !settings.mcp_config.is_empty() || !settings.tools_dir.is_empty();
    if !outcome.ok && has_more_tools && !host.0.selection.is_explicit {
        outcome.warnings.push(
            "no MCP or user tool was allowed: add --allow NAME or --allow mcp:SERVER".to_owned(),
        );
    }
    conclude(outcome, as_json)
}

pub(super) async fn program(
    host: &Host,
    words: Vec<OsString>,
    as_json: bool,
) -> Result<bool, Error> {
    conclude(host.exec(words, &attended(host, as_json)).await?, as_json)
}

pub(super) async fn call(host: &Host, name: &str, arguments: &str) -> Result<bool, Error> {
    let text = if arguments == "-" {
        read(Path::new("-"), FRAME_LIMIT, "a call's arguments")?
    } else {
        arguments.to_owned()
    };
    let unreadable = |cause| {
        Error::new(format!("can't read the arguments: {cause}"))
            .with_help(r#"pass one object, such as '{"path": "a.txt"}'"#)
    };
    let arguments = Request::read_arguments(&text).map_err(unreadable)?;
    let selector = Selector::parse(name);
    let name = selector
        .tool_name()
        .ok_or_else(|| Error::new(format!("`{name}` is a server, not a tool")))?;
    match host
        .try_call(
            name,
            arguments,
            &RunOptions::default().cancel_on(interrupted()),
        )
        .await?
    {
        Ok(output) => {
            let others = output
                .blocks
                .iter()
                .filter(|block| block["type"] != "text")
                .count();
            if others > 0 {
                terminal::note(&format!(
                    "note: the result also has {}, which a script reads in `.blocks`",
                    count(others, "image or resource block")
                ));
            }
            terminal::print(&format!("{:#}\n", output.result))
        }
        Err(error) => {
            terminal::note(&format!("error: {error}"));
            Ok(false)
        }
    }
}

fn read(path: &Path, limit: usize, what: &str) -> Result<String, Error> {
    let (label, source): (_, std::io::Result<Box<dyn Read>>) = match path.to_str() {
        Some("-") => (Path::new("<stdin>"), Ok(Box::new(std::io::stdin()))),
        _ => (
            path,
            std::fs::File::open(path).map(|file| Box::new(file) as _),
        ),
    };
    let mut bytes = Vec::new();
    source
        .and_then(|source| source.take(limit as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io("can't read", label, &cause))?;
    if bytes.len() > limit {
        return Err(Error::new(format!(
            "{} is over the limit of {} MiB for {what}",
            label.display(),
            limit >> 20
        )));
    }
    Ok(decode_text(&label.display().to_string(), &bytes)?)
}

/// Shows a person the calls as they happen, and lets an interrupt end the run in order.
fn attended(host: &Host, as_json: bool) -> RunOptions {
    if !as_json && std::io::stderr().is_terminal() {
        host.add_sink(|row: &AuditRow| {
            let ending = if row.success {
                "ok".to_owned()
            } else {
                shorten(&one_line(&row.result_summary), 100)
            };
            let (tool, arguments) = (
                row.tool.trim_start_matches("ptc:"),
                shorten(&row.args.to_string(), 80),
            );
            terminal::aside(&one_line(&format!(
                "> {tool} {arguments} ({:.1} ms): {ending}",
                row.duration_ms
            )));
        });
    }
    RunOptions::default().cancel_on(interrupted())
}

fn conclude(outcome: Outcome, as_json: bool) -> Result<bool, Error> {
    if as_json {
        terminal::print(&format!("{}\n", serde_json::json!(outcome)))?;
    } else {
        terminal::print(&outcome.stdout)?;
        _ = std::io::stderr().write_all(outcome.stderr.as_bytes());
        if let Some(already_run) = outcome
            .calls_already_run()
            .filter(|_| !outcome.calls.is_empty())
        {
            terminal::note(&already_run);
        }
        if std::io::stderr().is_terminal() {
            let kept_out = outcome
                .result_bytes
                .saturating_sub((outcome.stdout.len() + outcome.stderr.len()) as u64);
            let calls = count(outcome.calls.len(), "call");
            terminal::aside(&format!(
                "{calls} in {:.0} ms; {kept_out} bytes of results kept out of the model's context",
                outcome.duration_ms
            ));
        }
    }
    terminal::warn(outcome.warnings);
    Ok(outcome.ok)
}

/// Completes at Ctrl-C, or when the process is asked to end.
pub(super) async fn interrupted() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let (Ok(mut interrupt), Ok(mut terminate)) = (
            signal(SignalKind::interrupt()),
            signal(SignalKind::terminate()),
        ) {
            tokio::select! { _ = interrupt.recv() => return, _ = terminate.recv() => return }
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
