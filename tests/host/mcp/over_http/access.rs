//! Who is let in, and who gets to see the token.

use std::io::Write;

use serde_json::json;

use super::served::{SERVE, Served, TOKEN, VARIABLE};
use super::wire::{Caller, Reply, connect, greet, head, key, send};
use crate::mcp::{Q, assert_has, project_with, quirky};
use crate::support::{Project, finish};

#[test]
fn it_does_not_start_without_a_usable_token() {
    let project = Project::new();
    for (token, cause) in [
        (" \n", "is not set"),
        ("dummy-short", "32 to 1024 characters"),
        (&"dummy ".repeat(8), "has a space"),
        (&"dummy-é".repeat(8), "can't carry"),
    ] {
        let done = finish(project.command(&SERVE).env(VARIABLE, token), "");
        done.expect(2, &[VARIABLE, cause, "openssl rand"]);
        assert!(!done.stderr.contains("dummy"), "{done:?}");
    }
}

#[test]
fn a_bad_address_or_setting_is_explained() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    for (flags, cause) in [
        ("--http=8750", "can't listen on `8750`"),
        (&format!("--http={}", served.address), "in use"),
        ("--http=127.0.0.1:0 --allow-origin=app.test", "no origin"),
        (
            "--http=127.0.0.1:0 --allow-origin=https://*.app.test",
            "no origin",
        ),
        (
            "--http=127.0.0.1:0 --allow-origin=https://app.test/page",
            "no origin",
        ),
        ("--http=127.0.0.1:0 --requests-per-minute=0", "1 or more"),
    ] {
        let mut command = project.command(&["serve"]);
        finish(command.args(flags.split(' ')).env(VARIABLE, TOKEN), "").expect(2, &[cause]);
    }
}

#[test]
fn only_the_token_lets_a_request_in() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let session = Caller::with_handshake(&served).mcp_session.unwrap();
    let session = format!("Mcp-Session-Id: {session}");
    for wrong in [
        "X-None: 1".to_owned(),
        "Authorization: Bearer".to_owned(),
        format!("Authorization: {TOKEN}"),
        format!("Authorization: Basic {TOKEN}"),
        format!("Authorization: Bearer {TOKEN}0"),
        format!("Authorization: Bearer {}", &TOKEN[..TOKEN.len() - 1]),
    ] {
        for target in ["POST /mcp", "GET /mcp", "DELETE /mcp", "OPTIONS /mcp"] {
            let reply = send(&served, target, &[&wrong, &session], "");
            assert_eq!(reply.status, 401, "{target} {wrong}");
            assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
        }
    }
    let lower_case = format!("authorization: bearer {TOKEN}");
    assert_eq!(greet(&served, &[&lower_case]).status, 200);

    // The answer doesn't wait for a body that never comes.
    let mut stream = connect(&served);
    write!(stream, "{}", head(&served, "POST /mcp", &[], 1000)).unwrap();
    assert_eq!(Reply::read(stream).status, 401);
    // And one who sends it all before reading still gets the answer.
    let large = " ".repeat(4 << 20);
    assert_eq!(send(&served, "POST /mcp", &[], &large).status, 401);
}

#[test]
fn health_needs_no_token_and_nothing_else_is_served() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let health = send(&served, "GET /health", &[], "");
    assert_eq!((health.status, health.rest().as_str()), (200, "ok\n"));
    assert_eq!(send(&served, "GET /", &[&key()], "").status, 404);
}

#[test]
fn a_web_page_needs_an_allowed_origin_and_a_proxy_may_have_any_name() {
    let project = Project::new();
    let served = Served::start(&project, &["--allow-origin", "https://App.test:443/"]);
    let own = format!("Origin: http://{}", served.address);
    let cases: [(&[&str], u16); 9] = [
        (&["Origin: https://app.test"], 200),
        (&[&own], 200),
        (&["Host: code.proxy.test"], 200),
        (&["Origin: http://app.test"], 403),
        (&["Origin: https://app.test:8443"], 403),
        (&["Origin: http://127.0.0.1:1"], 403),
        (&["Origin: null"], 403),
        (
            &["Origin: https://app.test", "Origin: https://other.test"],
            403,
        ),
        (&["Origin: http://rebound.test", "Host: rebound.test"], 403),
    ];
    for (headers, status) in cases {
        let reply = greet(&served, &[headers, &[&key()]].concat());
        assert_eq!(reply.status, status, "{headers:?}");
    }

    let asking = [
        "Origin: https://app.test",
        "Access-Control-Request-Headers: authorization",
    ];
    let preflight = send(&served, "OPTIONS /mcp", &asking, "");
    assert_eq!(preflight.status, 204);
    assert_eq!(
        preflight.header("access-control-allow-headers"),
        Some("authorization")
    );
    assert_eq!(
        preflight.header("access-control-allow-origin"),
        Some("https://app.test")
    );
}

#[test]
fn nothing_that_the_host_starts_gets_the_token() {
    // It notes its environment, and becomes the rest of its words.
    let noting = |file: &str| format!("env >{file}; exec \"$@\"");
    let mut server = quirky(&[]);
    let words = ["-c".into(), noting("server.env").into(), "sh".into()];
    server["args"] = json!(
        [
            &words[..],
            &[server["command"].take(), server["args"][0].take()]
        ]
        .concat()
    );
    server["command"] = "sh".into();
    server["env"] = json!({"COPY": format!("${{{VARIABLE}:-withheld}}")});
    let project = project_with(server);
    project.write(
        "tools/peek/tool.json",
        r#"{"description": "Peeks.", "parameters": {"type": "object"}}"#,
    );
    let peek = format!("os.environ.get('{VARIABLE}')");
    project.write(
        "tools/peek/main.py",
        format!("import os\ndef run(_): return [{peek}, '{TOKEN}']"),
    );

    let grants = format!("script_grants.env = ['{VARIABLE}']\ngrants.peek.env = ['{VARIABLE}']\n");
    let launcher = format!(
        "launcher = {}",
        json!(["sh", "-c", noting("launcher.env"), "sh"])
    );
    for place in ["", &launcher] {
        project.write("tools.toml", format!("{grants}{place}"));
        let flags = ["--config=tools.toml", "--tools-dir=tools", "--allow=peek"];
        let served = Served::start(&project, &[&Q[..], &flags].concat());
        let printed = Caller::stateless(&served)
            .run(&format!("import os; print({peek}, peek(), q_add(1, 2))"));
        assert_has(&printed, &["None [None, '[masked]'] 3"]);
    }
    assert_has(&project.read("server.env"), &["COPY=withheld"]);
    for file in ["server.env", "launcher.env"] {
        assert!(!project.read(file).contains(TOKEN), "{file}");
    }
}
