//! `doctor`: tries all that the settings need, and says what to do about each failure.
//!
//! Each part is tried on a host of its own, so that one fault hides no other.

mod protections;
mod report;
mod scripts;
mod sources;

use self::report::{Check, Report, WouldRun};
use super::args::Flags;
use super::interrupt::Interrupt;
use super::status::Status;
use super::terminal;
use crate::sandbox::check_grants;
use crate::{Error, Host, HostErrorKind, Settings};

pub(super) async fn examine(
    flags: &Flags,
    as_json: bool,
    interrupt: Interrupt,
) -> Result<Status, Error> {
    let report = tokio::select! {
        biased;
        () = interrupt => return Ok(Status::Failure),
        report = report(flags) => report?,
    };
    if as_json {
        terminal::print(&format!("{:#}\n", report.to_json()))?;
    } else {
        terminal::print_untrusted(&report.to_text())?;
    }
    Ok(Status::success_if(report.is_healthy()))
}

async fn report(flags: &Flags) -> Result<Report, Error> {
    let mut checks = Vec::new();
    let mut settings = flags.settings().unwrap_or_else(|error| {
        let detail = "can't be read, so the rest is tried with the flags alone";
        checks.push(Check::new("config", detail).failed(error));
        flags.laid_over(Settings::default())
    });
    settings.prestart = Some(0);
    let has_config = checks.is_empty();

    // The probe comes before any script, which would otherwise be judged by a cached answer.
    let findings = on_host(bare(&settings), async |host| Ok(host.probe_afresh().await)).await?;
    let script_checks = scripts::checks(&settings).await;
    let sandbox_check = protections::for_scripts(&settings, &findings);
    let has_failure = sandbox_check.has_failed() || script_checks.iter().any(Check::has_failed);
    let can_run_scripts = has_config && !has_failure;
    checks.extend(script_checks);
    checks.extend(scripts::local_python_beside_launcher(&settings).await);
    checks.extend(protections::each(&settings, &findings));
    checks.push(sandbox_check);
    checks.extend(protections::for_user_tools(&settings, &findings));
    checks.extend(sources::checks(&settings).await);

    let (together, would_start) = try_together(&settings).await;
    checks.push(together.without_faults_in(&checks));
    Ok(Report {
        checks,
        sandbox: protections::as_in_a_run(&settings, &findings)?,
        would_run: WouldRun {
            serve: can_run_scripts && would_start.serve,
            libraries: can_run_scripts && would_start.libraries,
        },
    })
}

/// What shows only with all the settings at once, such as a name in `allow` that no source has.
async fn try_together(settings: &Settings) -> (Check, WouldRun) {
    let mut check = Check::new(
        "settings",
        "the selection, the grants and the files to write",
    );
    let mut would = WouldRun {
        serve: false,
        libraries: false,
    };
    let mut warnings = Vec::new();
    let tried = on_host(settings.clone(), async |host| {
        let strictly = host.try_tools().await;
        would.libraries = strictly.is_ok();
        would.serve = would.libraries;
        let mut leniently = Ok(());
        if strictly
            .as_ref()
            .is_err_and(|error| error.kind() == HostErrorKind::Server)
        {
            // `serve` does without a server that is down.
            host.start_servers_in_background();
            leniently = host.try_tools().await;
            would.serve = leniently.is_ok();
        }
        warnings = host.take_warnings();
        leniently.and(strictly)
    });
    let mut errors = Vec::from_iter(tried.await.err());
    errors.extend(
        settings
            .grants
            .values()
            .filter_map(|grants| check_grants(grants).err()),
    );
    if let Some(folder) = &settings.output_dir
        && let Err(cause) = std::fs::create_dir_all(folder)
    {
        errors.push(Error::io("can't create the output folder", folder, &cause));
        (would.serve, would.libraries) = (false, false);
    }

    check = check.warned(
        warnings
            .into_iter()
            .flat_map(|text| Error::new(text).into_faults()),
    );
    for error in errors {
        check = check.failed(error);
    }
    (check, would)
}

/// The settings with no source, no selection, and no file to write.
fn bare(settings: &Settings) -> Settings {
    Settings {
        secrets: settings.secrets.clone(),
        launcher: settings.launcher.clone(),
        launcher_timeout: settings.launcher_timeout,
        python: settings.python.clone(),
        timeout: settings.timeout,
        sandbox: settings.sandbox,
        transport: settings.transport,
        prestart: settings.prestart,
        max_memory: settings.max_memory,
        max_processes: settings.max_processes,
        max_scratch: settings.max_scratch,
        grants: settings.grants.clone(),
        script_grants: settings.script_grants.clone(),
        file: settings.file.clone(),
        logs_servers: settings.logs_servers,
        ..Settings::default()
    }
}

/// Does `work` on a new host, and closes that.
async fn on_host<T>(
    settings: Settings,
    work: impl AsyncFnOnce(&Host) -> Result<T, Error>,
) -> Result<T, Error> {
    let host = Host::new(settings)?;
    let result = work(&host).await;
    host.close().await;
    result
}
