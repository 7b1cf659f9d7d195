//! `model_tools` and `handle`: all that `serve` offers, from a library.

use std::time::Duration;

use protoagent_tools::{Reply, RunOptions, Settings, ToolDefinition};
use serde_json::{Value, json};

use crate::results::PNG;
use crate::support::Project;
use crate::tools::Rig;

async fn execute(rig: &Rig, arguments: Value, options: &RunOptions) -> Reply {
    rig.host.handle("execute_code", arguments, options).await
}

async fn offered(adjust: impl FnOnce(&mut Settings), options: RunOptions) -> ToolDefinition {
    let tools = Rig::new(adjust).host.model_tools(&options).await;
    tools.unwrap().remove(0)
}

fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
}

#[tokio::test]
async fn a_models_session_is_its_callers_alone() {
    let rig = Rig::plain();
    let ann = RunOptions::default().session_id("ann");
    let first = execute(
        &rig,
        json!({"code": "x = 1\n1 / 0", "session": "new"}),
        &ann,
    )
    .await;
    assert!(first.is_error && first.text.contains("This is a new session"));
    let (_, id) = first.text.rsplit_once("Session: ").unwrap();

    let again = json!({"code": "count(n=x)", "session": id});
    let second = execute(&rig, again.clone(), &ann).await;
    assert_eq!(second.text, format!("{{'n': 1}}\n\nSession: {id}"));
    assert_eq!(second.outcome.unwrap().value, Some(json!({"n": 1})));
    for other in [
        RunOptions::default().session_id("bob"),
        RunOptions::default(),
    ] {
        let refused = execute(&rig, again.clone(), &other).await;
        assert!(refused.is_error && refused.text.contains("there is no session"));
    }
    assert_eq!(rig.reached(), ["count"]);
}

#[tokio::test]
async fn blank_fields_count_as_absent_and_wrong_ones_are_explained() {
    let rig = Rig::plain();
    let options = RunOptions::default();
    let blank = json!({"code": "1", "session": "", "timeout": 0});
    assert_eq!(execute(&rig, blank, &options).await.text, "1");
    let guessed = json!({"code": "1", "session_id": "new", "timeout": "1e300"});
    let text = execute(&rig, guessed, &options).await.text;
    assert!(
        text.contains(": \"session_id\".") && text.contains("more than 600 s"),
        "{text}"
    );
    for (name, arguments, phrase) in [
        (
            "execute_code",
            json!({"code": "1", "session": true}),
            "`session` must be",
        ),
        (
            "execute_code",
            json!({"code": "1", "timeout": -1}),
            "`timeout` must be",
        ),
        ("execute_code", json!({}), "missing field `code`"),
        ("echo", json!({}), "call functions through execute_code"),
    ] {
        let reply = rig.host.handle(name, arguments, &options).await;
        assert!(reply.is_error && reply.text.contains(phrase), "{reply:?}");
    }
    assert!(rig.rows().is_empty());
}

