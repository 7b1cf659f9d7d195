//! Finding tools in a large catalog.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use protoagent_tools::{Host, RunOptions, Settings, Tool};
use serde_json::{Value, json};

use super::shapes::{echo, echoing};
use crate::support::{Project, python, repository, settings};

fn tool(name: &str, description: &str, properties: Value) -> Tool {
    Tool::new(
        name,
        description,
        json!({"type": "object", "properties": properties}),
        async |_| Ok(Value::Null),
    )
}

fn host_of(mut settings: Settings, tools: Vec<Tool>) -> Host {
    settings.allow.extend(
        tools
            .iter()
            .map(|tool| tool.name().to_owned())
            .filter(|name| name != "vault_unlisted"),
    );
    let host = Host::new(settings).unwrap();
    tools
        .into_iter()
        .for_each(|tool| host.register(tool).unwrap());
    host
}

async fn found(host: &Host, query: &str) -> Vec<String> {
    let text = host.search(query, 5, &RunOptions::default()).await.unwrap();
    text.lines()
        .filter(|line| !line.starts_with(' '))
        .filter_map(|line| Some(line.split_once('(')?.0.to_owned()))
        .collect()
}

#[tokio::test]
async fn a_tool_is_found_by_its_name_its_description_or_its_parameters() {
    let tools = vec![
        tool("getInvoiceTotals", "", json!({})),
        tool(
            "post",
            "Sends a letter.",
            json!({"postCode": {"type": "string"}}),
        ),
        tool("post_post_post", "Post, post.", json!({})),
        tool(
            "door",
            "Works the door.",
            json!({"action": {"enum": ["unlock", "bolt"]}}),
        ),
        tool("delete_note", "", json!({})),
        tool("create_note", "", json!({})),
        tool("weather", "查询城市天气预报", json!({})),
    ];
    let host = host_of(settings(&[]), tools);
    for (query, first) in [
        ("total of an invoice", "get_invoice_totals"),
        ("sending letters", "post"),
        ("code", "post"),
        ("post", "post"),
        ("unlock", "door"),
        ("remove the note", "delete_note"),
        ("天气", "weather"),
    ] {
        assert_eq!(
            found(&host, query).await.first().map(String::as_str),
            Some(first),
            "{query}"
        );
    }
    assert_eq!(
        found(&host, "note").await,
        ["create_note", "delete_note"],
        "a tie goes by name"
    );
    for query in ["", "?!", "the", "zeppelin", &"x".repeat(1 << 20)] {
        assert!(
            host.search(query, 5, &RunOptions::default())
                .await
                .unwrap()
                .starts_with("No function matches")
        );
    }
}

#[tokio::test]
async fn a_results_fields_find_a_tool_but_count_for_less_than_a_description() {
    let person = json!({"type": "object", "properties": {
        "contact": {"type": "object", "properties": {"email": {"type": "string"}}},
        "reports": {"type": "array", "items": {"$ref": "#"}},
    }});
    let tools = vec![
        tool("get_person", "Looks someone up.", json!({})).returns(person),
        tool("get_room", "Looks a room up.", json!({})),
        tool("summarise", "Writes reports.", json!({})),
    ];
    let host = host_of(settings(&[]), tools);
    assert_eq!(
        found(&host, "who has an email address").await,
        ["get_person"]
    );
    assert_eq!(found(&host, "reports").await, ["summarise", "get_person"]);
}

#[tokio::test]
async fn a_tool_is_found_by_a_field_once_that_is_learned() {
    let project = Project::new();
    let host = echoing(&project, &["first", "second"]);
    assert_eq!(found(&host, "email").await, [""; 0]);
    echo(
        &host,
        "second",
        json!([{"owner": {"email": "a@b.example"}}]),
    )
    .await;
    assert_eq!(found(&host, "email").await, ["second"]);
}

#[test]
fn search_and_describe_show_formats_and_marks_and_repeat_nothing() {
    let project = Project::new();
    let day = json!({"properties": {"day": {"type": "string", "format": "date"}}});
    let tools = json!([
        {"name": "drop_log", "inputSchema": day, "annotations": {"destructiveHint": true}},
        {"name": "add_log", "inputSchema": day},
    ]);
    let list = project.write("tools.json", tools.to_string());
    let stand_in = repository().join("benches/suite/stand_in.py");
    let servers = json!({"mcpServers": {"ship": {"command": python(), "args": [stand_in, list]}}});
    project.write("mcp.json", servers.to_string());
    let printed = |words: &[&str]| {
        let mut command = project.command(words);
        command.args(["--mcp-config=mcp.json", "--allow=mcp:ship"]);
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };

    let signatures = "ship_add_log(day?: str<date>) -> Text\n\
        ship_drop_log(day?: str<date>) -> Text (destructive)\n";
    assert_eq!(printed(&["search", "log"]), signatures);
    let described = printed(&["describe", "ship_add_log", "ship_drop_log", "ship_add_log"]);
    assert!(
        described.ends_with(&format!("\n\n{signatures}")),
        "{described}"
    );
    assert_eq!(
        printed(&["describe", "ship", "ship"]),
        "The server ship has: ship_add_log.\n\
        The server ship has, marked destructive: ship_drop_log.\n"
    );
}

