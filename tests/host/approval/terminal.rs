//! Questions on a terminal.

use crate::support::{BINARY, Project, finish};

/// `ANSWERS COMMAND...`: types "y" ahead of time, and then the next answer at each prompt.
const PERSON: &str = r#"
import os, pty, select, sys
answers = sys.argv[1].split(",")
pid, terminal = pty.fork()
if not pid:
    select.select([0], [], [])
    os.execvp(sys.argv[2], sys.argv[2:])
os.write(terminal, b"y\n")
shown, prompts = b"", 0
try:
    while data := os.read(terminal, 4096):
        shown += data
        if shown.count(b"[n] ") > prompts:
            answer = answers[prompts].encode()
            # Enter after Ctrl-C would be an answer too, and might be seen first.
            os.write(terminal, answer if answer == b"\x03" else answer + b"\n")
            prompts += 1
except OSError: pass
os.waitpid(pid, 0)
sys.stdout.buffer.write(shown)
"#;

/// Each phrase is one write, since a call's line can come between any two.
const SCRIPT: &str = "\
print('before')
for n in 1, 2, 3, 4:
    try: list_dir(limit=n); print(f'made {n}')
    except ToolBlockedError: print(f'refused {n}')
";

fn shown(project: &Project, answers: &str, command: &str) -> String {
    let command = format!("{command} --ask list_dir").replace("TOOLS", BINARY);
    let arguments = ["-c", PERSON, answers, "sh", "-c", &command];
    let done = finish(&mut project.other_command("python", &arguments), "");
    done.expect(0, &[]).stdout.replace('\r', "")
}

#[test]
fn each_answer_is_obeyed_and_what_was_typed_ahead_is_none() {
    let project = Project::new();
    project.write("script.py", SCRIPT);
    // With the script on standard input, the answers still come from the terminal.
    for command in ["TOOLS run script.py", "cat script.py | TOOLS run -"] {
        let shown = shown(&project, ",perhaps,y,a", command);
        let mut rest = shown.as_str();
        let in_order = [
            "before",
            "list_dir {\n      \"limit\": 1\n",
            "refused 1",
            "\"limit\": 2\n",
            "made 2",
            "\"limit\": 3\n",
            "made 3",
            "made 4",
        ];
        for phrase in in_order {
            let found = rest.split_once(phrase);
            (_, rest) = found.unwrap_or_else(|| panic!("no {phrase:?} in its place:\n{shown}"));
        }
        assert_eq!(shown.matches("Allow this call?").count(), 3);
    }
}

#[test]
fn a_direct_call_asks_and_ctrl_c_at_the_question_makes_no_call() {
    let project = Project::new();
    project.write("seen.txt", "");
    assert!(shown(&project, "y", "TOOLS call list_dir").contains("seen.txt"));
    let interrupted = shown(&project, "\x03", "exec TOOLS call list_dir");
    assert!(interrupted.contains("cancelled"), "{interrupted}");
    assert!(!interrupted.contains("seen.txt"), "{interrupted}");
}

#[test]
fn with_no_terminal_nobody_is_asked_and_input_is_no_answer() {
    let project = Project::new();
    let mut command = project.command(&["call", "list_dir", "--ask", "list_dir"]);
    finish(&mut command, "y\n").expect(1, &["there is nobody to ask"]);
    let listed = project.cli(&["list", "--ask", "list_dir"]).stdout;
    assert_eq!(listed.matches("yes: asks first").count(), 1, "{listed}");
}
