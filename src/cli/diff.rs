//! `diff`.

mod text;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use protoagent_generator::internal::{
    Catalog, Definition, Level, Loaded, NamesFile, PythonModule, Tool, ToolList, changes,
    read_file, read_stream,
};

use super::args::Flags;
use super::hosting::with_host;
use super::status::Status;
use super::terminal;
use crate::Error;

#[derive(Args)]
pub(super) struct DiffArguments {
    /// The saved list that callers were written against
    old: PathBuf,
    /// A newer list [default: the live sources]
    new: Option<PathBuf>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub(super) async fn report(arguments: &DiffArguments, flags: &Flags) -> Result<Status, Error> {
    let settings = flags.settings()?;
    let names = match &settings.names {
        Some(path) => NamesFile::read(path).map_err(Error::from_faults)?,
        None => NamesFile::default(),
    };
    let old = tool_list(read(&arguments.old)?, Vec::new(), &names)?;
    if let Some(path) = &arguments.new {
        let new = tool_list(read(path)?, Vec::new(), &names)?;
        return print_changes(&old, &new, arguments.json);
    }
    // Other commands fall back on the built-in tools, which here would make every tool look removed.
    if !settings.names_a_source() {
        let message = format!(
            "there is nothing to compare {} with",
            arguments.old.display()
        );
        return Err(Error::new(message).with_help(
            "name a newer list, or live sources with --mcp-config, --tools-dir, --schemas, \
             --workspace or --config",
        ));
    }
    with_host(flags.one_off_settings()?, async |host| {
        let (selected, unselected) = host.live_definitions().await?;
        let new = tool_list(selected, unselected, &names)?;
        print_changes(&old, &new, arguments.json)
    })
    .await
}

fn read(path: &Path) -> Result<Loaded, Error> {
    if path == Path::new("-") {
        Ok(read_stream("<stdin>", std::io::stdin())?)
    } else {
        Ok(read_file(path)?)
    }
}

/// Builds the catalog and the Python names of either side.
fn tool_list(
    mut loaded: Loaded,
    unselected: Vec<Definition>,
    names: &NamesFile,
) -> Result<ToolList, Error> {
    // These have no function, and `pull` leaves them out.
    loaded.definitions.retain(|tool| !tool.is_never_bridged());
    let catalog = Catalog::new(loaded.definitions).map_err(Error::from_faults)?;
    Ok(ToolList {
        module: PythonModule::locked(Arc::new(catalog), names.lock()),
        faults: loaded.faults,
        unselected,
    })
}

fn print_changes(old: &ToolList, new: &ToolList, as_json: bool) -> Result<Status, Error> {
    terminal::show(old.all_faults().chain(new.all_faults()), Level::Warning);
    let changes = changes(old, new);
    // A typo in a schema can widen a type, which would pass for a harmless change.
    let changed = changes.chunk_by(|one, other| one.tool == other.tool);
    let changed = changed.filter_map(|changes| new.module.catalog().get(&changes[0].tool));
    terminal::show(changed.flat_map(Tool::ignored_faults), Level::Warning);
    if as_json {
        terminal::print(&format!("{:#}\n", serde_json::json!(changes)))?;
    } else {
        let colour = terminal::has_colour(&std::io::stdout());
        terminal::print(&text::report(&changes, colour))?;
    }
    Ok(Status::success_if(changes.iter().all(|it| !it.breaking)))
}
