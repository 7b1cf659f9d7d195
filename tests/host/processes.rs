//! How a run's program is found, and that nothing it starts outlives the run or its host.

use std::io::Write;
use std::process::{Child, Stdio};

use crate::support::{Project, eventually, finish, installed, is_running};

/// Starts a child that holds the pipes and a daemon that has tried to leave, and logs the three ids.
const FAMILY: &str = "
import os, subprocess
child = subprocess.Popen(['sleep', '600'])
daemon = subprocess.run(['sh', '-c', 'sleep 600 >/dev/null 2>&1 & echo $!'], start_new_session=LEAVES, capture_output=True)
find_files(f'{os.getpid()} {child.pid} {int(daemon.stdout)}')
";

fn assert_family_ends(project: &Project) {
    let row = &project.json_lines("a.jsonl")[0];
    let pids: Vec<_> = row["args"]["pattern"]
        .as_str()
        .unwrap()
        .split(' ')
        .collect();
    assert_eq!(pids.len(), 3);
    eventually("the run's processes have ended", || {
        !pids.iter().any(is_running)
    });
}

fn start_waiting_run(project: &Project) -> Child {
    let mut command = project.command(&["run", "-", "--audit", "a.jsonl", "--timeout", "600"]);
    let mut host = command
        .env("TMPDIR", project.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    write!(
        host.stdin.take().unwrap(),
        "LEAVES = True\nprint('so far'){FAMILY}child.wait()"
    )
    .unwrap();
    eventually("the script has called", || {
        std::fs::read(project.path("a.jsonl")).is_ok_and(|log| log.ends_with(b"\n"))
    });
    host
}

#[test]
fn descendants_end_with_the_run_and_do_not_hold_it_up() {
    for (sandbox, leaves) in [("required", "True"), ("off", "False")] {
        let project = Project::new();
        project.printed(
            &format!("LEAVES = {leaves}{FAMILY}pass"),
            &["--sandbox", sandbox, "--audit", "a.jsonl"],
        );
        assert_family_ends(&project);
    }
}

#[test]
fn descendants_end_at_a_timeout() {
    let project = Project::new();
    let outcome = project.run(
        &format!("LEAVES = True{FAMILY}child.wait()"),
        &["--timeout", "4", "--audit", "a.jsonl"],
    );
    assert_eq!(outcome["timed_out"], true);
    assert_family_ends(&project);
}

#[test]
fn a_killed_host_leaves_its_rows_and_no_process() {
    let project = Project::new();
    let mut host = start_waiting_run(&project);
    host.kill().unwrap();
    host.wait().unwrap();
    assert_family_ends(&project);
}

#[test]
fn an_interrupted_host_prints_the_output_so_far_and_cleans_up() {
    let project = Project::new();
    let host = start_waiting_run(&project);
    // SAFETY: signals the child that this test started and has not reaped.
    unsafe { libc::kill(host.id() as i32, libc::SIGINT) };
    let output = host.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(1), &b"so far\n"[..])
    );
    assert_family_ends(&project);
    assert_eq!(
        project.path("").read_dir().unwrap().count(),
        1,
        "only the audit file is left"
    );
}

#[test]
fn a_scratch_folder_goes_whatever_the_script_did_to_it() {
    let project = Project::new();
    let kept = project.write("kept/a.txt", "");
    let script = format!(
        "import os
print(os.path.dirname(os.getcwd()))
os.symlink({:?}, 'link')
os.makedirs('locked/b/c'); os.chmod('locked/b', 0); os.chmod('locked', 0)
for _ in range(5000): os.mkdir('deep'); os.chdir('deep')",
        project.path("kept")
    );
    assert!(!std::path::Path::new(&project.printed(&script, &["--timeout", "120"])).exists());
    assert!(kept.exists());
}

#[test]
fn a_file_on_the_path_that_is_not_executable_is_passed_over() {
    let project = Project::new();
    project.write("first/python3", "not a program");
    let path = std::env::join_paths([project.path("first"), installed("venv/bin")]).unwrap();
    let mut command = project.command(&["run", "-"]);
    // Only a Python that was started by its link knows its virtual environment.
    let script = "import sys; print(sys.prefix != sys.base_prefix)";
    let done = finish(command.env("PATH", path), script);
    assert_eq!(done.expect(0, &[]).stdout, "True\n");
}
