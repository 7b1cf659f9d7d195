//! The `protoagent-tools` command. It is in the library so that the Python package can carry it too.

mod args;
mod call;
mod check_scripts;
mod diff;
mod doctor;
mod files;
mod generate;
mod help;
mod hosting;
mod input;
mod inspect;
mod interrupt;
mod live_calls;
mod live_output;
mod login;
mod new;
mod pairs;
mod prompt;
mod run;
mod spools;
mod status;
mod terminal;
mod watch;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;
use std::time::Duration;

use clap::Parser;

use self::args::{Cli, Command, Flags};
use self::files::FileUpdater;
use self::hosting::with_host;
use self::interrupt::{Interrupt, interrupt};
use self::spools::Spools;
use self::status::Status;
use crate::serve::{serve, serve_http};
use crate::{Error, Host, stderr};

/// Runs the command and returns its exit status.
///
/// `before_serving` lets the program that owns the process prepare it for the long life of `serve`.
pub fn main(arguments: impl IntoIterator<Item = OsString>, before_serving: fn()) -> u8 {
    let arguments = Vec::from_iter(arguments);
    let status = match Cli::try_parse_from(&arguments) {
        Ok(cli) => {
            if matches!(cli.command, Command::Serve { .. }) {
                before_serving();
            }
            #[cfg(windows)]
            let execute_on_runtime = |cli| windows::prepared(cli, || execute_on_runtime(cli));
            execute_on_runtime(&cli).unwrap_or_else(report)
        }
        // `--help` and `--version` come this way too.
        Err(error) => {
            let error = help::narrowed(error, &arguments);
            _ = error.print();
            if error.use_stderr() {
                Status::Unusable
            } else {
                Status::Success
            }
        }
    };
    status as u8
}

fn report(error: Error) -> Status {
    terminal::show_error(error);
    Status::Unusable
}

fn execute_on_runtime(cli: &Cli) -> Result<Status, Error> {
    // With one thread, a call crosses no thread on its way through.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::new(format!("can't start: {cause}")))?;
    let status = runtime.block_on(execute_and_flush(cli));
    // A read of standard input may never return.
    runtime.shutdown_timeout(Duration::from_millis(100));
    Ok(status)
}

async fn execute_and_flush(Cli { command, flags }: &Cli) -> Status {
    let interrupt = interrupt();
    let has_timeouts = matches!(
        command,
        Command::Run(_) | Command::Exec { .. } | Command::Call(_) | Command::Serve { .. }
    );
    let spools = has_timeouts.then(Spools::start);
    let executed = execute(command, flags, interrupt.clone()).await;
    let mut status = executed.unwrap_or_else(report);
    let Some(spools) = spools else { return status };

    if matches!(command, Command::Serve { .. }) {
        // Its client may never read the log.
        stderr::flush().await;
        return status;
    }
    spools.flush(interrupt.clone()).await;
    if let Some(cause) = spools.stdout.take_error()
        && let Err(error) = terminal::check_printing(Err(cause))
    {
        status = report(error);
        spools.flush(interrupt).await;
    }
    status
}

async fn execute(command: &Command, flags: &Flags, interrupt: Interrupt) -> Result<Status, Error> {
    let settings = match command {
        Command::Completions { shell } => return completions(*shell),
        Command::New { name } => return new::tool(name, &flags.settings()?),
        Command::Preview(given) if given.watch => return watch::preview(flags, given).await,
        Command::Generate(given) if given.watch => return watch::generate(flags, given).await,
        Command::Diff(arguments) => return diff::report(arguments, flags).await,
        Command::Doctor { json } => return doctor::examine(flags, *json, interrupt).await,
        Command::Serve { .. } => flags.settings()?,
        Command::Call(given) => {
            let mut settings = flags.one_off_settings()?;
            settings.allow.push(given.name.clone());
            settings
        }
        Command::Generate(_) => flags.generating_settings()?,
        _ => flags.one_off_settings()?,
    };
    with_host(settings, async |host| {
        execute_on_host(command, host, interrupt).await
    })
    .await
}

async fn execute_on_host(
    command: &Command,
    host: &Host,
    interrupt: Interrupt,
) -> Result<Status, Error> {
    match command {
        Command::List { json } => inspect::list(host, *json).await,
        Command::Check { scripts, widened } => match scripts[..] {
            [] => inspect::check(host, *widened).await,
            _ => check_scripts::check(host, scripts).await,
        },
        Command::Search { query, limit } => inspect::search(host, &query.join(" "), *limit).await,
        Command::Describe { tools } => inspect::describe(host, tools).await,
        Command::Preview(given) => generate::preview(host, given).await,
        Command::Generate(given) => {
            generate::files(host, given, &mut FileUpdater::new(given.check)).await
        }
        Command::Pull { out, strict } => generate::pull(host, out, *strict).await,
        Command::Run(arguments) => run::script(host, arguments, interrupt).await,
        Command::Exec { program, output } => run::program(host, program, output, interrupt).await,
        Command::Call(given) => call::call(host, given, interrupt).await,
        Command::Login(given) => login::log_in(host, given).await,
        Command::Logout { server } => login::log_out(host, server).await,
        Command::Serve { http } => {
            match http {
                None => serve(host, interrupt).await?,
                Some(address) => serve_http(host, address, interrupt, self::interrupt()).await?,
            }
            Ok(Status::Success)
        }
        Command::Completions { .. }
        | Command::Diff(_)
        | Command::Doctor { .. }
        | Command::New { .. } => {
            unreachable!("these need no host, and have returned")
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Status, Error> {
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut help::command_line(),
        "protoagent-tools",
        &mut script,
    );
    terminal::print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Success)
}
