//! One row for each call, however its host ends.

use std::process::{Child, Stdio};

use protoagent_tools::{ErrorKind, Host, RunOptions};
use serde_json::{Value, json};

use crate::support::{Project, eventually, settings};
use crate::tools::Rig;

const AUDIT: [&str; 2] = ["--audit", "a.jsonl"];

/// A host with one call recorded, and another in flight.
fn host_in_mid_call(project: &Project) -> Child {
    let definition = json!({"description": "Pays.", "parameters": {"type": "object"}});
    project.write("tools/pay/tool.json", definition.to_string());
    project.write(
        "tools/pay/main.py",
        "import time\ndef run(input): time.sleep(600)",
    );
    project.write("a.py", "current_time()\npay(sum=5, password='dummy-one')");
    let flags = [
        "--tools-dir=tools",
        "--allow=pay",
        "--workspace=.",
        "--timeout=600",
    ];
    let mut command = project.command(&["run", "a.py"]);
    command.args(flags).args(AUDIT).stderr(Stdio::null());
    let host = command.env("TMPDIR", project.path("")).spawn().unwrap();
    eventually("the call is noted", || {
        notes(project).iter().any(|text| text.contains("ptc:pay"))
    });
    host
}

fn kill(mut host: Child) {
    host.kill().unwrap();
    host.wait().unwrap();
}

fn notes(project: &Project) -> Vec<String> {
    let entries = project.path("a.jsonl.pending").read_dir();
    let paths = entries
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    paths
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect()
}

/// Each row's tool and `outcome`.
fn brief(project: &Project) -> Value {
    let rows = project.json_lines("a.jsonl");
    rows.iter()
        .map(|row| json!([row["tool"], row["outcome"]]))
        .collect()
}

/// A killed host's child may hold its files for a moment, so the first host after may be too early.
fn recover(project: &Project) {
    eventually("the notes have gone", || {
        project.printed("pass", &AUDIT);
        notes(project).is_empty()
    });
}

#[test]
fn the_next_host_writes_a_killed_ones_missing_row_once_and_a_live_ones_never() {
    let project = Project::new();
    let host = host_in_mid_call(&project);
    project.printed("pass", &AUDIT);
    assert_eq!(brief(&project), json!([["ptc:current_time", null]]));

    kill(host);
    recover(&project);
    project.printed("pass", &AUDIT);
    let expected = json!([["ptc:current_time", null], ["ptc:pay", "unknown"]]);
    assert_eq!(brief(&project), expected);
    let rows = project.json_lines("a.jsonl");
    assert_eq!(rows[1]["args"], json!({"sum": 5, "password": "[masked]"}));
    assert_eq!(rows[1]["success"], false);
    assert!(
        rows[0]
            .as_object()
            .unwrap()
            .keys()
            .all(|key| rows[1].get(key).is_some())
    );
    assert!(!project.path("a.jsonl.pending").exists());
}

#[test]
fn wherever_a_host_or_its_recovery_is_cut_off_each_call_has_one_row() {
    let project = Project::new();
    kill(host_in_mid_call(&project));
    let [whole] = &notes(&project)[..] else {
        panic!()
    };
    let first_row = project.read("a.jsonl");
    recover(&project);
    let both_rows = project.read("a.jsonl");

    let second_note = whole.rfind('\n').unwrap();
    let before_recorded = whole[..second_note].rfind('\n').unwrap();
    let (first, second) = (
        json!(["ptc:current_time", null]),
        json!(["ptc:pay", "unknown"]),
    );
    for (notes, rows, expected) in [
        (0, "", json!([])),
        (5, "", json!([])),
        (before_recorded - 5, "", json!([])),
        (
            before_recorded,
            "",
            json!([["ptc:current_time", "unknown"]]),
        ),
        (before_recorded, &first_row, json!([first])),
        (second_note - 3, &first_row, json!([first])),
        (whole.len(), &both_rows, json!([first, second])),
        // The file was rotated.
        (whole.len(), "", json!([second])),
    ] {
        project.write("a.jsonl", rows);
        project.write("a.jsonl.pending/run.jsonl", &whole[..notes]);
        recover(&project);
        assert_eq!(brief(&project), expected, "with {notes} bytes of notes");
    }
}

