//! Tries each source by itself.

use std::path::PathBuf;

use futures_util::future::join_all;

use super::super::terminal::count;
use super::report::Check;
use super::{bare, on_host};
use crate::describe::Survey;
use crate::{Error, Settings};

/// A check for each source, named for its setting.
pub(super) async fn checks(settings: &Settings) -> Vec<Check> {
    type Paths = fn(&mut Settings) -> &mut Vec<PathBuf>;
    let kinds: [(&str, &[PathBuf], Paths); 4] = [
        ("workspace", &settings.workspace, |alone| {
            &mut alone.workspace
        }),
        ("tools_dir", &settings.tools_dir, |alone| {
            &mut alone.tools_dir
        }),
        ("schemas", &settings.schemas, |alone| &mut alone.schemas),
        ("mcp_config", &settings.mcp_config, |alone| {
            &mut alone.mcp_config
        }),
    ];
    let mut trials = Vec::new();
    for (setting, paths, paths_of) in kinds {
        for path in paths {
            let mut alone = bare(settings);
            paths_of(&mut alone).push(path.clone());
            trials.push(check(setting, format!("{}: ", path.display()), alone));
        }
    }
    if !settings.mcp_servers.is_empty() {
        let mut alone = bare(settings);
        alone.mcp_servers.clone_from(&settings.mcp_servers);
        trials.push(check("mcp_servers", String::new(), alone));
    }
    for (name, api) in &settings.openapi {
        let mut alone = bare(settings);
        alone.openapi.insert(name.clone(), api.clone());
        trials.push(check("openapi", String::new(), alone));
    }
    join_all(trials).await
}

async fn check(setting: &'static str, label: String, alone: Settings) -> Check {
    let survey = match on_host(alone, async |host| host.survey().await).await {
        Ok(survey) => survey,
        Err(error) => return Check::new(setting, label + "can't be used").failed(error),
    };
    let check = Check::new(setting, label + &contents(&survey));
    if survey.0.servers().iter().any(|server| server.is_missing()) {
        return check.failed(Error::from_faults(survey.skipped()));
    }
    // A faulty tool costs only itself. If the settings name it, their own check fails.
    check.warned(survey.skipped())
}

/// How many tools it has, by server if it lists any.
fn contents(survey: &Survey) -> String {
    let tools = survey.tools();
    let mut parts = Vec::new();
    for server in survey.0.servers() {
        let source = server.source.to_string();
        let own = tools.iter().filter(|tool| tool.source == source);
        parts.push(if server.is_missing() {
            format!("{} is unavailable", server.name)
        } else {
            format!("{} has {}", server.name, count(own.count(), "tool"))
        });
    }
    if parts.is_empty() {
        return count(tools.len(), "tool");
    }
    parts.join(", ")
}