#[tokio::test]
async fn nothing_that_a_model_reads_shows_a_tool_that_the_run_cannot_call() {
    let hidden = [
        "vault_denied",
        "vault_fenced",
        "vault_unlisted",
        "vault_asks",
        "ask_human",
    ];
    let mut tools: Vec<_> = hidden
        .iter()
        .chain(&["vault_open"])
        .map(|name| tool(name, "Uses the vault.", json!({})))
        .collect();
    tools[3] = tools[3].clone().needs_person();
    let mut settings = settings(&[]);
    (settings.deny, settings.typecheck) = (vec!["vault_denied".into()], true);
    let host = host_of(settings, tools);
    let options = RunOptions::default().fence([
        "vault_open",
        "vault_denied",
        "vault_unlisted",
        "vault_asks",
        "ask_human",
    ]);

    let mut texts = vec![
        host.search("vault", 100, &options).await.unwrap(),
        host.prompt(&options).await.unwrap(),
        host.execute_code_definition(&options)
            .await
            .unwrap()
            .description,
        host.describe(&["vault_open"], &options).await.unwrap(),
    ];
    assert!(
        texts.iter().all(|text| text.contains("vault_open()")),
        "{texts:?}"
    );
    for name in hidden {
        let typo = &name[1..];
        let described = host.describe(&[name], &options).await.unwrap();
        assert!(
            described.starts_with("There is no function") && !described.contains("Uses"),
            "{described}"
        );
        texts.push(host.search(name, 100, &options).await.unwrap());
        texts.push(host.describe(&[typo], &options).await.unwrap());
        texts.push(
            host.run_with(&format!("from protoagent_tools import {typo}"), &options)
                .await
                .unwrap()
                .for_model(),
        );
    }
    for text in texts {
        assert!(!hidden.iter().any(|name| text.contains(name)), "{text}");
    }
}

#[test]
fn a_thousand_tools_cost_under_4000_characters_up_front_and_any_can_be_found() {
    let project = Project::new();
    let (mut servers, mut flags) = (serde_json::Map::new(), Vec::new());
    for server in ["billing", "warehouse", "personnel", "fleet"] {
        let parameters = json!({"type": "object", "properties": {"id": {"type": "integer", "description": "The row."}}});
        let define = |n| json!({"name": format!("read_ledger_{n}"), "description": format!("Reads ledger {n}."), "inputSchema": parameters});
        let list = project.write(server, (0..250).map(define).collect::<Value>().to_string());
        servers.insert(
            server.into(),
            json!({"command": python(), "args": [repository().join("benches/suite/stand_in.py"), list]}),
        );
        flags.push(format!("--allow=mcp:{server}"));
    }
    project.write("mcp.json", json!({"mcpServers": servers}).to_string());
    let mut command = project.command(&["serve", "--mcp-config=mcp.json", "--prestart=0"]);
    let mut serve = command
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, mut replies) = (
        serve.stdin.take().unwrap(),
        BufReader::new(serve.stdout.take().unwrap()).lines(),
    );
    let mut ask = |method: &str, params: Value| {
        writeln!(
            stdin,
            "{}",
            json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
        )
        .unwrap();
        replies.next().unwrap().unwrap().parse::<Value>().unwrap()["result"].to_string()
    };

    let client = json!({"name": "test", "version": "1"});
    let greeting = ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    );
    let offer = ask("tools/list", json!({}));
    assert!(greeting.len() + offer.len() <= 4000, "{greeting}{offer}");
    assert!(
        offer.contains("warehouse (250)") && offer.contains("more left out"),
        "{offer}"
    );
    let found = ask(
        "tools/call",
        json!({"name": "search_tools", "arguments": {"query": "warehouse ledger 207", "limit": 1}}),
    );
    assert!(
        found.contains("warehouse_read_ledger_207(id?: int) -> Text"),
        "{found}"
    );
    let described = ask(
        "tools/call",
        json!({"name": "describe_tools", "arguments": {"names": ["warehouse_read_ledger_207"]}}),
    );
    assert!(described.contains("id: The row."), "{described}");
    drop(stdin);
    assert!(serve.wait().unwrap().success());
}
