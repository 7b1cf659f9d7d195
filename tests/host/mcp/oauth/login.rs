//! `login`, `logout`, and how a person comes to know of them.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use protoagent_tools::Host;
use serde_json::json;

use super::{BROWSER, Guarded, Login, browse};
use crate::mcp::client::{Client, Sdk, failure};
use crate::mcp::{Listening, Q, assert_has, configure, quirky};
use crate::support::{finish, python, settings};

fn advice(guarded: &Guarded) -> String {
    let config = guarded.project.path("mcp.json");
    format!(
        "run `protoagent-tools login q --mcp-config {}`",
        config.display()
    )
}

#[test]
fn every_command_says_which_login_to_run() {
    let guarded = Guarded::python(&[]);
    guarded.project.write("script.py", "q_length()");
    for words in [
        &["list"][..],
        &["call", "q_length"],
        &["run", "script.py"],
        &["doctor"],
    ] {
        let done = guarded.cli(words);
        assert_has(&(done.stdout + &done.stderr), &[&advice(&guarded)]);
    }
    assert!(!guarded.project.path("state").exists());

    let config = format!("[mcp_servers.'my q']\nurl = '{}'", guarded.url("mcp"));
    let config = guarded.project.write("my tools.toml", config);
    let done = finish(
        &mut guarded.command(&["check", "--config", "my tools.toml"]),
        "",
    );
    done.expect(
        1,
        &[&format!("login 'my q' --config '{}'`", config.display())],
    );
}

#[tokio::test]
async fn a_library_says_it_too() {
    let guarded = Guarded::python(&[]);
    let mut from_file = settings(&["mcp:q"]);
    from_file.mcp_config.push(guarded.project.path("mcp.json"));
    let mut from_code = settings(&["mcp:q"]);
    from_code
        .mcp_servers
        .insert("q".into(), json!({"url": guarded.url("mcp")}));
    for (settings, advice) in [
        (from_file, advice(&guarded)),
        (
            from_code,
            "login q --mcp-config FILE`, with the same entry".into(),
        ),
    ] {
        let error = Host::new(settings).unwrap().prepare().await.unwrap_err();
        assert_has(&error.to_string(), &[&advice]);
    }
}

#[test]
fn a_login_serves_later_commands_until_the_logout_revokes_it() {
    let guarded = Guarded::python(&[]);
    guarded.log_in();
    assert_eq!(guarded.call(&["q_length", "text=abc"]), "3 long");
    let file = guarded.saved_login();
    for (path, mode) in [(&*file, 0o600), (file.parent().unwrap(), 0o700)] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, mode);
    }

    guarded
        .cli(&["logout", "q"])
        .expect(0, &["Logged out of `q`.\n"]);
    assert!(!file.exists() && !guarded.project.path("access").exists());
    assert_eq!(
        guarded.requests("/revoke")[0]["token_type_hint"],
        "refresh_token"
    );
    guarded
        .cli(&["call", "q_length"])
        .expect(2, &[&advice(&guarded)]);
    guarded.cli(&["logout", "q"]).expect(0, &["no login"]);
}

#[test]
fn the_typescript_sdk_takes_a_login_too() {
    let guarded = Guarded::typescript(&[]);
    guarded.log_in();
    assert_eq!(guarded.call(&["q_hello"]), "hello");
    guarded
        .cli(&["logout", "q"])
        .expect(0, &["not revoked", "offers no revocation"]);
}

#[test]
fn a_running_serve_follows_a_login_and_a_logout() {
    let guarded = Guarded::python(&[]);
    let client = Client::of_serve(Sdk::Python, guarded.command(&["serve"]).args(Q));
    client.begin("q_length()");
    assert_has(failure(&client.answer()), &[&advice(&guarded)]);

    guarded.log_in();
    assert_eq!(client.printed("print(q_length())"), "0 long");

    guarded.cli(&["logout", "q"]).expect(0, &[]);
    assert_has(
        &client.printed("print(failure(q_length))"),
        &[&advice(&guarded)],
    );
    assert_eq!(
        guarded.requests("/mcp").last().unwrap()["authorization"],
        json!(null)
    );
}

#[test]
fn a_browser_is_started() {
    let guarded = Guarded::python(&[]);
    let opener = guarded.project.write(
        "bin/xdg-open",
        format!("#!{}\n{BROWSER}", python().display()),
    );
    std::fs::set_permissions(&opener, PermissionsExt::from_mode(0o755)).unwrap();
    let mut login = guarded.command(&["login", "q"]);
    login.args(Q).env("PATH", opener.parent().unwrap());
    let done = finish(&mut login, "");
    assert_eq!(done.expect(0, &["/authorize?", "Logged in"]).stdout, "");
}

