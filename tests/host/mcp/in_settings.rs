//! Servers and secrets that are given in the settings, with no file of a client's.

use protoagent_tools::{Host, RunOptions};
use serde_json::{Value, json};

use super::{assert_has, fixture, quirky};
use crate::events::listen;
use crate::support::{Project, python, settings};

fn host_with(entry: Value) -> Host {
    let mut settings = settings(&["mcp:q"]);
    settings.mcp_servers.insert("q".into(), entry);
    settings
        .secrets
        .insert("PLAIN".into(), "dummy-${HOME}-value".into());
    settings
        .secrets
        .insert("OTHER".into(), "dummy-other-value".into());
    Host::new(settings).unwrap()
}

#[tokio::test]
async fn a_server_gets_the_secrets_that_its_entry_names_as_they_are_and_a_script_never_sees_them() {
    let mut entry = quirky(&[]);
    entry["env"] = json!({"COLOUR": "${PLAIN}"});
    let host = host_with(entry);
    let script =
        "env = q_launch().json()['env']\nprint(env['COLOUR'], 'OTHER' in env, 'PLAIN' in env)";
    assert_eq!(
        host.run(script).await.unwrap().for_model(),
        "[masked] False False"
    );
    host.close().await;
}

#[tokio::test]
async fn a_fault_in_an_entry_names_the_setting_and_the_server() {
    let error = host_with(json!({"args": []})).run("").await.unwrap_err();
    assert_has(&error.to_string(), &["`mcp_servers`: MCP server `q`"]);

    let mut settings = settings(&[]);
    settings.mcp_servers.insert("q".into(), "npx server".into());
    assert_has(
        &Host::new(settings).unwrap_err().to_string(),
        &["`q` must be a table"],
    );
}

#[test]
fn the_config_file_can_list_servers_which_start_in_its_folder() {
    let project = Project::new();
    let (python, server) = (python(), fixture("quirky.py"));
    let config =
        format!("allow = 'mcp:q'\n[mcp_servers.q]\ncommand = {python:?}\nargs = [{server:?}]");
    project.write("etc/config.toml", config);
    let folder = project.printed(
        "print(q_launch().json()['cwd'])",
        &["--config", "etc/config.toml"],
    );
    assert!(folder.ends_with("/etc"), "{folder}");
}

#[tokio::test]
async fn a_servers_progress_goes_to_its_own_call_masked_and_a_flood_is_thinned() {
    let host = host_with(quirky(&[]));
    let events = listen(&host);
    let options = RunOptions::default();
    let few = host.call(
        "q_count",
        json!({"to": 2, "word": "dummy-other-value"}),
        &options,
    );
    let many = host.call("q_count", json!({"to": 5000}), &options);
    tokio::try_join!(few, many).unwrap();

    let events = events();
    let out_of = |total: f64| Vec::from_iter(events.iter().filter(|event| event["total"] == total));
    let (few, many) = (out_of(2.0), out_of(5000.0));
    assert_eq!((few.len(), &few[1]["message"]), (2, &json!("[masked]")));
    assert!((100..2500).contains(&many.len()), "{}", many.len());
    assert!(many.iter().all(|event| event["run_id"] != few[0]["run_id"]));
    host.close().await;
}

#[test]
fn a_fault_in_a_config_with_secrets_gives_its_place_and_not_its_line() {
    let project = Project::new();
    project.write("config.toml", "[secrets]\nTOKEN = \"dummy-unclosed\n");
    let done = project.cli(&["list", "--config", "config.toml"]);
    assert!(!done.expect(2, &["config.toml:2:"]).stderr.contains("dummy"));
}

#[tokio::test]
async fn a_fakes_result_must_be_one_that_the_real_tool_could_give_a_script() {
    let host = host_with(quirky(&[]));
    host.fake("q_boxed_text", async |call| {
        Ok(call.arguments["give"].clone())
    });
    let outcome = host
        .run("print(q_boxed_text(give='words'))\nq_boxed_text(give=1)")
        .await
        .unwrap();
    assert_eq!(outcome.stdout, "words\n");
    assert_has(&outcome.stderr, &["doesn't fit"]);
    host.close().await;
}
