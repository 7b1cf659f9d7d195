//! An error names a tool as its caller does: a script by its function, a direct call by its name.

use std::time::Duration;

use protoagent_tools::{Host, RateLimit, RunOptions, Tool, ToolError};
use serde_json::{Value, json};

use crate::support::{Project, python, settings};

fn host() -> Host {
    let mut settings = settings(&["get-User", "waitLong", "onceOnly"]);
    settings.call_timeout = Some(Duration::from_secs(1));
    let once = RateLimit::new(1, Duration::from_secs(3600));
    settings.rate_limits.insert("onceOnly".to_owned(), once);
    let host = Host::new(settings).unwrap();

    let parameters = json!({"type": "object", "properties": {"from": {"type": "string"}}});
    let get = Tool::new("get-User", "Gets.", parameters, async |call| {
        match call.arguments["from"].as_str() {
            Some("ours") => Err(ToolError::tool(format!("{}: no luck", call.tool))),
            Some("prose") => Err(ToolError::tool("get-User is my name")),
            _ => Ok(json!(1)),
        }
    });
    host.register(get).unwrap();
    let wait = Tool::new("waitLong", "Waits.", json!({}), async |_| {
        std::future::pending::<Result<Value, ToolError>>().await
    });
    host.register(wait).unwrap();
    for name in ["onceOnly", "notAllowed"] {
        let idle = Tool::new(name, "Idles.", json!({}), async |_| Ok(Value::Null));
        host.register(idle).unwrap();
    }
    host
}

#[tokio::test]
async fn a_script_reads_its_own_spellings_and_the_record_keeps_the_tools() {
    let host = host();
    for (script, message) in [
        ("get_user(from_=1)", "get_user: `from_`: 1 is not of type"),
        ("get_user(from_=b'')", "get_user: `from_`: bytes"),
        ("get_user(from_=2**70)", "get_user: `from_`: the integer"),
        (
            "tools('get-User', form=1)",
            "get_user: there is no argument `form`",
        ),
        ("get_user(from_='ours')", "get_user: no luck"),
        ("get_user(from_='prose')", "get-User is my name"),
        ("wait_long()", "wait_long timed out"),
        (
            "once_only(), once_only()",
            "Blocked by policy: `once_only` has a rate",
        ),
        (
            "tools.notAllowed()",
            "Blocked by policy: `not_allowed` is not allowed",
        ),
        (
            "tools.get_usr()",
            "Blocked by policy: `get_usr` is not an available tool. Did you mean `get_user`?",
        ),
    ] {
        let stderr = host.run(script).await.unwrap().stderr;
        assert!(stderr.contains(&format!("Error: {message}")), "{stderr}");
    }
    let outcome = host.run("get_user()").await.unwrap();
    assert_eq!(outcome.calls[0].tool, "get-User");
}

#[tokio::test]
async fn a_direct_call_reads_the_definitions_spellings() {
    let host = host();
    for (tool, arguments, start) in [
        ("get-User", json!({"from": 1}), "get-User: `from`: 1 is not"),
        ("get-User", json!({"from": "ours"}), "get-User: no luck"),
        ("notAllowed", json!({}), "Blocked by policy: `notAllowed`"),
    ] {
        let outcome = host.call(tool, arguments, &RunOptions::default()).await;
        let error = outcome.unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn a_user_tools_failures_name_its_function() {
    let project = Project::new();
    let definition = json!({
        "description": "Divides.",
        "parameters": {"type": "object", "properties": {"by": {"type": "integer"}}},
        "returns": {"type": "string"},
    });
    project.write("tools/divmod/tool.json", definition.to_string());
    let source = "def run(input):\n    return 1 / input['by']\n";
    project.write("tools/divmod/main.py", source);
    let script = "
for by in 0, 1:
    try:
        divmod_(by=by)
    except ToolError as error:
        print(str(error).split()[0])
";
    let flags = ["--tools-dir", "tools", "--allow", "python_tools:divmod"];
    assert_eq!(project.printed(script, &flags), "divmod_\ndivmod_");
}

#[tokio::test]
async fn calls_that_already_ran_are_listed_by_function() {
    let script = "get_user()\nget_user(from_='ours')";
    let outcome = host().run(script).await.unwrap();
    let text = outcome.for_model();
    let listed = "would run again: 1 x get_user, 1 x get_user (failed).";
    assert!(text.ends_with(listed), "{text}");
    let record = json!(outcome.calls[0]);
    assert_eq!(record["tool"], "get-User");
    assert!(!record.to_string().contains("get_user"), "{record}");
}

const SERVER: &str = "
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer('mock', log_level='CRITICAL')

@server.tool(name='get-User', structured_output=False)
def get_user():
    text = TextContent(type='text', text='Found.')
    return CallToolResult(content=[text], structuredContent={'id': 1})

server.run()
";

fn host_with_server(project: &Project) -> Host {
    let server = json!({
        "command": python(),
        "args": [project.write("server.py", SERVER)],
        "env": {"API_KEY": "dummy-key-12345"},
    });
    let config = json!({"mcpServers": {"mock": server}}).to_string();
    let mut settings = settings(&["mcp:mock", "putItem"]);
    settings.mcp_config.push(project.write("mcp.json", config));
    let host = Host::new(settings).unwrap();
    let parameters = json!({"type": "object", "properties": {"a": {}, "from": {}, "z": {}}});
    let put = Tool::new("putItem", "Puts.", parameters, async |_| Ok(Value::Null));
    host.register(put).unwrap();
    host
}

#[tokio::test]
async fn a_mask_is_refused_by_its_arguments_name() {
    let project = Project::new();
    let host = host_with_server(&project);
    let script = "put_item(a='fine', from_=[{'body': 'KEY=[masked]'}], z='fine')";
    let text = host.run(script).await.unwrap().for_model();
    let message = "ToolArgumentError: put_item: `from_`: it holds [masked], which";
    assert!(text.contains(message), "{text}");
    assert!(text.ends_with("No tool call ran."), "{text}");

    let options = RunOptions::default();
    let direct = host.call("putItem", json!({"from": "[masked]"}), &options);
    let error = direct.await.unwrap_err().to_string();
    assert!(error.starts_with("putItem: `from`: it holds"), "{error}");
}

#[tokio::test]
async fn a_notice_of_what_a_tool_sent_names_its_function() {
    let project = Project::new();
    let host = host_with_server(&project);
    let outcome = host.run("print(mock_get_user())").await.unwrap();
    let text = outcome.for_model();
    let notice = "mock_get_user sent data beside its text, which `.json()` gives.";
    assert!(text.ends_with(notice), "{text}");
    assert_eq!(outcome.calls[0].tool, "mock_get-User");
}
