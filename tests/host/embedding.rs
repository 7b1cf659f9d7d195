//! What a service with many users, and its tests, need of the library.

use std::time::Duration;

use protoagent_tools::{
    Call, ErrorKind, Host, HostErrorKind, RateLimit, RunOptions, Settings, Tool, ToolError,
};
use serde_json::{Value, json};

use crate::support::{Project, settings};
use crate::tools::Rig;

#[tokio::test]
async fn a_sessions_rate_limit_binds_its_scripts_and_direct_calls_and_no_other_sessions() {
    let rig = Rig::new(|settings| {
        let once = RateLimit::new(1, Duration::from_secs(3600));
        settings.session_rate_limits.insert("echo".into(), once);
    });
    let [one, other] = ["one", "other"].map(|id| RunOptions::default().session_id(id));
    assert!(rig.host.run_with("echo()", &one).await.unwrap().ok);
    let refusal = rig.host.call("echo", json!({}), &one).await.unwrap_err();
    assert!(refusal.message().contains("for each session; try again"));
    assert!(rig.host.run_with("echo()", &other).await.unwrap().ok);

    let misspelt = Rig::new(|settings| {
        let once = RateLimit::new(1, Duration::from_secs(3600));
        settings.session_rate_limits.insert("ptc:ehco".into(), once);
    });
    let error = misspelt.host.run("").await.unwrap_err().to_string();
    assert!(error.contains("can't limit `ehco`"), "{error}");
}

#[tokio::test]
async fn a_fake_answers_behind_the_real_tools_schema_and_policy() {
    let rig = Rig::new(|settings| settings.deny.push("echo".into()));
    for name in ["count", "echo"] {
        rig.host
            .fake(name, async |call: Call| Ok(json!([call.arguments])));
    }
    let script = "print(count(2)); attempt(lambda: count('x')); attempt(lambda: tools('echo'))";
    assert_eq!(
        rig.printed(script).await,
        "[{'n': 2}]\nToolArgumentError\nToolBlockedError"
    );
    assert!(rig.reached().is_empty());

    rig.host.fake("cuont", async |_| Ok(Value::Null));
    let error = rig.host.run("").await.unwrap_err().to_string();
    assert!(
        error.contains("can't fake `cuont`") && error.contains("`count`"),
        "{error}"
    );
}

#[tokio::test]
async fn a_fake_makes_a_saved_definition_callable_but_not_a_tool_that_needs_a_person() {
    let project = Project::new();
    let mut settings = settings(&["saved", "confirm"]);
    let saved = json!({"name": "saved", "inputSchema": {"type": "object"}});
    settings
        .schemas
        .push(project.write("tools.json", saved.to_string()));
    let host = Host::new(settings).unwrap();
    let answer = async |_| Ok(json!("faked"));
    let confirm = Tool::new("confirm", "", json!({"type": "object"}), answer);
    host.register(confirm.needs_person()).unwrap();
    host.fake("saved", answer);
    host.fake("confirm", answer);

    let outcome = host.run("print(saved())\ntools('confirm')").await.unwrap();
    assert_eq!(outcome.stdout, "faked\n");
    assert_eq!(outcome.calls[1].kind, Some(ErrorKind::Blocked));
}

#[tokio::test]
async fn a_handler_can_be_tested_with_a_call_and_no_host() {
    async fn whose(call: Call) -> Result<Value, ToolError> {
        let user = call.context::<&str>().ok_or(ToolError::tool("no user"))?;
        Ok(json!([user, call.arguments["n"]]))
    }
    let call = Call::new("whose", json!({"n": 1}));
    assert!(whose(call.clone()).await.is_err());
    assert_eq!(
        whose(call.with_context("u")).await.unwrap(),
        json!(["u", 1])
    );
}

#[tokio::test]
async fn a_secret_reaches_only_a_grant_that_names_it_and_is_never_printed_or_logged() {
    let rig = Rig::new(|settings| {
        for name in ["NAMED", "UNNAMED"] {
            settings
                .secrets
                .insert(name.into(), format!("dummy-{name}-value"));
        }
        settings.script_grants.env.push("NAMED".into());
    });
    let script = "import os\nprint(len(os.environ['NAMED']), 'UNNAMED' in os.environ, echo(x=os.environ['NAMED']))";
    assert_eq!(rig.printed(script).await, "17 False {'x': '[masked]'}");
    assert!(!format!("{:?} {:?}", rig.host, rig.rows()).contains("dummy-"));
}

#[tokio::test]
async fn each_error_says_what_it_is_about() {
    use HostErrorKind as Kind;

    async fn kind_under(adjust: impl FnOnce(&mut Settings)) -> Kind {
        let mut settings = settings(&[]);
        adjust(&mut settings);
        let ran = async { Host::new(settings)?.run("").await };
        ran.await.unwrap_err().kind()
    }
    assert_eq!(Settings::load("/none").unwrap_err().kind(), Kind::Settings);
    assert_eq!(
        kind_under(|given| given.max_runs = Some(0)).await,
        Kind::Settings
    );
    assert_eq!(
        kind_under(|given| given.schemas.push("/none".into())).await,
        Kind::Tools
    );
    assert_eq!(
        kind_under(|given| given.python = Some("/none".into())).await,
        Kind::Interpreter
    );
    let dead_server = kind_under(|given| {
        given
            .mcp_servers
            .insert("s".into(), json!({"command": "false"}));
        given.allow.push("mcp:s".into());
    });
    assert_eq!(dead_server.await, Kind::Server);

    let rig = Rig::new(|settings| settings.max_sessions = Some(1));
    let again = Tool::new("echo", "", json!({}), async |_| Ok(Value::Null));
    assert_eq!(rig.host.register(again).unwrap_err().kind(), Kind::Tools);
    let no_file = RunOptions::default().file("/none");
    assert_eq!(
        rig.host.run_with("", &no_file).await.unwrap_err().kind(),
        Kind::Input
    );

    let (first, second) = (rig.host.session(), rig.host.session());
    let crowded_out = async {
        rig.seen.hanging.notified().await;
        let refused = second.run("").await;
        first.close().await;
        refused
    };
    let (_, refused) = tokio::join!(first.run("hang()"), crowded_out);
    assert_eq!(refused.unwrap_err().kind(), Kind::Busy);
    assert_eq!(first.run("").await.unwrap_err().kind(), Kind::SessionEnded);
}
