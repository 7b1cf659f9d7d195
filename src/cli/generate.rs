//! `preview`, `generate` and `pull`.

use std::io::{self, IsTerminal};
use std::path::Path;

use protoagent_generator::internal::{self, Level};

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
    let language = match given.lang {
        PreviewKind::Python | PreviewKind::Prompt => internal::Language::Python,
        PreviewKind::Rust => internal::Language::Rust,
    };
    let views = generated.views();
    let findings = generated.name_findings(&views, &[language]);
    terminal::show(
        findings.faults.iter().chain(&findings.warnings),
        Level::Warning,
    );
    let is_close_look = given.watch || !given.tools.is_empty();
    let is_excerpt = is_close_look && !given.full && io::stdout().is_terminal();
    let (kind, extension) = match (given.lang, is_excerpt) {
        (PreviewKind::Python, false) => (TextKind::PythonStub, Some("py")),
        (PreviewKind::Python, true) => (TextKind::PythonExcerpt, Some("py")),
        (PreviewKind::Rust, false) => (TextKind::RustBindings, Some("rs")),
        (PreviewKind::Rust, true) => (TextKind::RustExcerpt, Some("rs")),
        (PreviewKind::Prompt, _) => (TextKind::Prompt, None),
    };
    let mut text = generated.render(&views, kind);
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
    let names_file = host.settings().names.as_deref();
    if given.out.is_none() && names_file.is_none() {
        return Err(Error::new("there is nothing to write")
            .with_help("name a folder with --out DIR, or a names file with --names FILE"));
    }
    let generated = load(host, &[]).await?;
    let languages: &[_] = match given.lang {
        Some(Language::Python) => &[internal::Language::Python],
        Some(Language::Rust) => &[internal::Language::Rust],
        None => &internal::Language::ALL,
    };
    let views = generated.views();
    let findings = generated.name_findings(&views, languages);
    terminal::show(&findings.warnings, Level::Warning);
    Error::if_any(findings.faults)?;

    // First, so that no code is written with names that aren't kept.
    if let Some(path) = names_file {
        terminal::show(&generated.leftover_names(&views, languages), Level::Warning);
        let (file, lock) = generated.extended_names(&views, languages);
        // A file that only remembers other versions of the types holds all that CI relies on.
        let passes = given.check && lock.fixes_same_as(file.lock());
        match file.text_with(&lock) {
            Some(text) if !passes => updater.update(path, &text)?,
            _ => terminal::note(&format!("{} is up to date", path.display())),
        }
    }
    for (language, kind, name) in GENERATED_FILES {
        if let Some(folder) = &given.out
            && given.lang.is_none_or(|only| only == language)
        {
            updater.update(&folder.join(name), &generated.render(&views, kind))?;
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
    let text = generated.render(&generated.views(), TextKind::Definitions);
    if path == Path::new("-") {
        terminal::print(&text)?;
        return Ok(Status::Success);
    }
    write_if_changed(path, &text)?;
    let tools = count(generated.tool_count(), "tool");
    terminal::note(&format!("{} holds {tools}", path.display()));
    Ok(Status::Success)
}
