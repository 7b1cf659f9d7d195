//! `preview`, `generate` and `pull`.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use protoagent_generator::internal::{Level, Tool, write_definitions};

use super::args::{Flags, Language, Preview};
use super::terminal::{self, count};
use super::with_host;
use crate::host::{Need, prompt_detail};
use crate::sources::watch::Fingerprint;
use crate::toolbox::Toolbox;
use crate::{Error, Host};

async fn load(host: &Host) -> Result<Arc<Toolbox>, Error> {
    let toolbox = host.0.toolbox(Need::Text).await?;
    terminal::show(
        toolbox.faults.iter().map(|(_, fault)| fault),
        Level::Warning,
    );
    Ok(toolbox)
}

pub(super) async fn preview(host: &Host, lang: Preview, names: &[String]) -> Result<bool, Error> {
    let toolbox = load(host).await?;
    let covered = || {
        toolbox
            .catalog
            .tools()
            .iter()
            .filter(|tool| toolbox.covers(tool, &host.0.selection))
    };
    let is_named =
        |tool: &Tool, name: &String| tool.definition().name == *name || tool.python_name() == name;
    if let Some(name) = names
        .iter()
        .find(|name| !covered().any(|tool| is_named(tool, name)))
    {
        let cause = if toolbox.get(name).is_some() {
            "is not selected, or is never bridged"
        } else {
            "is not a tool"
        };
        let known = covered().map(|tool| tool.definition().name.as_str());
        let help = if Path::new(name).is_file() {
            "name a file of definitions with --schemas"
        } else {
            "`protoagent-tools list` shows every tool"
        };
        return Err(Error::new(format!("`{name}` {cause}")).suggesting(name, known, help));
    }
    let shown = |tool: &Tool| {
        toolbox.covers(tool, &host.0.selection)
            && (names.is_empty() || names.iter().any(|name| is_named(tool, name)))
    };
    let (text, extension) = match lang {
        Preview::Python => (toolbox.catalog.python(&shown), Some("py")),
        Preview::Rust => (toolbox.catalog.rust(&shown), Some("rs")),
        Preview::Prompt => (
            toolbox
                .catalog
                .prompt(
                    &shown,
                    prompt_detail(&host.0.settings),
                    host.0.settings.budget,
                )
                .text,
            None,
        ),
    };
    match extension.filter(|_| terminal::has_colour(&std::io::stdout())) {
        Some(extension) => terminal::print(&terminal::highlight(&text, extension)),
        None => terminal::print(&text),
    }
}

/// Runs until it is interrupted. A fault is shown, and the next edit tried.
pub(super) async fn watch(flags: &Flags, lang: Preview, names: &[String]) -> Result<bool, Error> {
    const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J\x1b[3J";
    loop {
        let settings = flags.one_shot_settings();
        let sources = settings
            .iter()
            .flat_map(|settings| [&settings.schemas, &settings.tools_dir, &settings.mcp_config])
            .flatten();
        let paths: Vec<_> = sources.cloned().chain(flags.config_file()).collect();
        if paths.is_empty() || paths.iter().any(|path| path == Path::new("-")) {
            return Err(Error::new("--watch needs files to watch")
                .with_help("name them with --schemas, --tools-dir or --mcp-config"));
        }
        let seen = Fingerprint::of(&paths);
        if std::io::stdout().is_terminal() {
            terminal::print(CLEAR_SCREEN)?;
        }
        if let Err(error) =
            async { with_host(settings?, async |host| preview(host, lang, names).await).await }
                .await
        {
            terminal::show(&error.0, Level::Error);
        }
        terminal::aside("Watching for changes. Ctrl-C stops.");
        while Fingerprint::of(&paths) == seen {
            tokio::time::sleep(Fingerprint::INTERVAL).await;
        }
    }
}

pub(super) async fn files(
    host: &Host,
    folder: &Path,
    only: Option<Language>,
    check: bool,
) -> Result<bool, Error> {
    let toolbox = load(host).await?;
    // The process is about to end, and freeing the catalog piece by piece would take a tenth of its time.
    std::mem::forget(Arc::clone(&toolbox.catalog));
    let covered = |tool: &Tool| toolbox.covers(tool, &host.0.selection);
    let mut is_fresh = true;
    for language in only.map_or(vec![Language::Python, Language::Rust], |only| vec![only]) {
        let (path, text) = match language {
            Language::Python => (
                folder.join("protoagent_tools.py"),
                toolbox.catalog.python(&covered),
            ),
            Language::Rust => (
                folder.join("protoagent_tools.rs"),
                toolbox.catalog.rust(&covered),
            ),
        };
        if holds(&path, &text) {
            terminal::note(&format!("{} is up to date", path.display()));
        } else if check {
            terminal::note(&format!(
                "{} is stale: run this again without --check",
                path.display()
            ));
            is_fresh = false;
        } else {
            replace(&path, &text)?;
            terminal::note(&format!("wrote {}", path.display()));
        }
    }
    Ok(is_fresh)
}

pub(super) async fn pull(host: &Host, path: &Path) -> Result<bool, Error> {
    let toolbox = load(host).await?;
    let covered = toolbox
        .catalog
        .tools()
        .iter()
        .filter(|tool| toolbox.covers(tool, &host.0.selection));
    let definitions: Vec<_> = covered.map(Tool::definition).collect();
    let text = write_definitions(&definitions);
    if path == Path::new("-") {
        return terminal::print(&text);
    }
    if !holds(path, &text) {
        replace(path, &text)?;
    }
    terminal::note(&format!(
        "{} holds {}",
        path.display(),
        count(definitions.len(), "tool")
    ));
    Ok(true)
}

/// A checkout with CRLF line ends is not stale.
fn holds(path: &Path, text: &str) -> bool {
    path.is_file()
        && std::fs::read_to_string(path)
            .is_ok_and(|old| old == text || old.replace("\r\n", "\n") == text)
}

/// A reader sees the old file or the new one, never a part.
fn replace(path: &Path, text: &str) -> Result<(), Error> {
    let write = || {
        if path.exists() && !path.is_file() {
            return std::fs::write(path, text);
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        file.write_all(text.as_bytes())?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|cause| Error::io("can't write", path, &cause))
}
