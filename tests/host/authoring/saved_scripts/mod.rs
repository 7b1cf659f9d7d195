//! `check SCRIPT…`.
//!
//! In `cases.txt`, each script is under a line `### NAME`. A line that must be reported ends in
//! `#! LEVEL: PHRASE | PHRASE…` for each report, and no other line may be. The level `typed` is an
//! error that only ty finds.

use std::path::Path;

use serde_json::json;

use super::{assert_has, serving, words};
use crate::support::{Done, Project, every_python, finish, installed, python};

const CASES: &str = include_str!("cases.txt");
const FLAGS: &str = "check --schemas tools.yaml --deny drop_all";

fn project() -> Project {
    let project = Project::new();
    project.write("tools.yaml", include_str!("tools.yaml"));
    project
}

/// Each report that has a place: that place as `FILE:LINE`, and its text without the script's line.
fn reports(done: &Done) -> Vec<(String, String)> {
    let start = regex_lite::Regex::new(r"(?m)^(error|warning|note): ").unwrap();
    let place = regex_lite::Regex::new(r"--> (\S+:\d+):\d+").unwrap();
    let code = regex_lite::Regex::new(r"(?m)^ *\d+ \|.*$").unwrap();
    let marked = start.replace_all(&done.stderr, "\0$0");
    let placed = marked.split('\0').filter_map(|report| {
        let place = place.captures(report)?[1].to_owned();
        Some((place, code.replace_all(report, "").into_owned()))
    });
    placed.collect()
}

/// Checks all the cases at once, and compares what is reported with their marks.
#[track_caller]
fn check_cases(python: &Path, path: &Path, has_ty: bool) -> Done {
    let project = project();
    let mut command = project.command(&words(FLAGS));
    command.arg("--python").arg(python).env("PATH", path);
    let mut expected = Vec::new();
    for case in CASES.split("### ").skip(1) {
        let (name, script) = case.split_once('\n').unwrap();
        let file = format!("{}.py", name.replace([' ', '\''], "_"));
        project.write(&file, script);
        for (number, line) in script.lines().enumerate() {
            let marks = line.split(" #! ").skip(1);
            for mark in marks.filter(|mark| has_ty || !mark.starts_with("typed")) {
                expected.push((
                    format!("{file}:{}", number + 1),
                    mark.replace("typed: ", "error: "),
                ));
            }
        }
        command.arg(file);
    }
    let done = finish(&mut command, "");
    let mut reports = reports(&done);
    for (place, mark) in expected {
        let (level, phrases) = mark.split_once(": ").unwrap();
        let is_it = |(at, text): &(String, String)| {
            let has_phrases = phrases.split(" | ").all(|phrase| text.contains(phrase));
            *at == place && text.starts_with(level) && has_phrases
        };
        let found = reports.iter().position(is_it);
        reports.remove(found.unwrap_or_else(|| panic!("no {mark:?} at {place}:\n{}", done.stderr)));
    }
    assert!(reports.is_empty(), "also reported: {reports:#?}");
    done.expect(1, &[]);
    done
}

#[test]
fn every_fault_is_reported_at_its_line_and_nothing_else_is() {
    for python in every_python() {
        let done = check_cases(&python, &installed("venv/bin"), true);
        assert!(!done.stderr.contains("types of computed"), "{done:?}");
    }
}

#[test]
fn without_ty_only_the_types_of_computed_arguments_are_left() {
    let done = check_cases(&installed("python-oldest/bin/python"), Path::new(""), false);
    done.expect(
        1,
        &[
            "not checked: the types of computed arguments",
            "pip install 'ty>=1,<2'",
        ],
    );
    assert!(!done.stderr.contains("--typecheck"));
}

#[test]
fn the_names_that_newer_syntax_binds_are_the_scripts_own() {
    let script = "\
type Pair[T] = tuple[T, T]
class Box[T](list[T]):
    def first[U](self, other: U) -> T: return T, U
ticket = open_ticket('a', 'b')
match ticket:
    case {'id': number, **rest}: print(number, rest, Pair, ticket['gone'])
    case [*items] as whole: print(items, whole)
try: ping(1)
except* ValueError as group: print(group)
";
    let project = project();
    let mut command = project.command(&words(&format!("{FLAGS} - --python")));
    let done = finish(command.arg(installed("python-newest/bin/python")), script);
    let places: Vec<_> = reports(&done).into_iter().map(|(place, _)| place).collect();
    assert_eq!(places, ["<stdin>:6", "<stdin>:8"], "{}", done.stderr);
}

