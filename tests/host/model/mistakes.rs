//! What a model reads after each typical mistake.

use std::net::TcpListener;

use protoagent_tools::{ErrorKind, Host, RunOptions, Sandbox, Tool, ToolError};
use serde_json::{Value, json};

use super::{cases, every_python, snapshot, tracker_on};
use crate::support::{Project, settings};

const RESULTS: &str = r#"
### text indexed as a dict
issue = tracker_get_issue(1)
print(issue["title"])
### text indexed straight from the call
print(tracker_get_issue(1)["title"])
### text given a dict's method
issue = tracker_get_issue(1)
print(issue.get("title"))
### plain text indexed
done = tracker_add_labels(1, [])
print(done["ok"])
### a loop over text
for sprint in tracker_list_sprints():
    print(sprint["id"])
### a parsed value parsed again
import json
print(json.loads(tracker_list_issues("open")))
### json() on a parsed value
print(tracker_list_issues("open").json())
### json without its parentheses
print(tracker_get_issue(1).json["title"])
### plain text parsed
print(tracker_add_labels(1, []).json())
### several blocks parsed as one
print(tracker_list_sprints().json())
### a guessed key
page = tracker_list_issues("open")
print(page["items"])
### a misspelt key in a comprehension
page = tracker_list_issues("open")
print([issue["titel"] for issue in page["issues"]])
### a guessed key straight from the call
print(tracker_list_issues("open")["items"])
### a dict taken for a list
page = tracker_list_issues("open")
for issue in page:
    print(issue["title"])
### a dict sliced
page = tracker_list_issues("open")
print(page[:3])
### a list taken for a dict
issues = tracker_list_issues("open")["issues"]
print(issues["title"])
### a key read as an attribute
page = tracker_list_issues("open")
print(page.total)
### a null field indexed
issue = tracker_get_issue(1).json()
print(issue["assignee"]["login"])
"#;

const CALLS: &str = r#"
### a misspelt import
from protoagent_tools import tracker_get_isue
### an import without the server's prefix
from protoagent_tools import get_issue
### an invented tool
send_email("ada")
### an invented tool through tools
tools.tracker_get_isue(number=1)
### an invented module
from tracker import get_issue
### a server used as an object
tracker.get_issue(1)
### a misspelt keyword
tracker_list_issues("open", per_page=5)
### a missing argument
tracker_list_issues()
### an optional argument by position
tracker_list_issues("open", 5)
### a dict of arguments for tools
tools("tracker_get_issue", {"number": 1})
### a positional argument for tools
tools.tracker_get_issue(1)
### a misspelt enum value
tracker_list_issues("opened")
### a wrong type deep in an argument
tracker_add_labels(1, [{"name": "a"}, {"name": 2}])
### a generator as an argument
tracker_add_labels(1, ({"name": name} for name in "ab"))
### bytes deep in an argument
tracker_add_labels(1, [{"name": b"a"}])
### a tool that fails after others ran
for number in (1, 2, 101):
    tracker_add_labels(number, [])
    tracker_get_issue(number)
"#;

const PYTHON: &str = r#"
### calls gathered as if they were coroutines
import asyncio
await asyncio.gather(tracker_get_issue(1), tracker_get_issue(2))
### a result awaited later
issue = tracker_get_issue(1)
await issue
### an error under asyncio
import asyncio
async def main():
    page = await asyncio.to_thread(tracker_list_issues, "open")
    print(page["count"])
asyncio.run(main())
### an error in a forgotten task
import asyncio
async def work():
    tracker_get_issue("one")
async def main():
    asyncio.create_task(work())
    await asyncio.sleep(0)
asyncio.run(main())
### an error in a thread
import threading
def work():
    print(tracker_get_issue(1)["title"])
threading.Thread(target=work).start()
### an error in a pool
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor() as pool:
    print(list(pool.map(tracker_get_issue, ["one"])))
### an error while handling another
try:
    tracker_get_issue(101)
except ToolError:
    print(null)
### a missing import
print(json.dumps(1))
### a package that isn't there
import left_pad
### a variable from an earlier script
print(issues)
### a return at the top
return 1
### JavaScript
const issue = await tracker_get_issue(1);
### endless recursion
def down(n):
    return down(n + 1)
down(0)
### nothing printed
issue = tracker_get_issue(1)
### a question for a person
input()
### a variable of the host
import os
os.environ["TRACKER_TOKEN"]
### a pool of spawned processes
import multiprocessing
multiprocessing.get_context("spawn").Pool()
### a workspace file opened directly
open("README.md")
"#;