#[test]
fn the_answer_can_be_pasted_and_a_wrong_one_ends_nothing() {
    let guarded = Guarded::python(&[]);
    let login = guarded.begin_login();
    let stray = login.parameter("redirect_uri") + "?code=other&state=other";
    assert_eq!(browse(&[&stray]), "404");
    let answer = browse(&[&login.address, "only the first step"]);
    write!(
        login.process.stdin.as_ref().unwrap(),
        "{stray}\n {answer}\r\n"
    )
    .unwrap();
    login
        .end()
        .expect(0, &["not this login's answer", "Logged in"]);
    assert_eq!(guarded.call(&["q_length"]), "0 long");
}

#[test]
fn a_refusal_in_the_browser_is_shown_as_text_and_leaves_the_last_login() {
    let guarded = Guarded::python(&[]);
    guarded.log_in();
    let login = guarded.begin_login();
    let (redirect, state) = (login.parameter("redirect_uri"), login.parameter("state"));
    browse(&[&format!(
        "{redirect}?state={state}&error=access_denied&error_description=%1b[2J"
    )]);
    login.end().expect(1, &["access_denied: \\u{1b}[2J"]);
    assert_eq!(guarded.call(&["q_length"]), "0 long");
}

#[test]
fn a_call_that_needs_another_scope_has_the_next_login_ask_for_both() {
    let guarded = Guarded::python(&[]);
    guarded.log_in();
    guarded
        .cli(&["call", "q_write"])
        .expect(1, &["more scopes", &advice(&guarded)]);
    assert_eq!(guarded.call(&["q_length"]), "0 long");

    let login = guarded.begin_login();
    assert_eq!(login.parameter("scope"), "read write");
    login.approve().expect(0, &[]);
    assert_eq!(guarded.call(&["q_write"]), "written");
}

#[test]
fn a_registration_is_used_again_and_replaced_if_its_port_or_its_client_has_gone() {
    let guarded = Guarded::python(&[]);
    let registrations = || guarded.requests("/register").len();
    guarded.log_in();
    let login = guarded.begin_login();
    let redirect = reqwest::Url::parse(&login.parameter("redirect_uri")).unwrap();
    login.approve().expect(0, &[]);
    assert_eq!(registrations(), 1);

    let _taken = TcpListener::bind(("127.0.0.1", redirect.port().unwrap()));
    guarded.log_in();
    assert_eq!(registrations(), 2);

    guarded.project.write("forget", "");
    assert_eq!(browse(&[&guarded.begin_login().address]), "400");
    guarded.log_in();
    assert_eq!(registrations(), 3);
    assert_eq!(guarded.call(&["q_length"]), "0 long");
}

#[test]
fn a_server_that_has_no_login_is_told_apart() {
    let guarded = Guarded::python(&[]);
    let project = &guarded.project;
    let with_token = json!({"url": guarded.url("mcp"), "headers": {"authorization": "Bearer x"}});
    configure(project, json!({"q": quirky(&[]), "with_token": with_token}));
    guarded
        .cli(&["login", "q"])
        .expect(2, &["`q` has no login", "`url`"]);
    guarded
        .cli(&["login", "with_token"])
        .expect(2, &["doesn't use OAuth"]);
    guarded
        .cli(&["logout", "with_tokn"])
        .expect(2, &["no MCP server", "with_token"]);

    let _open = Listening::quirky(project, &[]);
    guarded
        .cli(&["login", "q"])
        .expect(1, &["doesn't ask for a login"]);
}

#[test]
fn a_codex_config_is_read_as_codex_reads_it() {
    let guarded = Guarded::python(&[]);
    let config = format!(
        "[mcp_servers.q]\nurl = '{}'\nscopes = ['read', 'write']\noauth_resource = 'urn:dummy'\n\
         oauth.callback_url = 'http://127.0.0.1/back'",
        guarded.url("mcp")
    );
    guarded.project.write("config.toml", config);
    let words = ["login", "q", "--no-browser", "--mcp-config", "config.toml"];
    let login = Login::begin(&mut guarded.command(&words));
    assert!(login.parameter("redirect_uri").ends_with("/back"));
    assert_eq!(login.parameter("resource"), "urn:dummy");
    login.approve().expect(0, &[]);
    assert_eq!(guarded.requests("/token")[0]["resource"], "urn:dummy");
    assert_eq!(guarded.call(&["q_write"]), "written");
}

#[test]
fn offline_access_is_asked_for_with_consent_and_a_login_that_will_not_last_says_so() {
    let guarded = Guarded::python(&["unrenewable"]);
    let login = guarded.begin_login();
    assert!(!login.address.contains("prompt="));
    login.approve().expect(0, &["no refresh token came"]);

    let oauth = json!({"clientId": super::CLIENT, "scopes": "read offline_access"});
    guarded.configure("mcp", json!({"oauth": oauth}));
    assert_eq!(guarded.begin_login().parameter("prompt"), "consent");
}
