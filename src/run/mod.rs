//! One run: a stub, a token, a confined process, and its calls served until it ends.

mod outcome;
mod spares;
mod start;
mod typecheck;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;

use tracing::Instrument;

pub use outcome::{CallRecord, Outcome};
pub(crate) use spares::Spares;
use start::{Recipe, Started, Timing};

use crate::dispatch::Dispatcher;
use crate::host::{Need, Shared};
use crate::process::{Capture, describe_exit};
use crate::{Confinement, Error, RunOptions, Sandbox, Transport, Via};

pub(crate) const SCRIPT_LIMIT: usize = 1 << 20;

pub(crate) async fn script(
    host: &Arc<Shared>,
    script: &str,
    options: &RunOptions,
) -> Result<Outcome, Error> {
    if script.len() > SCRIPT_LIMIT {
        return Err(Error::new("the script is over the limit of 1 MiB"));
    }
    let script = script.strip_prefix('\u{feff}').unwrap_or(script);
    let confinement = confinement(host)?;
    let booting = async {
        let python = host.pythons.get(host.script_python()).await?;
        let booted = if host.spares.is_empty() {
            Some(start::boot(host, &python, Timing::OnDemand).await?)
        } else {
            None
        };
        Ok((python, booted))
    };
    let loading = async { tokio::try_join!(biased; booting, host.toolbox(Need::Run)) };
    let Some(((python, booted), toolbox)) = options.unless_cancelled(loading).await.transpose()?
    else {
        return Ok(Outcome::cancelled_early(confinement));
    };
    let dispatcher = Dispatcher::new(host, &toolbox, options, Via::Ptc)?;
    let recipe = Recipe::new(host, toolbox.stub(&options.fence), python);
    if host.settings.typecheck
        && let Some(report) = typecheck::vet(script, &toolbox, &recipe.stub, &recipe.python).await?
    {
        return Ok(Outcome::refused(
            report,
            &dispatcher.journal.run_id,
            confinement,
            host.take_warnings(),
        ));
    }

    let mut started = match booted {
        Some(booted) => recipe.furnish(host, booted).await?,
        None if let Some(spare) = host.spares.take(&recipe) => spare,
        None => recipe.start(host, Timing::OnDemand).await?,
    };
    started.begin(script).await?;
    let outcome = attend(host, started, dispatcher, options, confinement).await;
    Spares::refill_soon(host, recipe);
    outcome
}

pub(crate) async fn program(
    host: &Shared,
    words: &[OsString],
    options: &RunOptions,
) -> Result<Outcome, Error> {
    let confinement = confinement(host)?;
    let Some(toolbox) = options
        .unless_cancelled(host.toolbox(Need::Run))
        .await
        .transpose()?
    else {
        return Ok(Outcome::cancelled_early(confinement));
    };
    let dispatcher = Dispatcher::new(host, &toolbox, options, Via::Ptc)?;
    attend(
        host,
        start::program(host, words).await?,
        dispatcher,
        options,
        confinement,
    )
    .await
}

/// Does ahead of time all that the first run would, and fails where it would.
pub(crate) async fn prepare(host: &Shared) -> Result<(), Error> {
    confinement(host)?;
    let (toolbox, python) = tokio::try_join!(
        host.toolbox(Need::Run),
        host.pythons.get(host.script_python())
    )?;
    let options = RunOptions::default();
    Dispatcher::new(host, &toolbox, &options, Via::Ptc)?;
    host.spares
        .refill(
            host,
            &Recipe::new(host, toolbox.stub(&options.fence), python),
        )
        .await
}

fn confinement(host: &Shared) -> Result<Confinement, Error> {
    let settings = &host.settings;
    let confinement = Confinement::under(settings.sandbox())?;
    if settings.transport == Some(Transport::Tcp)
        && settings.sandbox() != Sandbox::Off
        && !settings.script_grants.network
    {
        return Err(Error::new("the sandbox would block a bridge over TCP")
            .with_help("add `--sandbox off`, or leave `--transport` out"));
    }
    Ok(confinement)
}

/// Serves the process's calls until it ends, runs out of time or is cancelled.
async fn attend(
    host: &Shared,
    started: Started,
    mut dispatcher: Dispatcher<'_>,
    options: &RunOptions,
    sandbox: Confinement,
) -> Result<Outcome, Error> {
    // Bound in this order so that, if the future is dropped, the processes die before their folder goes.
    let Started {
        folder,
        mut group,
        bridge,
    } = started;
    let began = Instant::now();
    dispatcher.journal.secrets.add(bridge.token());
    let span = tracing::info_span!(
        "run",
        run_id = &*dispatcher.journal.run_id,
        session_id = &*dispatcher.journal.session_id
    );
    let (Some(mut stdout), Some(mut stderr)) =
        (group.leader.stdout.take(), group.leader.stderr.take())
    else {
        return Err(Error::new("the process's pipes are missing"));
    };
    let (limit, timeout) = (host.settings.output_truncate(), host.settings.timeout());
    let (mut printed, mut logged) = (Capture::new(limit), Capture::new(limit));
    let mut drain =
        async || _ = tokio::join!(printed.drain(&mut stdout), logged.drain(&mut stderr));

    let serving = async {
        if let Err(error) = bridge
            .serve(|request| dispatcher.dispatch(request.tool, request.arguments))
            .await
        {
            tracing::debug!(%error, "the bridge closed");
        }
        std::future::pending::<()>().await;
    };
    let mut serving = Box::pin(serving.instrument(span));
    // Killed before its bridge closes, however the run ends. Or it would see its call fail, and act on that.
    let mut group = group;
    let (mut status, mut timed_out, mut cancelled) = (None, false, false);
    tokio::select! {
        ended = group.wait_while(drain()) => status = ended.ok(),
        () = &mut serving => {}
        () = tokio::time::sleep(timeout) => timed_out = true,
        () = options.cancelled() => cancelled = true,
    }
    group.kill();
    drop(serving);
    if timed_out || cancelled {
        _ = group.wait_while(drain()).await;
    }

    host.chores.spawn_blocking(move || drop(folder));

    let (printed, mut logged) = (printed.text(), logged.text());
    let ending = match status {
        _ if timed_out => Some(format!("Timed out after {timeout:?}.")),
        _ if cancelled => Some("Cancelled.".to_owned()),
        Some(status) if status.code().is_none() => {
            Some(format!("The process {}.", describe_exit(status)))
        }
        _ => None,
    };
    if let Some(ending) = ending {
        let separator = if logged.text.is_empty() || logged.text.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        logged.text += &format!("{separator}{ending}\n");
    }
    host.save_shapes().await;
    let mut notes = dispatcher.journal.take_notes();
    notes.warnings.extend(
        sandbox
            .warning(host.settings.sandbox())
            .into_iter()
            .chain(host.take_warnings()),
    );
    Ok(Outcome {
        ok: status.is_some_and(|status| status.success()),
        stdout: printed.text,
        stderr: logged.text,
        exit_code: status.and_then(|status| status.code()),
        timed_out,
        cancelled,
        truncated: printed.truncated || logged.truncated,
        sandbox,
        calls: notes.calls,
        result_bytes: notes.result_bytes,
        duration_ms: began.elapsed().as_micros() as f64 / 1000.0,
        run_id: dispatcher.journal.run_id.to_string(),
        warnings: notes.warnings,
    })
}