#[tokio::test]
async fn a_model_gets_the_time_that_it_asks_for_up_to_the_limit() {
    let rig = Rig::new(|settings| {
        settings.timeout = Some(Duration::from_millis(100));
        settings.max_timeout = Some(Duration::from_millis(300));
    });
    for (timeout, phrases) in [
        (json!(null), ["after 100ms", "can have up to 0.3 s"]),
        (json!(0.2), ["after 200ms", "can have up to 0.3 s"]),
        (
            json!(9),
            ["after 300ms", "No script can have more than 0.3 s"],
        ),
    ] {
        let arguments = json!({"code": "hang()", "timeout": timeout});
        let text = execute(&rig, arguments, &RunOptions::default()).await.text;
        assert!(phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
    }
}

#[tokio::test]
async fn a_calls_limit_follows_the_runs_unless_the_operator_has_set_it() {
    for (call_timeout, phrase) in [(None, "Timed out after 200s"), (seconds(70), "after 70s")] {
        let rig = Rig::new(|settings| settings.call_timeout = call_timeout);
        let skip = async |count| {
            tokio::time::pause();
            tokio::time::advance(Duration::from_secs(count)).await;
            tokio::time::resume();
        };
        let skipping = async {
            rig.seen.hanging.notified().await;
            skip(100).await;
            if call_timeout.is_none() {
                tokio::task::yield_now().await;
                assert!(rig.rows().is_empty(), "the call has ended");
                skip(100).await;
            }
        };
        let options = RunOptions::default();
        let running = execute(&rig, json!({"code": "hang()", "timeout": 200}), &options);
        let (reply, ()) = tokio::join!(running, skipping);
        assert!(reply.text.contains(phrase), "{}", reply.text);
    }
}

#[tokio::test]
async fn the_description_states_the_limits_that_apply() {
    let none = RunOptions::default;
    let usual = offered(|_| {}, none()).await;
    assert!(
        usual
            .description
            .contains("has 30 s, 1000 calls and 6000 characters")
    );
    assert!(
        usual.parameters["properties"]["timeout"]
            .to_string()
            .contains("up to 600")
    );

    let long = offered(|settings| settings.timeout = seconds(90), none()).await;
    assert!(long.description.contains("has 90 s (60 s for one call),"));
    assert!(long.parameters["properties"].get("timeout").is_none());

    let own = none()
        .timeout(Duration::from_secs(90))
        .max_calls(5)
        .output_truncate(70);
    let own = offered(|settings| settings.max_sessions = Some(0), own).await;
    assert!(
        own.description
            .contains("has 90 s, 5 calls and 70 characters")
    );
    assert!(!json!(own).to_string().contains("session"));
}

#[tokio::test]
async fn the_description_says_what_a_model_cannot_guess_and_says_it_once() {
    let project = Project::new();
    let adjust = |settings: &mut Settings| {
        settings.workspace.push(project.path(""));
        settings.output_dir = Some(project.path("out"));
    };
    let description = offered(adjust, RunOptions::default()).await.description;
    let workspace = format!("The workspace is {}", project.path("").display());
    for phrase in [
        &workspace,
        "with numpy",
        "are kept for the user",
        "`display(x)`",
        "protoagent_tools",
        "ToolError",
        "synchronous",
    ] {
        assert_eq!(
            description.matches(phrase).count(),
            1,
            "{phrase}: {description}"
        );
    }

    // A program that answers with `for_model` alone has none of these.
    let plain = Rig::plain()
        .host
        .execute_code_definition(&RunOptions::default())
        .await;
    let plain = json!(plain.unwrap()).to_string();
    assert!(
        !["display", "session", "timeout", "workspace"]
            .iter()
            .any(|word| plain.contains(word))
    );
}

#[tokio::test]
async fn a_script_looks_up_only_the_functions_that_it_could_call() {
    let rig = Rig::plain();
    let script = "print(search_tools('count echo', limit=9), describe_tools('echo', count))";
    let fenced = RunOptions::default().fence(["count"]);
    let outcome = rig.host.run_with(script, &fenced).await.unwrap();
    assert_eq!(
        outcome.stdout.matches("count(n: int)").count(),
        2,
        "{outcome:?}"
    );
    assert!(outcome.stdout.contains("There is no function `echo`"));
    assert!(!outcome.stdout.contains("echo(") && rig.rows().is_empty());
}

#[tokio::test]
async fn a_reply_has_its_images_in_each_providers_form() {
    let code = format!("display({PNG:?})\nprint('see')");
    let reply = execute(&Rig::plain(), json!({"code": code}), &RunOptions::default()).await;
    let text = json!({"type": "text", "text": "see"});
    let image = json!({"type": "image", "data": PNG, "mimeType": "image/png"});
    assert_eq!(
        reply.to_mcp(),
        json!({"content": [text, image], "isError": false})
    );
    let source = json!({"type": "base64", "media_type": "image/png", "data": PNG});
    assert_eq!(
        reply.to_anthropic(),
        json!([text, {"type": "image", "source": source}])
    );
    let url = json!({"url": format!("data:image/png;base64,{PNG}")});
    assert_eq!(
        reply.to_openai(),
        json!([text, {"type": "image_url", "image_url": url}])
    );
}
