//! `list`, `check`, `search` and `describe`.

use std::io::IsTerminal;
use std::path::Path;

use protoagent_generator::internal::{Level, Part};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::terminal::{self, count, one_line};
use crate::dispatch::validation::schema_faults;
use crate::host::Need;
use crate::sandbox::SandboxPolicy;
use crate::sources::Backend;
use crate::text::shorten;
use crate::toolbox::Refusal;
use crate::{Error, Host, RunOptions, ToolInfo};

pub(super) async fn list(host: &Host, as_json: bool) -> Result<bool, Error> {
    let toolbox = host.0.toolbox(Need::Survey).await?;
    terminal::show(
        toolbox.faults.iter().map(|(_, fault)| fault),
        Level::Warning,
    );
    if as_json {
        let rust_arguments = toolbox.catalog.rust_arguments();
        let rows = toolbox.all().map(|(tool, entry)| {
            let mut row = json!(ToolInfo::new(tool, entry));
            row["python_parameters"] = tool.python_parameters().iter().cloned().collect();
            row["rust_arguments"] = json!(rust_arguments.get(&tool.definition().name));
            row
        });
        return terminal::print(&format!("{:#}\n", rows.collect::<Value>()));
    }

    let tools: Vec<_> = toolbox
        .all()
        .map(|(tool, entry)| ToolInfo::new(tool, entry))
        .collect();
    let row = |tool: &ToolInfo| {
        let bridged = tool.reason.map_or("yes".to_owned(), |reason| {
            format!("no: {}", reason.split([':', ',']).next().unwrap_or(reason))
        });
        [
            one_line(&tool.name),
            one_line(&tool.source),
            bridged,
            shorten(&one_line(&tool.description), 60),
        ]
    };
    let heading = ["TOOL", "SOURCE", "BRIDGED", "DESCRIPTION"].map(str::to_owned);
    terminal::print(&table(
        &std::iter::once(heading)
            .chain(tools.iter().map(row))
            .collect::<Vec<_>>(),
    ))?;
    if std::io::stderr().is_terminal()
        && tools
            .iter()
            .any(|tool| tool.reason == Some(Refusal::NotAllowed.reason()))
    {
        terminal::aside(
            "Allow a tool with --allow NAME, or a whole server with --allow mcp:SERVER.",
        );
    }
    Ok(true)
}

fn table(rows: &[[String; 4]]) -> String {
    let widths = [0, 1, 2, 3].map(|column| {
        rows.iter()
            .map(|row| row[column].width())
            .max()
            .unwrap_or(0)
            .min(60)
    });
    let line = |row: &[String; 4]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| {
            format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub(super) async fn check(host: &Host, widened: bool) -> Result<bool, Error> {
    let toolbox = host.0.toolbox(Need::Survey).await?;
    let mut faults: Vec<_> = toolbox
        .faults
        .iter()
        .map(|(_, fault)| fault.clone())
        .collect();
    // A user tool has been through this already. For the rest it otherwise waits for their first call.
    for (tool, _) in toolbox
        .all()
        .filter(|(_, entry)| !matches!(entry.backend, Backend::User(_)))
    {
        faults.extend(schema_faults(
            tool.definition(),
            Part::Input,
            tool.arguments_schema(),
        ));
    }
    let settings = &host.0.settings;
    for grants in settings.grants.values().chain([&settings.script_grants]) {
        faults.extend(
            SandboxPolicy::new(Path::new(""), grants)
                .err()
                .into_iter()
                .flat_map(|error| error.0),
        );
    }
    if settings.python.is_some() || settings.script_grants.python.is_some() {
        faults.extend(
            host.0
                .pythons
                .get(host.0.script_python())
                .await
                .err()
                .into_iter()
                .flat_map(|error| error.0),
        );
    }
    terminal::show(&toolbox.catalog.likely_typos(), Level::Warning);
    if widened {
        terminal::show(&toolbox.catalog.widenings(), Level::Note);
    }
    terminal::show(&faults, Level::Error);
    terminal::print(&format!(
        "{} read, {}\n",
        count(toolbox.catalog.tools().len(), "tool"),
        count(faults.len(), "fault")
    ))?;
    Ok(faults.is_empty())
}

pub(super) async fn search(host: &Host, query: &str, limit: usize) -> Result<bool, Error> {
    if !host.tools().await?.iter().any(|tool| tool.bridged) {
        terminal::note(
            "warning: no tool is bridged, so none can be found. Allow tools of a live source with --allow; for saved ones, use `list` or `preview`.",
        );
    }
    terminal::print(&host.search(query, limit, &RunOptions::default()).await?)
}

pub(super) async fn describe(host: &Host, names: &[String]) -> Result<bool, Error> {
    terminal::print(&host.describe(names, &RunOptions::default()).await?)?;
    let tools = host.tools().await?;
    Ok(names.iter().all(|name| {
        tools
            .iter()
            .any(|tool| tool.bridged && [&tool.name, &tool.python_name].contains(&name))
    }))
}
