//! Output that nobody reads.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Stdio};

use super::requests::{RawClient, exit_code};
use super::signals::send;
use crate::support::{Project, eventually, is_running};

const FLOOD: &str = "import sys\nprint('began', file=sys.stderr)\nwhile True: print('x' * 9999)";

/// Starts the command with a stdout that is yet to be read, and its stderr in the file `stderr`.
fn start(project: &Project, arguments: &[&str]) -> Child {
    let stderr = File::create(project.path("stderr")).unwrap();
    let mut command = project.command(arguments);
    command
        .stdout(Stdio::piped())
        .stderr(stderr)
        .spawn()
        .unwrap()
}

fn await_stderr(project: &Project, text: &str) {
    eventually(text, || project.read("stderr").contains(text));
}

#[test]
fn a_script_whose_output_is_unread_is_held_back_and_times_out() {
    for words in [&["run", "flood.py"][..], &["exec", "--", "yes"]] {
        let project = Project::new();
        project.write("flood.py", FLOOD);
        let flags = ["--full-output", "--timeout", "1"];
        let mut process = start(&project, &[&words[..1], &flags, &words[1..]].concat());
        await_stderr(&project, "Timed out");
        let stdout = process.stdout.as_mut().unwrap();
        let bytes = std::io::copy(stdout, &mut std::io::sink()).unwrap();
        assert!(bytes < 2 << 20, "{bytes}");
        assert_eq!(exit_code(&mut process), Some(1));
    }
}

#[test]
fn an_interrupt_ends_a_command_whose_output_is_unread() {
    let project = Project::new();
    project.write(
        "flood.py",
        FLOOD.replace("import sys", "import sys\nprint('x' * 200_000)"),
    );
    let mut process = start(&project, &["run", "--full-output", "flood.py"]);
    await_stderr(&project, "began");
    send(&process, libc::SIGINT);
    assert_eq!(exit_code(&mut process), Some(1));
    assert!(project.read("stderr").contains("Cancelled"));
}

#[test]
fn a_late_reader_gets_every_byte() {
    let project = Project::new();
    let script = "_ = open('a.txt', 'w').write('a')\nfor n in range(30_000): print(n)";
    project.write("count.py", script);
    let mut process = start(&project, &["run", "--full-output", "count.py"]);
    // This comes once the run is over.
    await_stderr(&project, "not kept");
    let mut printed = String::new();
    let stdout = process.stdout.as_mut().unwrap();
    stdout.read_to_string(&mut printed).unwrap();
    assert!(printed.lines().eq((0..30_000).map(|n| n.to_string())));
    assert_eq!(exit_code(&mut process), Some(0));
}

#[test]
fn in_one_pipe_the_hosts_notes_follow_the_output() {
    let project = Project::new();
    let script = "_ = open('a.txt', 'w').write('a')\nprint('x' * 3_000_000)";
    project.write("long.py", script);
    let (mut reader, writer) = std::io::pipe().unwrap();
    let mut process = (project.command(&["run", "--full-output", "long.py"]))
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert_eq!(printed.find("\nwarning: not kept"), Some(3_000_000));
    assert_eq!(exit_code(&mut process), Some(0));
}

/// `serve`, after a call that logged more than a pipe holds, with its stderr unread.
fn serve_after_logging(project: &Project) -> RawClient {
    let definition = r#"{"description": "Talks.", "parameters": {"type": "object"}}"#;
    project.write("tools/chatty/tool.json", definition);
    let source = "def run(input):\n    print('x' * 20_000, input['n'], 'end')\n    return 1";
    project.write("tools/chatty/main.py", source);
    let mut command = project.command(&["serve", "--tools-dir", "tools", "--allow", "chatty"]);
    let mut client = RawClient::greeted(command.stderr(Stdio::piped()));
    client.begin(1, "print(sum(tools('chatty', n=n) for n in range(8)))");
    assert_eq!(client.text(), "8");
    // A broken tool is logged by `serve` itself.
    project.write("tools/chatty/tool.json", "{");
    client.send(r#"{"jsonrpc": "2.0", "id": 2, "method": "tools/list"}"#);
    assert_eq!(client.receive()["id"], 2);
    client
}

#[test]
fn serve_answers_and_exits_though_its_log_is_never_read() {
    serve_after_logging(&Project::new()).close();
}

#[test]
fn a_log_that_is_read_late_is_whole_and_in_order() {
    let project = Project::new();
    let mut client = serve_after_logging(&project);
    let mut stderr = client.serve.stderr.take().unwrap();
    let reading = std::thread::spawn(move || std::io::read_to_string(&mut stderr).unwrap());
    client.close();
    let log = reading.join().unwrap();
    let marks = (0..8)
        .map(|n| format!("x {n} end"))
        .chain(["tool.json".to_owned()]);
    assert!(marks.map(|mark| log.find(&mark).expect(&mark)).is_sorted());
}

#[test]
fn a_run_times_out_though_serves_answers_are_unread() {
    let project = Project::new();
    let marks = project.path("marks");
    std::fs::create_dir(&marks).unwrap();
    let config = "timeout = 2\noutput_truncate = 1000000\n[script_grants]\nwrite = ['marks']";
    project.write("config.toml", config);
    let mut client =
        RawClient::greeted(&mut project.command(&["serve", "--config", "config.toml"]));
    let endless = format!(
        "import os, time
os.chdir({marks:?})
with open('new', 'w') as file: file.write(str(os.getpid()))
os.rename('new', 'pid')
time.sleep(600)"
    );
    client.begin(1, "print('x' * 500_000)");
    client.begin(2, &endless);
    eventually("it begins", || project.path("marks/pid").exists());
    eventually("it is ended", || !is_running(project.read("marks/pid")));
    let texts = [client.text(), client.text()];
    assert!(texts.iter().any(|text| text.contains("Timed out")));
    client.close();
}
