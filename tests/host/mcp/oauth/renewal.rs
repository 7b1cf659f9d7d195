//! A login outlasts its tokens, and whatever happens while they are renewed.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::Guarded;
use crate::mcp::{Q, assert_has};
use crate::support::{eventually, finish};

fn logged_in(flags: &[&str]) -> Guarded {
    let guarded = Guarded::python(flags);
    guarded.log_in();
    guarded
}

#[test]
fn several_processes_share_one_renewal() {
    let guarded = logged_in(&[]);
    guarded.expire_tokens();
    guarded.project.write("hold", "");
    let before = guarded.requests("/mcp").len();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(guarded.call(&["q_length"]), "0 long"));
        }
        eventually("all are refused", || {
            guarded.requests("/mcp").len() >= before + 4
        });
        guarded.remove("hold");
    });
    let [refresh] = &guarded.refreshes()[..] else {
        panic!("{:?}", guarded.refreshes());
    };
    assert_eq!(
        refresh["resource"],
        guarded.requests("/authorize")[0]["resource"]
    );
}

#[test]
fn a_refused_call_is_made_once_with_the_new_token_whatever_its_size() {
    let guarded = logged_in(&[]);
    guarded
        .project
        .write("grant.toml", "[script_grants]\nwrite = ['access']");
    let script = format!(
        "import pathlib\nfrom concurrent.futures import ThreadPoolExecutor\n\
         for size in 1, 200_000:\n\
         \x20   for token in pathlib.Path({:?}).iterdir(): token.unlink()\n\
         \x20   print(*set(ThreadPoolExecutor(4).map(lambda text: q_length(text=text), ['x' * size] * 4)))",
        guarded.project.path("access")
    );
    let mut run = guarded.command(&["run", "-", "--config", "grant.toml"]);
    assert_eq!(
        finish(run.args(Q), &script).expect(0, &[]).stdout,
        "1 long\n200000 long\n"
    );
    assert_eq!(guarded.project.read("calls").lines().count(), 8);
    assert_eq!(guarded.refreshes().len(), 2);
}

#[test]
fn a_token_that_is_due_is_renewed_before_it_is_refused() {
    let guarded = logged_in(&["brief"]);
    eventually("it is renewed", || {
        assert_eq!(guarded.call(&["q_length"]), "0 long");
        !guarded.refreshes().is_empty()
    });
}

#[test]
fn a_passing_failure_keeps_the_login_and_a_rejection_ends_it() {
    let guarded = logged_in(&[]);
    guarded.expire_tokens();
    for status in ["503", "429"] {
        guarded.project.write("token-status", status);
        guarded
            .cli(&["call", "q_length"])
            .expect(2, &["can't be renewed for now", status]);
    }
    guarded.remove("token-status");
    assert_eq!(guarded.call(&["q_length"]), "0 long");

    guarded.expire_tokens();
    guarded.project.write("token-status", "400");
    let before = guarded.refreshes().len();
    for _ in 0..2 {
        guarded
            .cli(&["call", "q_length"])
            .expect(2, &["protoagent-tools login q"]);
    }
    assert_eq!(guarded.refreshes().len(), before + 1);
}

#[test]
fn a_command_that_is_stopped_in_mid_renewal_saves_the_new_token() {
    let guarded = logged_in(&[]);
    guarded.expire_tokens();
    guarded.project.write("hold", "");
    let mut call = guarded.command(&["call", "q_length"]);
    let mut call = call.args(Q).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the token is spent", || {
        guarded.project.path("held").exists()
    });
    let id = call.id().to_string();
    finish(
        &mut guarded.project.other_command("kill", &["-TERM", &id]),
        "",
    )
    .expect(0, &[]);
    let mut said = BufReader::new(call.stderr.take().unwrap()).lines();
    assert_has(&said.next().unwrap().unwrap(), &["cancelled"]);
    guarded.remove("hold");
    call.wait().unwrap();

    guarded.expire_tokens();
    assert_eq!(guarded.call(&["q_length"]), "0 long");
}

#[test]
fn a_server_that_takes_no_token_gets_no_more_and_says_to_log_in() {
    let guarded = logged_in(&[]);
    guarded.project.write("refuse-all", "");
    guarded
        .cli(&["call", "q_length"])
        .expect(2, &["protoagent-tools login q"]);
    assert_eq!(guarded.refreshes().len(), 1);
}

#[test]
fn a_damaged_or_later_file_is_named_and_left_alone() {
    let guarded = logged_in(&[]);
    let file = guarded.saved_login();
    let whole = std::fs::read_to_string(&file).unwrap();
    for (content, fault) in [
        (whole[..whole.len() - 9].to_owned(), "is damaged"),
        (
            json!({"version": 1, "issuer": "issued-by-nobody"}).to_string(),
            "is damaged",
        ),
        (
            whole.replace(r#""version": 1"#, r#""version": 2"#),
            "has version 2",
        ),
    ] {
        std::fs::write(&file, &content).unwrap();
        for (words, status) in [
            (["call", "q_length"], 2),
            (["login", "q"], 1),
            (["logout", "q"], 2),
        ] {
            let done = guarded.cli(&words);
            done.expect(status, &[file.to_str().unwrap(), fault]);
            assert!(!done.stderr.contains("issued"), "{done:?}");
        }
        assert_eq!(std::fs::read_to_string(&file).unwrap(), content);
    }
}