#[test]
fn only_a_fault_fails_and_nothing_runs() {
    let project = project();
    project.write("fine.py", "open('ran', 'w')\r\nping()\r\n");
    project.write("unsure.py", "ping(**{input(): 1})\nlist_tickets()['total']");
    let done = project.cli(&words(&format!("{FLAGS} fine.py")));
    assert_eq!(
        (done.code, &*done.stdout, &*done.stderr),
        (0, "1 script checked, 0 faults\n", "")
    );
    let done = project.cli(&words(&format!("{FLAGS} fine.py unsure.py")));
    done.expect(0, &["unsure.py:1", "unsure.py:2"]);
    assert_eq!(
        done.stdout,
        "2 scripts checked, 0 faults, 1 place not checked\n"
    );
    assert!(!project.path("ran").exists());

    let script = "\u{feff}# a comment\r".to_owned() + &"ping(1)\r\n".repeat(30);
    let done = finish(&mut project.command(&words(&format!("{FLAGS} -"))), &script);
    done.expect(1, &["<stdin>:2:1", "<stdin>:31:1"]);
    assert_eq!(done.stdout, "1 script checked, 30 faults\n");
}

#[test]
fn a_script_that_cannot_be_checked_fails_and_costs_only_itself() {
    let project = project();
    project.write("wrong.py", "ping(1)");
    project.write(
        "deep.py",
        format!("ping(a={}{})", "[".repeat(150), "]".repeat(150)),
    );
    project.write("long.py", format!("x = 1{}", " + 1".repeat(100_000)));
    for name in ["gone.py", "deep.py", "long.py"] {
        let done = project.cli(&words(&format!("{FLAGS} {name} wrong.py")));
        done.expect(2, &[name, "wrong.py:1"]);
        assert_eq!(
            done.stdout,
            "1 script checked, 1 fault, 1 script not checked\n"
        );
    }
    project
        .cli(&words(&format!("{FLAGS} wrong.py --python no/python")))
        .expect(2, &["no Python"]);
}

#[test]
fn a_ty_that_crashes_is_mentioned() {
    let project = project();
    let program = "#!/bin/sh\n[ $1 = --version ] && echo ty 1.0.0 || exit 101\n";
    // By another process, so that no child of ours holds it open for writing when it is run.
    let mut install = project.other_command("sh", &["-c", "cat >ty; chmod +x ty"]);
    finish(&mut install, program).expect(0, &[]);
    project.write("job.py", "open_ticket(input(), 2)");
    let mut command = project.command(&words(&format!("{FLAGS} job.py --python")));
    command.arg(installed("python-oldest/bin/python"));
    finish(command.env("PATH", project.path("")), "")
        .expect(1, &["job.py:1", "not checked", "101"]);
}

#[test]
fn live_tools_count_as_far_as_they_are_selected() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let tools = json!([
        {"name": "get", "inputSchema": schema},
        {"name": "put", "inputSchema": schema},
        {"name": "bad", "inputSchema": {"type": "array"}},
    ]);
    let project = serving(tools);
    let check = |script: &str, flags: &str| {
        let mut command = project.command(&words(&format!("check - --workspace . {flags}")));
        finish(command.arg("--python").arg(python()), script)
    };
    let script = "q_get(n=1)\nq_put(n=1)\nread_file('a')";
    project
        .cli(&words("pull --mcp-config mcp.json --out t.json"))
        .expect(0, &[]);
    for source in ["--mcp-config mcp.json", "--schemas t.json"] {
        check(script, source).expect(0, &[]);
        let done = check(script, &format!("{source} --allow q_get"));
        done.expect(1, &["`q_put` is not allowed", "<stdin>:2", "--allow q_put"]);
        assert_has(&done.stdout, &["1 fault"]);
        check(script, &format!("{source} --allow list_dir")).expect(1, &["`q_get` is not allowed"]);
        check("get()", source).expect(1, &["did you mean `q_get`?"]);
    }
    check("q_bad()", "--mcp-config mcp.json").expect(1, &["`q_bad` has a broken definition"]);

    let lenient = "--mcp-config mcp.json --skip-validation q_get";
    check("q_get(n='a')\ntools.q_get(other=1)", lenient).expect(0, &[]);
    check("q_get(other=1)", lenient).expect(1, &["no argument `other`"]);
}