/// Errors that look like the mistakes above, and for which their hints would be wrong.
const LOOKALIKES: &str = r#"
### a function of the script's own, named like a tool
def tracker_get_issue(key): pass
tracker_get_issue()
### something else awaited
import time
await time.sleep(0)
### a name that is set too late
print(total)
total = 1
### a missing submodule
import os.nothing
### a missing program
import subprocess
subprocess.run(["no-such-program"])
### an error after a missing file was handled
try:
    open("cache.json")
except OSError:
    1 / 0
### a KeyError raised on purpose
raise KeyError("title")
### a string's misspelt method
"a".uper()
### a tool's failure
tracker_get_issue(101)
### an error with no message to show
class Odd(Exception):
    def __str__(self): raise ValueError
raise Odd
"#;

/// The lines that are ours. Python words its own errors differently from one version to the next.
fn advice(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| {
            ["Hint", "Signature", "Calls", "  File", "In a"]
                .iter()
                .any(|start| line.starts_with(start))
        })
        .collect()
}

async fn read_on_every_python(name: &str, scripts: &str) {
    let project = Project::new();
    let [usual, others @ ..] = every_python().map(|python| tracker_on(&project, python, false));
    let (mut report, mut differences) = (String::new(), Vec::new());
    for (case, script) in cases(scripts) {
        let read = usual.run(script).await.unwrap().for_model();
        for host in &others {
            let other = host.run(script).await.unwrap().for_model();
            if advice(&other) != advice(&read) {
                differences.push(format!("{case}:\n{other}"));
            }
        }
        assert!(
            read.lines()
                .filter(|line| line.starts_with("  File"))
                .all(|line| line.contains("\"script.py\"")),
            "{read}"
        );
        report += &format!("### {case}\n{script}--- the model reads:\n{read}\n\n");
    }
    snapshot(name, &report);
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[tokio::test]
async fn mistakes_about_results() {
    read_on_every_python("results", RESULTS).await;
}

#[tokio::test]
async fn mistakes_in_calls() {
    read_on_every_python("calls", CALLS).await;
}

#[tokio::test]
async fn mistakes_in_python() {
    read_on_every_python("python", PYTHON).await;
}

#[tokio::test]
async fn an_error_that_only_looks_familiar_gets_no_hint() {
    let project = Project::new();
    for host in every_python().map(|python| tracker_on(&project, python, false)) {
        for (case, script) in cases(LOOKALIKES) {
            let outcome = host.run(script).await.unwrap();
            let is_plain =
                outcome.stderr.contains("\"script.py\"") && !outcome.stderr.contains("Hint");
            assert!(
                !outcome.ok && is_plain && !outcome.stderr.contains("_protoagent_"),
                "{case}: {}",
                outcome.stderr
            );
        }
    }
}

#[tokio::test]
async fn a_sandbox_denial_points_to_tools_and_the_sandbox_is_blamed_for_nothing_else() {
    let project = Project::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let fetch = format!(
        "import urllib.request\nurllib.request.urlopen('http://{}/')",
        listener.local_addr().unwrap()
    );
    let read = format!("open({:?})", project.write("private.txt", "words"));
    for python in every_python() {
        let mut settings = settings(&[]);
        settings.python = Some(python);
        let host = Host::new(settings.clone()).unwrap();
        for (script, hint) in [
            (&fetch, "gives a script no network. Use a tool instead"),
            (
                &read,
                "doesn't give a script that path. Use a tool, or write to a relative path",
            ),
        ] {
            let stderr = host.run(script).await.unwrap().stderr;
            assert!(
                stderr.ends_with(&format!("Hint: the sandbox {hint}.\n")),
                "{stderr}"
            );
            assert_eq!(stderr.matches("  File").count(), 1, "{stderr}");
        }
        settings.sandbox = Some(Sandbox::Off);
        let stderr = Host::new(settings)
            .unwrap()
            .run("raise PermissionError(13, 'no')")
            .await
            .unwrap()
            .stderr;
        assert!(
            stderr.contains("PermissionError") && !stderr.contains("Hint"),
            "{stderr}"
        );
    }
}

#[tokio::test]
async fn a_tool_that_ran_is_reported_whatever_kind_of_error_it_gave() {
    let host = Host::new(settings(&["pay"])).unwrap();
    let refusal = async |_| {
        Err::<Value, _>(ToolError::new(
            ErrorKind::Blocked,
            "the receipt was refused",
        ))
    };
    host.register(Tool::new("pay", "", json!({}), refusal))
        .unwrap();
    let outcome = host
        .run_with("pay()", &RunOptions::default().fence(["pay", "pya"]))
        .await
        .unwrap();
    assert!(
        outcome.for_model().ends_with("1 x pay (failed)."),
        "{}",
        outcome.for_model()
    );
    assert_eq!(
        outcome.warnings,
        ["a run's fence names `pya`, which matches no tool of this host"]
    );
}
