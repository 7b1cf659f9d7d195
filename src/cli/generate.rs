//! `preview`, `generate` and `pull`.

use std::io::{self, IsTerminal};
use std::path::Path;

use protoagent_generator::internal::Level;

use super::args::{GenerateArguments, Language, PreviewArguments, PreviewKind};
use super::files::{FileUpdater, write_if_changed};
use super::status::Status;
use super::terminal::{self, count};
use crate::describe::{GeneratedText, TextKind};
use crate::{Error, Host};

const GENERATED_FILES: [(Language, TextKind, &str); 2] = [
    (
        Language::Python,
        TextKind::PythonStub,
        "protoagent_tools.py",
    ),
    (
        Language::Rust,
        TextKind::RustBindings,
        "protoagent_tools.rs",
    ),
];

/// The text of the tools named, or of all if none is.
async fn load(host: &Host, names: &[String]) -> Result<GeneratedText, Error> {
    let generated = host.generated_text().await?;
    terminal::show(generated.faults(), Level::Warning);
    let generated = generated.only(names)?;
    terminal::show(generated.warnings(), Level::Warning);
    Ok(generated)
}

pub(super) async fn preview(host: &Host, given: &PreviewArguments) -> Result<Status, Error> {
    let generated = load(host, &given.tools).await?;
    let is_close_look = given.watch || !given.tools.is_empty();
    let is_excerpt = is_close_look && !given.full && io::stdout().is_terminal();
    let (kind, extension) = match (given.lang, is_excerpt) {
        (PreviewKind::Python, false) => (TextKind::PythonStub, Some("py")),
        (PreviewKind::Python, true) => (TextKind::PythonExcerpt, Some("py")),
        (PreviewKind::Rust, false) => (TextKind::RustBindings, Some("rs")),
        (PreviewKind::Rust, true) => (TextKind::RustExcerpt, Some("rs")),
        (PreviewKind::Prompt, _) => (TextKind::Prompt, None),
    };
    let mut text = generated.render(kind);
    if let Some(extension) = extension
        && terminal::has_colour(&io::stdout())
    {
        text = terminal::highlight(&text, extension);
    }
    terminal::print(&text)?;
    if matches!(kind, TextKind::PythonExcerpt | TextKind::RustExcerpt) {
        terminal::aside("This is an excerpt. --full shows the whole file.");
    }
    Ok(Status::Success)
}

pub(super) async fn files(
    host: &Host,
    given: &GenerateArguments,
    updater: &mut FileUpdater,
) -> Result<Status, Error> {
    let generated = load(host, &[]).await?;
    for (language, kind, name) in GENERATED_FILES {
        if given.lang.is_none_or(|only| only == language) {
            updater.update(&given.out.join(name), &generated.render(kind))?;
        }
    }
    Ok(updater.status())
}

pub(super) async fn pull(host: &Host, path: &Path, is_strict: bool) -> Result<Status, Error> {
    if is_strict {
        let faults = host.generated_text().await?.faults_of_selection();
        if !faults.is_empty() {
            terminal::show(&faults, Level::Error);
            let faults = count(faults.len(), "fault");
            terminal::note(&format!(
                "nothing was written, since the tools have {faults}"
            ));
            return Ok(Status::Failure);
        }
    }
    let generated = load(host, &[]).await?;
    let text = generated.render(TextKind::Definitions);
    if path == Path::new("-") {
        terminal::print(&text)?;
        return Ok(Status::Success);
    }
    write_if_changed(path, &text)?;
    let tools = count(generated.tool_count(), "tool");
    terminal::note(&format!("{} holds {tools}", path.display()));
    Ok(Status::Success)
}
