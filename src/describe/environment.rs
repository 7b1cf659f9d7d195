//! What a model can't guess about the place where its script runs.

use std::path::PathBuf;
use std::time::Duration;

use protoagent_generator::internal::SourceId;

use super::execute_code::{ScriptContext, Surface};
use crate::guest::Helper;
use crate::text::list_some;

const MAX_ASKING_NAMED: usize = 8;

/// A few lines, each of which says what really applies to these runs.
pub(super) fn describe(context: &ScriptContext, surface: Surface) -> String {
    let lines = [
        Some(limits(context)),
        Some(folder(context, surface)),
        (surface != Surface::Text).then(|| images(context)),
        packages(context),
        workspace(context),
        approval(context),
    ];
    let lines = lines.into_iter().flatten().chain(exceptions(context));
    lines.map(|line| line + "\n").collect()
}

fn limits(context: &ScriptContext) -> String {
    let ScriptContext {
        settings, options, ..
    } = context;
    let limits = options.limits(settings);
    // A call's limit follows the time that a model asks for, unless the operator has set it.
    let longest_run = match settings.call_timeout {
        Some(_) => options.max_timeout(settings),
        None => limits.timeout,
    };
    let for_a_call = if limits.call_timeout < longest_run {
        format!(" ({} s for one call)", seconds(limits.call_timeout))
    } else {
        String::new()
    };
    format!(
        "A script has {} s{for_a_call}, {} calls and {} characters of output.",
        seconds(limits.timeout),
        limits.max_calls,
        limits.output_truncate,
    )
}

pub(super) fn seconds(duration: Duration) -> f64 {
    duration.as_secs_f64()
}

fn folder(context: &ScriptContext, surface: Surface) -> String {
    let start = if context.has_sessions(surface) {
        "It starts afresh, unless you give `session`. It runs"
    } else {
        "It starts afresh. It runs"
    };
    let fate = match context.settings.output_dir {
        Some(_) => "are kept for the user",
        None => "don't reach the user",
    };
    format!(
        "{start} in a folder of its own, whose files {fate}. It reaches other files and the network only through tools."
    )
}

fn images(context: &ScriptContext) -> String {
    let display = context.helper_name(Helper::Display);
    format!(
        "`{display}(x)` shows you an image: a tool's result, a file of the script's, bytes or a figure. So does `plt.show()`."
    )
}

fn packages(context: &ScriptContext) -> Option<String> {
    let python = context.python.as_ref()?;
    let version = format!("Python is 3.{}", python.minor_version);
    Some(match &python.notable_packages[..] {
        [] => format!("{version}; count on its standard library alone."),
        packages => format!("{version}, with {}.", packages.join(", ")),
    })
}

fn workspace(context: &ScriptContext) -> Option<String> {
    let tools = context.toolbox.bridged(&context.options.fence);
    let mut built_in = tools
        .iter()
        .filter(|tool| tool.definition().source == SourceId::Builtin);
    let has_file_tools = built_in.any(|tool| tool.name() != "current_time");
    let folders = &context.settings.workspace;
    if !has_file_tools || folders.is_empty() {
        return None;
    }
    let start = if folders.len() == 1 {
        "it"
    } else {
        "the first"
    };
    Some(format!(
        "The workspace is {}. Only tools read it, not `open` or pandas. Their relative paths start from {start}.",
        absolute_paths(folders)
    ))
}

fn approval(context: &ScriptContext) -> Option<String> {
    let tools = context.toolbox.bridged(&context.options.fence);
    let asking = tools.iter().filter(|tool| tool.asks());
    let names: Vec<_> = asking.map(|tool| tool.function_name().to_owned()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "The user is asked about each call of {}, while the script waits; a no raises ToolBlockedError. Calls made together from threads share one question.",
            list_some(&names, MAX_ASKING_NAMED, "more")
        )
    })
}

/// What a script may reach without tools.
fn exceptions(context: &ScriptContext) -> Vec<String> {
    let mut lines = Vec::new();
    let grants = &context.settings.script_grants;
    for (access, paths) in [("read", &grants.read), ("read and write", &grants.write)] {
        if !paths.is_empty() {
            let paths = match context.settings.launcher {
                Some(_) => listed(paths.iter().cloned()),
                None => absolute_paths(paths),
            };
            lines.push(format!("As an exception, a script may {access}: {paths}."));
        }
    }
    if grants.network {
        lines.push("As an exception, a script may use the network.".to_owned());
    }
    lines
}

fn absolute_paths(paths: &[PathBuf]) -> String {
    let absolute = paths
        .iter()
        .filter_map(|path| std::path::absolute(path).ok());
    listed(absolute)
}

fn listed(paths: impl Iterator<Item = PathBuf>) -> String {
    let shown: Vec<_> = paths.map(|path| path.display().to_string()).collect();
    shown.join(", ")
}
