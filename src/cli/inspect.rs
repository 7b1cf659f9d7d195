//! `list`, `check`, `search` and `describe`.

use std::io::IsTerminal;

use protoagent_generator::internal::Level;
use unicode_width::UnicodeWidthStr;

use super::status::Status;
use super::terminal::{self, count, one_line};
use crate::text::shorten;
use crate::{Error, Host, ToolInfo};

const MAX_COLUMN_WIDTH: usize = 60;

pub(super) async fn list(host: &Host, as_json: bool) -> Result<Status, Error> {
    let survey = host.survey().await?;
    terminal::show(&survey.skipped(), Level::Warning);
    terminal::show(survey.warnings(), Level::Warning);
    if as_json {
        terminal::print(&format!("{:#}\n", survey.tools_as_json()))?;
        return Ok(Status::Success);
    }

    let tools = survey.tools();
    let mut rows = vec![["TOOL", "SOURCE", "BRIDGED", "DESCRIPTION"].map(str::to_owned)];
    rows.extend(tools.iter().map(row));
    terminal::print(&table(&rows))?;
    if std::io::stderr().is_terminal() && tools.iter().any(ToolInfo::needs_allowing) {
        terminal::aside(
            "Allow a tool with --allow NAME, or a whole server with --allow mcp:SERVER.",
        );
    }
    Ok(Status::Success)
}

fn row(tool: &ToolInfo) -> [String; 4] {
    let bridged = match tool.short_reason() {
        Some(reason) => format!("no: {reason}"),
        None if tool.asks => "yes: asks first".to_owned(),
        None => "yes".to_owned(),
    };
    let description = shorten(&one_line(&tool.description), MAX_COLUMN_WIDTH);
    [
        one_line(&tool.name),
        one_line(&tool.source),
        bridged,
        description,
    ]
}

fn table(rows: &[[String; 4]]) -> String {
    let mut widths = [0; 4];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let mut text = String::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            line += &format!("{cell}{padding}  ");
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

pub(super) async fn check(host: &Host, widened: bool) -> Result<Status, Error> {
    let survey = host.survey().await?;
    let mut faults = survey.skipped();
    let findings = survey.schema_findings();
    faults.extend(findings.faults);
    let names = survey.name_findings();
    faults.extend(names.faults);
    faults.extend(host.setting_faults().await);

    terminal::show(&findings.warnings, Level::Warning);
    terminal::show(&survey.likely_typos(), Level::Warning);
    terminal::show(&names.warnings, Level::Warning);
    if widened {
        terminal::show(&survey.widenings(), Level::Note);
    }
    terminal::show(&faults, Level::Error);
    let tools = count(survey.tools().len(), "tool");
    terminal::print(&format!("{tools} read, {}\n", count(faults.len(), "fault")))?;
    Ok(Status::success_if(faults.is_empty()))
}

pub(super) async fn search(host: &Host, query: &str, limit: usize) -> Result<Status, Error> {
    let lookup = host.lookup(|lookup| lookup.needs_widening_for_query(query));
    let lookup = lookup.await?;
    terminal::show(lookup.server_faults(), Level::Warning);
    terminal::print_untrusted(&lookup.search(query, limit))?;
    for refusal in lookup.refused_matches(query, limit) {
        terminal::note(&format!("note: of the tools that match, {refusal}"));
    }
    Ok(Status::Success)
}

pub(super) async fn describe(host: &Host, names: &[String]) -> Result<Status, Error> {
    let lookup = host.lookup(|lookup| lookup.needs_widening_for_names(names));
    let lookup = lookup.await?;
    terminal::show(lookup.server_faults(), Level::Warning);
    terminal::print_untrusted(&lookup.describe(names))?;
    let are_tools = names.iter().all(|name| lookup.is_tool(name));
    Ok(Status::success_if(are_tools))
}
