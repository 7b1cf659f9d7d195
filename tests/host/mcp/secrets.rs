//! A config's secrets reach its servers and nothing else. Every secret here has "dummy" in it.

use serde_json::{Value, json};

use super::{PRELUDE, Q, assert_has, configure, printed, project_with, quirky};
use crate::support::{Project, finish};

fn with_env(mut entry: Value, env: Value) -> Value {
    entry["env"] = env;
    entry
}

#[track_caller]
fn assert_masked(text: &str) {
    assert!(
        text.contains("[masked]") && !text.contains("dummy"),
        "{text}"
    );
}

#[test]
fn a_server_that_repeats_secrets_passes_none_on() {
    let project = Project::new();
    let env = json!({
        "API_TOKEN": "dummy-token-1",
        "TOKEN_PROD": "dummy\"quoted\\2",
        "AWS_SECRET_ACCESS_KEY": "/dummy+base64/3",
        "DATABASE": "postgres://app:dummy4@db/main",
        "DB_PASSWORD": "dummy",
        "PASSED": "${HOST_SECRET}",
    });
    let mut entry = with_env(
        quirky(&[
            "--api-key",
            "dummy-flag-5",
            "--header",
            "X-Api-Key: dummy-header-6",
        ]),
        env,
    );
    entry["envFile"] = json!(project.write("server.env", "FILE_TOKEN=dummy-file-7\n"));
    let broken = json!({"command": "${UNSET}", "env": {"OTHER_TOKEN": "dummy-other-8"}});
    configure(&project, json!({"q": entry, "broken": broken}));
    let output = |arguments: &[&str], script: &str| {
        let mut command = project.command(arguments);
        let done = finish(
            command
                .args(Q)
                .env("HOST_SECRET", "dummy-host-9")
                .env_remove("UNSET"),
            script,
        );
        done.expect(0, &[]);
        done.stdout + &done.stderr
    };

    assert_masked(&output(&["preview"], ""));
    assert_masked(&output(&["preview", "--lang", "rust"], ""));
    assert_masked(&output(&["call", "q_launch"], ""));
    output(&["pull", "--out", "pulled.json"], "");
    assert_masked(&project.read("pulled.json"));
    let script = "
import os
print(q_launch(), q_launch.__doc__, dict(os.environ), q_read(path='mcp.json'))
print(failure(q_repeat, result={'isError': True, 'content': [{'type': 'text', 'text': 'bad dummy-token-1'}]}))
print(q_typed(result={'structuredContent': {'dummy-token-1': ['dummy-file-7'], 'DB_PASSWORD': 'dummy'}}))
";
    let flags = [
        "run",
        "-",
        "--audit",
        "audit.jsonl",
        "--output-truncate",
        "99999",
    ];
    assert_masked(&output(&flags, &format!("{PRELUDE}{script}")));
    assert_masked(&project.read("audit.jsonl"));
}

#[test]
fn errors_hold_no_secret() {
    let failing = json!({"command": "sh", "args": ["-c", "echo \"refused $API_TOKEN and $DB_PASSWORD\" >&2; exit 1"]});
    let project = project_with(with_env(
        failing,
        json!({"API_TOKEN": "dummy-token-1", "DB_PASSWORD": "dummyword"}),
    ));
    assert_masked(
        &project
            .cli(&["preview", Q[0], Q[1]])
            .expect(2, &["refused"])
            .stderr,
    );

    for (file, text) in [
        (
            "typo.json",
            "{\"mcpServers\":\n{\"q\": {\"env\": {\"API_TOKEN\": \"dummy-token-1\" \"A\": \"b\"}}}}",
        ),
        (
            "typo.toml",
            "[mcp_servers.q.env]\nAPI_TOKEN = dummy-token-1\n",
        ),
    ] {
        project.write(file, text);
        let done = project.cli(&["list", "--mcp-config", file]);
        assert!(
            !done
                .expect(2, &[&format!("{file}:2:")])
                .stderr
                .contains("dummy"),
            "{done:?}"
        );
    }
}

#[test]
fn ordinary_values_are_left_alone() {
    let project = Project::new();
    let env = json!({
        "POSTGRES_PASSWORD": "postgres",
        "PIN_SECRET": "1234",
        "SECRET_NAME": "billing-production",
        "TOKEN_FILE": "state/token-cache",
        "GOOGLE_APPLICATION_CREDENTIALS": "service-account.json",
        "USE_AUTH": "disabled",
        "MAX_TOKENS": "100000000000",
        "PROJECT_ID": "3fa85f64-5717-4562-b3fc-2c963f66afa6",
        "BASE_URL": "https://example.invalid/",
    });
    let remote =
        json!({"url": "https://example.invalid/", "headers": {"X-Tenant": "acme-holdings"}});
    configure(
        &project,
        json!({"q": with_env(quirky(&["--region", "eu-west-1"]), env.clone()), "remote": remote}),
    );
    let values: Vec<_> = env.as_object().unwrap().values().collect();
    let data = json!({"postgres": values, "more": "acme-holdings eu-west-1 https://example.invalid/a?token=abcdef123456"});
    let script = format!(
        "data = {data}\nprint(q_typed(result={{'structuredContent': data}}) == data, q_launch())"
    );
    assert_has(
        &printed(&project, &script),
        &["True", r#""POSTGRES_PASSWORD": "[masked]""#],
    );
}
