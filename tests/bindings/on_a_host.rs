//! Typed calls on a host in the same process. examples/rust-host makes one through generated code.

use std::sync::{Arc, Mutex};

use protoagent_runtime::{Caller, Text, ToolArguments};
use protoagent_tools::{
    AuditRow, Call, Decision, ErrorKind, Host, RunOptions, Settings, Tool, ToolError, Via,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Barrier, mpsc, oneshot};

#[derive(Serialize, Deserialize)]
struct Say {
    word: String,
}

impl ToolArguments for Say {
    const TOOL: &str = "say";
    type Output = Text;
}

fn say(word: &str) -> Say {
    Say { word: word.into() }
}

fn said(word: &str) -> Text {
    let image = json!({"type": "image", "data": "", "mimeType": "image/png"});
    Text::from(word).with_blocks(vec![json!({"type": "text", "text": word}), image])
}

fn host(configure: impl FnOnce(&mut Settings)) -> Host {
    let mut settings = Settings::default();
    settings.tools = Some(vec!["say".into()]);
    configure(&mut settings);
    let host = Host::new(settings).unwrap();
    let schema =
        json!({"type": "object", "properties": {"word": {"type": "string", "minLength": 1}}});
    let answer = async |call: Call| match call.arguments["word"].as_str().unwrap() {
        "fail" => Err(ToolError::tool("lost for words")),
        word => Ok(said(word)),
    };
    host.register(Tool::new("say", "", schema, answer)).unwrap();
    host
}

#[tokio::test]
async fn each_call_meets_validation_the_hook_and_the_audit() {
    let host = host(|_| {});
    host.set_policy(async |call| match call.arguments["word"] == "secret" {
        true => Err("not that one".into()),
        false => Ok(()),
    });
    let rows = Arc::new(Mutex::new(Vec::new()));
    let sink = Arc::clone(&rows);
    host.add_sink(move |row: &AuditRow| sink.lock().unwrap().push(row.clone()));

    let client = host.client(&RunOptions::default().session_id("chat"));
    let words = ["", "secret", "fail"];
    let kinds = [ErrorKind::Arguments, ErrorKind::Blocked, ErrorKind::Tool];
    for (word, kind) in words.into_iter().zip(kinds) {
        assert_eq!(client.call_tool(&say(word)).await.unwrap_err().kind(), kind);
    }
    assert_eq!(client.call_tool(&say("hi")).await, Ok(said("hi")));

    let rows = rows.lock().unwrap();
    let recorded: Vec<_> = rows.iter().map(|row| row.kind).collect();
    assert_eq!(recorded, [&kinds.map(Some)[..], &[None]].concat());
    assert!(
        rows.iter()
            .all(|row| row.via == Via::Direct && row.session_id == "chat")
    );
}

#[tokio::test]
async fn the_selection_and_a_fence_bind_it() {
    let unselected = host(|settings| settings.tools = Some(Vec::new()));
    for client in [
        unselected.client(&RunOptions::default()),
        host(|_| {}).client(&RunOptions::default().fence([""; 0])),
    ] {
        let error = client.call_tool(&say("hi")).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Blocked, "{error}");
    }
}

#[tokio::test]
async fn a_person_is_asked() {
    let host = host(|settings| settings.ask.push("say".into()));
    let nobody = RunOptions::default();
    let refusal = host
        .client(&nobody)
        .call_tool(&say("hi"))
        .await
        .unwrap_err();
    assert!(refusal.message().contains("nobody to ask"), "{refusal}");
    let willing = host.client(&nobody.approver(async |_| Decision::Yes));
    assert_eq!(willing.call_tool(&say("hi")).await, Ok(said("hi")));
}

#[tokio::test]
async fn spawned_calls_overlap() {
    let host = host(|_| {});
    let barrier = Arc::new(Barrier::new(3));
    host.fake("say", move |call| {
        let barrier = Arc::clone(&barrier);
        async move {
            barrier.wait().await;
            Ok(call.arguments["word"].clone())
        }
    });
    let client = host.client(&RunOptions::default());
    let calls = ["a", "b", "c"].map(|word| (word, tokio::spawn(client.call_tool(&say(word)))));
    for (word, call) in calls {
        assert_eq!(call.await.unwrap().unwrap(), word);
    }
}

#[tokio::test]
async fn dropping_a_call_stops_its_tool() {
    let host = host(|_| {});
    let (began, mut beginnings) = mpsc::unbounded_channel();
    host.fake("say", move |_| {
        let (alive, ended) = oneshot::channel::<()>();
        began.send(ended).unwrap();
        async move {
            let _alive = alive;
            std::future::pending::<Result<Text, ToolError>>().await
        }
    });
    let call = tokio::spawn(host.client(&RunOptions::default()).call_tool(&say("hi")));
    let ended = beginnings.recv().await.unwrap();
    call.abort();
    assert!(ended.await.is_err());
}

#[tokio::test]
async fn the_blocking_client_works_off_the_runtime_and_never_hangs_it() {
    let client = host(|_| {}).blocking_client(&RunOptions::default());
    let own = client.clone();
    let calls = move || [own.call_tool(&say("hi")), own.call_tool(&say(""))];
    let [valid, invalid] = tokio::task::spawn_blocking(calls).await.unwrap();
    assert_eq!(valid, Ok(said("hi")));
    assert_eq!(invalid.unwrap_err().kind(), ErrorKind::Arguments);

    assert!(std::panic::catch_unwind(|| client.call_tool(&say("hi"))).is_err());
}
