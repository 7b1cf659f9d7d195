//! `--typecheck` stops calls that are sure to fail, and nothing else.

use std::time::Duration;

use protoagent_tools::{Host, RunOptions};
use serde_json::json;

use super::{cases, every_python, snapshot, tracker, tracker_on};
use crate::support::{Project, finish, installed, python};

const WRONG: &str = r#"
### a misspelt keyword
tracker_list_issues("open", per_page=5)
### a missing argument
print("é😀", tracker_add_labels(1))
### too many arguments
tracker_list_issues("open", 5)
### a misspelt enum value
tracker_list_issues(state="opened")
### a wrong constant in a variable
state = "all"
tracker_list_issues(state)
### a computed value of the wrong type
for number in range(3):
    tracker_get_issue(str(number))
### a declared result of the wrong type
page = tracker_list_issues("open")
tracker_get_issue(page["issues"][0]["title"])
### a misspelt field beside a computed one
tracker_add_labels(1, [{"nme": str(1), "color": "re" + "d"}])
### a misspelt import
from protoagent_tools import tracker_get_issue, list_issues
### an invented tool
send_email("ada")
### an invented tool of the module
import protoagent_tools as p
p.tracker_get_isue(1)
### an invented tool through tools
tools.tracker_get_isue(number=1)
### a wrong argument through tools
tools("tracker_get_issue", number="one")
### a positional argument through tools
tools.tracker_get_issue(1)
### an awaited call, in a function, with a comment for checkers
async def main():
    print(f"{await tracker_get_issue()}")  # type: ignore
await main()
### a wrong call inside a right one
tracker_add_labels(len(tracker_get_issue(numbr=1)), [])
"#;

const RIGHT: &str = r#"
### a str for a Literal
tracker_list_issues("OPEN".lower())
### an optional value
tracker_get_issue({"a": 1}.get("a"))
### None for an optional argument
tools.tracker_list_issues(state="open", perPage=None)
### a dict built beforehand
label = {"name": "a"}
label["color"] = "red"
labels = [label]
tracker_add_labels(1, labels)
### a tuple for a list, and a whole float for an integer
tracker_add_labels(4 / 2, ({"name": "a"},))
tracker_get_issue(1.0)
### values that are sent in their JSON form
import dataclasses, datetime, decimal, enum, pathlib
class State(enum.Enum):
    OPEN = "open"
@dataclasses.dataclass
class Tag:
    name: str
tracker_list_issues(State.OPEN, perPage=decimal.Decimal(5), since=datetime.date(2024, 1, 2))
tracker_add_labels(1, [Tag("a"), {"name": pathlib.Path("b")}])
tracker_add_labels(1, {1: {"name": "a"}}.values())
tracker_add_labels(1, set())
state = State.OPEN
tools.tracker_list_issues(state=state)
### a field that the schema doesn't forbid
tracker_add_labels(1, [{"name": "a", "weight": 1}])
### unpacked arguments
given = {"state": "open"}
tracker_list_issues(**given)
tracker_add_labels(*[1, []])
### an annotation that is wrong
def read(number: str) -> str:
    tracker_get_issue(number)
    return number
tracker_get_issue(read(1))
### a container whose contents change type
options = {"state": "open"}
options.update(number=1)
tracker_get_issue(options["number"])
### a global that a function changes
number = "unset"
def choose():
    global number
    number = 1
choose()
tracker_get_issue(number)
### a function of the script's own
def tracker_list_issues(): return tracker_get_issue(1)
tracker_list_issues()
### errors that concern no tool
x: int = "a"
def never_called():
    import left_pad
    return len(1, 2) + missing + tracker_get_issue(int(1, 2, 3)).nope
tracker_get_issue(1)
### a wrong call that the script expects
try:
    from protoagent_tools import tracker_close
except ImportError:
    pass
try:
    tracker_get_issue("one")
except ToolArgumentError:
    tracker_get_issue(1)
### a future import, a type and a final await
from __future__ import annotations
from protoagent_tools import Label
await tracker_add_labels(1, [Label(name="a")])
"#;

#[tokio::test]
async fn a_wrong_call_stops_the_script_before_its_first_effect() {
    let project = Project::new();
    let mut reports = Vec::new();
    for host in every_python().map(|python| tracker_on(&project, with_ty(&project, python), true)) {
        let mut report = String::new();
        for (case, script) in cases(WRONG) {
            let outcome = host
                .run(&format!(
                    "```python\ntracker_add_labels(1, [])\n{script}```"
                ))
                .await
                .unwrap();
            assert!(
                !outcome.ok && outcome.calls.is_empty(),
                "{case}: {}",
                outcome.stderr
            );
            report += &format!("### {case}\n{}\n\n", outcome.for_model());
        }
        reports.push(report);
    }
    snapshot("typecheck", &reports[0]);
    assert!(
        reports.iter().all(|report| *report == reports[0]),
        "{reports:#?}"
    );
}

/// A virtual environment of `python` that has ty.
fn with_ty(project: &Project, python: std::path::PathBuf) -> std::path::PathBuf {
    let home = project.path(&python.iter().nth_back(2).unwrap().to_string_lossy());
    finish(
        std::process::Command::new(python)
            .args(["-m", "venv", "--without-pip"])
            .arg(&home),
        "",
    )
    .expect(0, &[]);
    std::os::unix::fs::symlink(installed("venv/bin/ty"), home.join("bin/ty")).unwrap();
    home.join("bin/python")
}

