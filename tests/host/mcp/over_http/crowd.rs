//! Both official clients, on both kinds of protocol, many at once on one server.

use serde_json::{Value, json};

use super::served::{Served, TOKEN};
use crate::mcp::{CURRENT, Q, assert_has, fixture, project_with, quirky};
use crate::support::{Project, finish, installed};

const CLIENTS: [[&str; 4]; 4] = [
    ["python", "asking_client.py", "auto", CURRENT],
    ["python", "asking_client.py", "legacy", "2025-11-25"],
    ["node", "asking_client.cjs", "auto", CURRENT],
    ["node", "asking_client.cjs", "legacy", "2025-11-25"],
];
const COUNT: usize = 12;

/// No script goes on until all have begun, so their questions and their progress overlap.
fn script(project: &Project, number: usize) -> String {
    let folder = project.path("begun");
    format!(
        "import os, time
open(os.path.join({folder:?}, '{number}'), 'w').close()
while len(os.listdir({folder:?})) < {COUNT}: time.sleep(0.05)
def add():
    try: return q_add({number}, 0)
    except ToolBlockedError: return 'no'
print(f'mine {{add()}} {{add()}} of {number}\\n', end='')"
    )
}

fn take_part(project: &Project, served: &Served, number: usize) {
    let [program, client, mode, protocol] = CLIENTS[number % CLIENTS.len()];
    let for_run = json!({"action": "accept", "content": {"for_run": true}});
    let (no, yes) = (json!({"action": "decline"}), json!({"action": "accept"}));
    let (answers, printed) = match number % 3 {
        0 => (vec![for_run], format!("mine {number} {number} of {number}")),
        _ => (vec![no, yes], format!("mine no {number} of {number}")),
    };
    let plan = json!({"code": script(project, number), "answers": answers});
    let mut command = project.other_command(program, &[]);
    command.arg(fixture(client));
    command.args([mode, &plan.to_string(), &served.url(), TOKEN]);
    let done = finish(command.env("NODE_PATH", installed("node/node_modules")), "");
    let seen: Value = done.expect(0, &[]).stdout.parse().unwrap();

    assert_eq!(seen["protocol"], protocol);
    assert_has(seen["text"].as_str().unwrap(), &[&printed]);
    let questions = seen["questions"].as_array().unwrap();
    assert_eq!(questions.len(), answers.len());
    for question in questions {
        assert_has(question.as_str().unwrap(), &[&format!("\"a\": {number},")]);
    }
    let progress = seen["progress"].to_string();
    assert_has(&progress, &["waits for approval"]);
    // A client may return a result before it has passed on the last of the progress.
    assert!(
        !progress.replace(&printed, "").contains("mine"),
        "{progress}"
    );
}

#[test]
fn each_is_asked_its_own_questions_and_sees_its_own_progress() {
    let project = project_with(quirky(&[]));
    std::fs::create_dir(project.path("begun")).unwrap();
    let settings = "ask = 'q_add'\ntimeout = 120\nscript_grants.write = ['begun']";
    project.write("tools.toml", format!("{settings}\nmax_runs = {COUNT}"));
    let served = Served::start(&project, &[&Q[..], &["--config=tools.toml"]].concat());
    std::thread::scope(|scope| {
        for number in 0..COUNT {
            let (project, served) = (&project, &served);
            scope.spawn(move || take_part(project, served, number));
        }
    });
}
