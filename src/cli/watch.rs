//! `--watch`, which does a command again after every edit, until it is interrupted.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::args::{Flags, GenerateArguments, PreviewArguments};
use super::files::FileUpdater;
use super::hosting::with_host;
use super::status::Status;
use super::{generate, terminal};
use crate::watch::{FileStamps, Fingerprint};
use crate::{Error, Host, Settings};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J\x1b[3J";

pub(super) async fn preview(flags: &Flags, given: &PreviewArguments) -> Result<Status, Error> {
    let clears_screen = io::stdout().is_terminal();
    let work = async |host: &Host, _: &mut FileUpdater| generate::preview(host, given).await;
    repeat(flags, Flags::one_off_settings, clears_screen, work).await
}

pub(super) async fn generate(flags: &Flags, given: &GenerateArguments) -> Result<Status, Error> {
    let work =
        async |host: &Host, updater: &mut FileUpdater| generate::files(host, given, updater).await;
    repeat(flags, Flags::generating_settings, false, work).await
}

/// Each time has a new host. A fault is shown, and the next edit tried.
async fn repeat(
    flags: &Flags,
    settings: fn(&Flags) -> Result<Settings, Error>,
    clears_screen: bool,
    work: impl AsyncFn(&Host, &mut FileUpdater) -> Result<Status, Error>,
) -> Result<Status, Error> {
    loop {
        let paths = watched_paths(flags)?;
        // Before the work, so that an edit during it counts.
        let seen = FileStamps::of(&paths).await;
        if clears_screen {
            terminal::print(CLEAR_SCREEN)?;
        }
        let mut updater = FileUpdater::new(false);
        let working = async {
            with_host(settings(flags)?, async |host| {
                work(host, &mut updater).await
            })
            .await
        };
        if let Err(error) = working.await {
            terminal::show_error(error);
        }
        terminal::aside("Watching for changes. Ctrl-C stops.");
        while !seen.is_outdated_by(&FileStamps::of(&paths).await, &updater.written) {
            tokio::time::sleep(Fingerprint::INTERVAL).await;
        }
    }
}

fn watched_paths(flags: &Flags) -> Result<Vec<PathBuf>, Error> {
    // While the config file is broken, it alone is watched.
    let settings = flags.one_off_settings().unwrap_or_default();
    let mut paths = [settings.schemas, settings.tools_dir, settings.mcp_config].concat();
    let apis = settings.openapi.values();
    paths.extend(apis.filter_map(|api| api.file_named(&api.document)));
    paths.extend(settings.names);
    paths.extend(flags.config_file());
    if paths.is_empty() || paths.iter().any(|path| path == Path::new("-")) {
        return Err(Error::new("--watch needs files to watch")
            .with_help("name them with --schemas, --tools-dir or --mcp-config"));
    }
    Ok(paths)
}