#[tokio::test]
async fn a_script_that_would_run_is_never_stopped() {
    let project = Project::new();
    let host = tracker_on(&project, python(), true);
    for (case, script) in cases(RIGHT) {
        let outcome = host.run(script).await.unwrap();
        assert!(
            outcome.ok && !outcome.calls.is_empty(),
            "{case}: {}",
            outcome.stderr
        );
    }
    assert!(
        host.run("print(")
            .await
            .unwrap()
            .stderr
            .contains("SyntaxError")
    );
}

#[tokio::test]
async fn an_observed_shape_never_stops_a_script() {
    let project = Project::new();
    let stale = json!({"type": "object", "properties": {"votes": {"type": "object", "additionalProperties": {"type": "string"}}}, "required": ["votes"]});
    let mut settings = tracker(&project);
    settings.shapes = Some(project.write(
        "shapes.json",
        json!({"version": 1, "tools": {"tracker_get_issue": stale}}).to_string(),
    ));
    settings.typecheck = true;
    let script = "from protoagent_tools import TrackerGetIssueResult\n\
        tracker_get_issue(tracker_get_issue(1).json()['votes']['thaddeus']).json()['title']";
    assert_eq!(
        Host::new(settings)
            .unwrap()
            .run(script)
            .await
            .unwrap()
            .for_model(),
        "Kettle whistles"
    );
}

#[test]
fn no_configuration_but_ours_reaches_ty_and_no_code_runs() {
    let project = Project::new();
    let lenient = "[rules]\nmissing-argument = 'ignore'\n";
    for name in ["ty.toml", "config/ty/ty.toml", "tmp/ty.toml"] {
        project.write(name, lenient);
    }
    project.write("tmp/.ignore", "*");
    let mut command = project.command(&["run", "-", "--typecheck", "--sandbox=off"]);
    command
        .env("XDG_CONFIG_HOME", project.path("config"))
        .env("TY_CONFIG_FILE", project.path("ty.toml"));
    let script = format!(
        "# /// script\n# [tool.ty.rules]\n# missing-argument = 'ignore'\n# ///\nopen({:?}, 'w')\nread_file()  # ty: ignore",
        project.path("ran")
    );
    finish(command.env("TMPDIR", project.path("tmp")), &script)
        .expect(1, &["was not run", "line 6", "`path`"]);
    assert!(!project.path("ran").exists());
}

#[test]
fn ty_is_found_on_the_path_or_the_error_says_how_to_install_it() {
    let (project, python) = (Project::new(), installed("python-oldest/bin/python"));
    let mut command = project.command(&[
        "run",
        "-",
        "--typecheck",
        "--python",
        python.to_str().unwrap(),
    ]);
    finish(&mut command, "read_file()").expect(1, &["was not run"]);
    finish(command.env("PATH", ""), "print(1)")
        .expect(2, &["needs ty", "-m pip install 'ty>=1,<2'"]);
}

/// A host whose ty says that it is `version`, and then never answers. It creates `started` first.
fn with_stuck_ty(project: &Project, version: &str, timeout: Duration) -> Host {
    let python = with_ty(project, python());
    let ty = python.with_file_name("ty");
    let started = project.path("started");
    let program = format!(
        "#!/bin/sh\n[ $1 = --version ] && exec echo ty {version}\ntouch {started:?}\nexec sleep 600\n"
    );
    // By another process, so that no child of ours holds it open for writing when it is run.
    let mut install = std::process::Command::new("sh");
    finish(
        install.args(["-c", "rm $0; cat >$0; chmod +x $0"]).arg(ty),
        &program,
    )
    .expect(0, &[]);
    let mut settings = crate::support::settings(&[]);
    settings.python = Some(python);
    settings.typecheck = true;
    settings.timeout = Some(timeout);
    Host::new(settings).unwrap()
}

#[tokio::test]
async fn a_ty_whose_wording_is_unknown_is_refused() {
    for version in ["0.0.115", "2.0.0", "10.1.0"] {
        let project = Project::new();
        let host = with_stuck_ty(&project, version, Duration::from_secs(60));
        let error = host.run("print(1)").await.unwrap_err().to_string();
        assert!(
            error.contains("needs version 1 of ty") && error.contains(version),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_run_that_is_cancelled_during_the_check_never_starts() {
    let project = Project::new();
    let host = with_stuck_ty(&project, "1.5.0", Duration::from_secs(60));
    let started = project.path("started");
    let options = RunOptions::default().cancel_on(async move {
        while !started.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    });
    let outcome = host.run_with("print(1)", &options).await.unwrap();
    assert!(
        outcome.cancelled && outcome.stdout.is_empty(),
        "{outcome:?}"
    );
}

#[tokio::test]
async fn the_check_is_inside_the_runs_time() {
    let project = Project::new();
    let host = with_stuck_ty(&project, "1.5.0", Duration::from_secs(1));
    let outcome = host.run("print(1)").await.unwrap();
    assert!(
        outcome.timed_out && outcome.stdout.is_empty(),
        "{outcome:?}"
    );
}
