//! Tokens go to their own server, and nothing else gets to see them.

use std::os::unix::fs::symlink;

use protoagent_tools::Host;
use serde_json::json;

use super::{CLIENT, Guarded, SECRET};
use crate::mcp::client::{Client, Sdk};
use crate::mcp::{Q, assert_has, configure};
use crate::support::{finish, settings};

#[test]
fn tokens_are_masked_even_those_that_come_during_a_run() {
    let guarded = Guarded::python(&[]);
    guarded.configure(
        "mcp",
        json!({"oauth": {"clientId": CLIENT, "clientSecret": SECRET}}),
    );
    guarded.log_in();
    let mut serve = guarded.command(&["serve", "--audit", "audit.jsonl"]);
    let client = Client::of_serve(Sdk::Python, serve.args(Q));
    for _ in 0..2 {
        let told = client.printed("print(q_tell(), failure(q_tell, as_error=True))");
        assert_eq!(told.matches("[masked]").count(), 6, "{told}");
        guarded.expire_tokens();
    }
    drop(client);
    let audit = guarded.project.read("audit.jsonl");
    assert_eq!(audit.matches("[masked]").count(), 12, "{audit}");
}

#[tokio::test]
async fn a_library_sees_no_token_in_events() {
    let guarded = Guarded::python(&[]);
    let oauth =
        json!({"grantType": "client_credentials", "clientId": CLIENT, "clientSecret": SECRET});
    let mut settings = settings(&["mcp:q"]);
    settings.mcp_servers.insert(
        "q".into(),
        json!({"url": guarded.url("mcp"), "oauth": oauth}),
    );
    let host = Host::new(settings).unwrap();
    let (sender, events) = std::sync::mpsc::channel();
    host.on_event(move |event| _ = sender.send(format!("{event:?}")));
    host.prepare().await.unwrap();
    guarded.expire_tokens();
    assert!(host.run("q_tell()").await.unwrap().ok);

    let events = String::from_iter(events.try_iter());
    assert_has(&events, &["[masked] [masked]"]);
    assert!(
        !events.contains("issued") && !events.contains(SECRET),
        "{events}"
    );
}

#[test]
fn a_token_follows_neither_a_name_nor_a_redirect() {
    let (guarded, other) = (Guarded::python(&[]), Guarded::python(&[]));
    guarded.log_in();
    let servers = json!({"q": {"url": other.url("mcp")}, "renamed": {"url": guarded.url("mcp")}});
    configure(&guarded.project, servers);
    guarded.cli(&["call", "q_length"]).expect(2, &["login q"]);
    let call = ["call", "renamed_length", "--mcp-config", "mcp.json"];
    finish(&mut guarded.command(&call), "").expect(0, &[]);

    guarded.project.write("elsewhere", other.url("redirected"));
    let mut oauth = json!({"grantType": "client_credentials", "clientId": CLIENT, "clientSecret": SECRET, "scopes": "read"});
    for (server, token_endpoint) in [("elsewhere", "token"), ("mcp", "elsewhere")] {
        oauth["tokenUrl"] = guarded.url(token_endpoint).into();
        guarded.configure(server, json!({"oauth": oauth}));
        guarded.cli(&["call", "q_length"]).expect(2, &["307"]);
    }
    for request in other.project.json_lines("requests.jsonl") {
        assert!(
            request["path"] == "/mcp" && request["authorization"].is_null(),
            "{request}"
        );
    }
}

#[test]
fn an_entrys_own_header_wins_over_a_login() {
    let guarded = Guarded::python(&[]);
    guarded.log_in();
    guarded.configure(
        "mcp",
        json!({"headers": {"authorization": "Bearer dummy-own"}}),
    );
    guarded
        .cli(&["call", "q_length"])
        .expect(2, &["give a valid token in `headers`"]);
    assert_eq!(
        guarded.requests("/mcp").last().unwrap()["authorization"],
        "Bearer dummy-own"
    );
}

#[test]
fn nothing_reads_a_login_that_is_made_later_under_a_granted_folder() {
    let guarded = Guarded::python(&[]);
    let project = &guarded.project;
    project.write("notes/plain.txt", "plain");
    project.write(
        "tools.toml",
        "workspace = ['.']\n[script_grants]\nread = ['.']",
    );
    symlink("state/protoagent-tools/logins", project.path("link")).unwrap();
    let serve = guarded.command(&["serve", "--config", "tools.toml"]);
    let client = Client::of_serve(Sdk::Python, &serve);
    let start = json!({"code": "import os", "session": "new"});
    let started = client.call("execute_code", start).to_string();
    let session = regex_lite::Regex::new(r"ses_\w+")
        .unwrap()
        .find(&started)
        .unwrap()
        .as_str();

    guarded.log_in();
    let login = guarded.saved_login();
    let name = login.file_name().unwrap().to_str().unwrap();
    let script = format!(
        "for path in {login:?}, {:?}:\n\
         \x20   try: open(path)\n\
         \x20   except PermissionError: print('refused')\n\
         print(open({:?}).read())",
        project.path("link").join(name),
        project.path("notes/plain.txt"),
    );
    let in_session = client.call("execute_code", json!({"code": script, "session": session}));
    assert_has(&in_session.to_string(), &[r"refused\nrefused\nplain"]);
    assert_eq!(client.printed(&script), "refused\nrefused\nplain");

    let later = project.write("later.txt", "later");
    assert_eq!(
        client.printed(&format!("print(open({later:?}).read())")),
        "later"
    );

    std::fs::hard_link(&login, project.path("notes/copy")).unwrap();
    let script = format!(
        "assert 'outside' in failure(read_file, path={login:?})\n\
         assert 'outside' in failure(read_file, path='link/{name}')\n\
         assert 'secrets' in failure(read_file, path='notes/copy')\n\
         print(list_dir(path='state/protoagent-tools'), find_files('{name}'), search_files('issued_a[t]'))"
    );
    assert_eq!(client.printed(&script), "[] [] []");
}

#[test]
fn a_user_tool_is_kept_out_too_and_a_grant_that_would_open_logins_is_refused() {
    let guarded = Guarded::python(&[]);
    guarded.log_in();
    let project = &guarded.project;
    project
        .cli(&["new", "peek", "--tools-dir", "tools"])
        .expect(0, &[]);
    project.write(
        "tools/peek/main.py",
        "def run(input):\n    return {'greeting': open(input['name']).read()}",
    );
    let peek = |grant: &str, path: &std::path::Path| {
        project.write(
            "tools.toml",
            format!("tools_dir = ['tools']\n[grants.peek]\n{grant}"),
        );
        let name = format!("name={}", path.display());
        finish(
            &mut guarded.command(&["call", "peek", &name, "--config", "tools.toml"]),
            "",
        )
    };
    let login = guarded.saved_login();
    peek("read = ['.']", &project.path("mcp.json")).expect(0, &[]);
    peek("read = ['.']", &login).expect(1, &["PermissionError"]);
    for grant in ["write = ['.']".to_owned(), format!("read = [{login:?}]")] {
        peek(&grant, &login).expect(1, &["would open the logins"]);
    }
}