#[test]
fn notes_of_a_later_version_are_left_and_reported() {
    let project = Project::new();
    project.write("a.jsonl.pending/run.jsonl", r#"{"version": 2}"#);
    let warning = &project.run("pass", &AUDIT)["warnings"][0];
    assert!(
        warning.as_str().unwrap().contains("its version is 2"),
        "{warning}"
    );
    assert_eq!(notes(&project).len(), 1);
}

#[test]
fn built_in_tools_do_not_see_the_notes() {
    let project = Project::new();
    let script = "
print([entry['name'] for entry in list_dir()], find_files('*'), search_files('ptc'))
try: list_dir(path='a.jsonl.pending')
except ToolError as error: print('outside' in str(error))";
    assert_eq!(
        project.printed(script, &AUDIT),
        "['a.jsonl'] ['a.jsonl'] []\nTrue"
    );
}

#[tokio::test]
async fn a_row_that_is_torn_at_any_time_spoils_no_other() {
    let project = Project::new();
    let path = project.write("a.jsonl", r#"{"saved": "with no last newline"}"#);
    let rig = Rig::new(|settings| settings.audit = Some(path.clone()));
    rig.host.add_sink(move |_: &protoagent_tools::AuditRow| {
        let mut file = std::fs::File::options().append(true).open(&path).unwrap();
        std::io::Write::write_all(&mut file, b"{torn").unwrap();
    });
    rig.printed("echo()\necho()").await;
    let text = project.read("a.jsonl");
    let are_whole: Vec<_> = text
        .lines()
        .map(|line| line.parse::<Value>().is_ok())
        .collect();
    assert_eq!(are_whole, [true, true, false, true, false]);
}

#[test]
fn refused_calls_get_bounded_rows_and_the_rest_are_counted_by_tool() {
    let project = Project::new();
    let script = "
junk = {f'k{n}': ['v' * 600] * 5 for n in range(50)}
for name in ['gone'] * 80 + ['read_file'] * 3:
    try: tools(name, **junk)
    except ToolError: pass
current_time()";
    project.printed(script, &[&AUDIT[..], &["--timeout=300"]].concat());
    assert!(project.read("a.jsonl").len() < 1_100_000);
    let rows = project.json_lines("a.jsonl");
    let [refused @ .., made, summary] = &rows[..] else {
        panic!()
    };
    assert_eq!(
        (&made["tool"], &summary["tool"]),
        (&json!("ptc:current_time"), &json!("ptc:*"))
    );
    let counts = json!({"(no such tool)": 80 - refused.len(), "read_file": 3});
    assert_eq!(summary["args"], counts);
}

#[tokio::test]
async fn audit_required_refuses_calls_for_as_long_as_they_cannot_be_recorded() {
    let project = Project::new();
    let required = |path| {
        Rig::new(|settings| {
            settings.audit = Some(path);
            settings.audit_required = true;
        })
    };
    let options = RunOptions::default();
    let obstacle = project.write("a.jsonl.pending", "");
    let (on_file, on_device) = (
        required(project.path("a.jsonl")),
        required("/dev/full".into()),
    );
    for rig in [&on_file, &on_device] {
        let error = rig
            .host
            .call("echo", json!({}), &options)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Blocked);
        assert!(error.message().contains("`audit_required`"), "{error}");
        assert_eq!(rig.printed("attempt(echo)").await, "ToolBlockedError");
        assert!(rig.reached().is_empty());
    }
    std::fs::remove_file(obstacle).unwrap();
    assert_eq!(on_file.printed("attempt(echo)").await, "done");

    let mut without_file = settings(&[]);
    without_file.audit_required = true;
    assert!(
        Host::new(without_file)
            .unwrap_err()
            .to_string()
            .contains("no audit file")
    );
}

#[test]
fn a_call_whose_row_does_not_fit_the_disk_gets_it_later_and_is_the_last_that_is_required() {
    let project = Project::new();
    project.printed("pass", &[]);
    let room = 4 << 20;
    project.write("a.jsonl", format!("{}{{}}\n", " ".repeat(room - 3)));
    let script =
        "current_time()\ntry: current_time()\nexcept ToolBlockedError as error: print(error)";
    let limited = format!("trap '' XFSZ; exec prlimit --fsize={room} \"$@\"");
    let words = [
        "-c",
        &limited,
        "sh",
        crate::support::BINARY,
        "run",
        "-",
        "--audit-required",
    ];
    let done = crate::support::finish(project.other_command("sh", &words).args(AUDIT), script);
    let refusal = &done.expect(0, &["missing from the audit file"]).stdout;
    assert!(refusal.contains("can't be written"), "{refusal}");
    recover(&project);
    assert_eq!(
        brief(&project),
        json!([[null, null], ["ptc:current_time", "unknown"]])
    );
}
