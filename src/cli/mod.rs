//! The `protoagent-tools` command. It is in the library so that the Python package can carry it too.

mod args;
mod generate;
mod inspect;
mod new;
mod run;
mod terminal;

use std::ffi::OsString;
use std::time::Duration;

use clap::CommandFactory;
use protoagent_generator::internal::Level;

use crate::{Error, Host, Settings};
use args::{Cli, Command, Flags};

const UNUSABLE: u8 = 2;

/// Runs the command and returns its exit status.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, flags } = match Cli::read(&Vec::from_iter(arguments)) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { UNUSABLE } else { 0 };
        }
    };
    // One thread: a call then crosses no thread on its way through, and nothing idle has to be started.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let succeeded = runtime
        .map_err(|cause| Error::new(format!("can't start: {cause}")))
        .and_then(|runtime| {
            let succeeded = runtime.block_on(execute(command, flags));
            // A read of standard input may never return.
            runtime.shutdown_timeout(Duration::from_millis(100));
            succeeded
        });
    match succeeded {
        Ok(succeeded) => u8::from(!succeeded),
        Err(error) => {
            terminal::show(&error.0, Level::Error);
            UNUSABLE
        }
    }
}

async fn execute(command: Command, flags: Flags) -> Result<bool, Error> {
    let settings = match &command {
        Command::Completions { shell } => return completions(*shell),
        Command::New { name } => return new::tool(name, &flags.into_settings()?),
        Command::Preview {
            names,
            lang,
            watch: true,
        } => return generate::watch(&flags, *lang, names).await,
        Command::Serve => flags.into_settings()?,
        Command::Call { name, .. } => {
            let mut settings = flags.one_shot_settings()?;
            settings.allow.push(name.clone());
            settings
        }
        _ => flags.one_shot_settings()?,
    };
    let work = async |host: &Host| match command {
        Command::List { json } => inspect::list(host, json).await,
        Command::Check { widened } => inspect::check(host, widened).await,
        Command::Search { query, limit } => inspect::search(host, &query.join(" "), limit).await,
        Command::Describe { names } => inspect::describe(host, &names).await,
        Command::Preview { names, lang, .. } => generate::preview(host, lang, &names).await,
        Command::Generate { out, lang, check } => generate::files(host, &out, lang, check).await,
        Command::Pull { out } => generate::pull(host, &out).await,
        Command::Run { script, json } => run::script(host, &script, json).await,
        Command::Exec { program, json } => run::program(host, program, json).await,
        Command::Call { name, arguments } => run::call(host, &name, &arguments).await,
        Command::Serve => crate::serve::serve(host, run::interrupted())
            .await
            .map(|()| true),
        Command::Completions { .. } | Command::New { .. } => {
            unreachable!("these need no host, and have returned")
        }
    };
    with_host(settings, work).await
}

async fn with_host(
    settings: Settings,
    work: impl AsyncFnOnce(&Host) -> Result<bool, Error>,
) -> Result<bool, Error> {
    let host = Host::new(settings)?;
    let succeeded = work(&host).await;
    host.close().await;
    terminal::warn(host.take_warnings());
    succeeded
}

fn completions(shell: clap_complete::Shell) -> Result<bool, Error> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "protoagent-tools", &mut script);
    terminal::print(&String::from_utf8_lossy(&script))
}
