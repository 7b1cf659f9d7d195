//! The folders of hosts that were killed.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use protoagent_tools::Host;

use crate::support::{Project, eventually_async, finish, settings};

/// A host whose script waits, and that run's folder. Dropping it kills the host.
struct WaitingHost {
    process: Child,
    folder: PathBuf,
}

impl WaitingHost {
    fn start(project: &Project) -> Self {
        let script = "import os, time
os.makedirs('locked/inner'); os.chmod('locked', 0)
print(os.path.dirname(os.getcwd()), flush=True)
time.sleep(600)";
        project.write("wait.py", script);
        let mut command = command(project, &["run", "wait.py", "--timeout", "600"]);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let folder = lines.next().unwrap().unwrap().into();
        Self { process, folder }
    }

    fn kill(self) -> PathBuf {
        self.folder.clone()
    }
}

impl Drop for WaitingHost {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn command(project: &Project, arguments: &[&str]) -> Command {
    std::fs::create_dir_all(project.path("tmp")).unwrap();
    let mut command = project.command(arguments);
    command.env("TMPDIR", project.path("tmp"));
    command
}

fn run_once(project: &Project) {
    finish(&mut command(project, &["run", "-"]), "pass").expect(0, &[]);
}

fn temporary_entries(project: &Project) -> Vec<PathBuf> {
    let entries = project.path("tmp").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn the_next_run_removes_a_dead_hosts_folder_and_not_a_live_ones() {
    let project = Project::new();
    let live = WaitingHost::start(&project);
    let dead = WaitingHost::start(&project).kill();
    assert!(dead.exists());
    run_once(&project);
    assert!(!dead.exists());
    assert!(live.folder.join("scratch/locked").exists());
}

#[test]
fn a_direct_call_of_a_user_tool_removes_it_too() {
    let project = Project::new();
    let definition = r#"{"description": "A tool.", "parameters": {"type": "object"}}"#;
    project.write("own/mine/tool.json", definition);
    let tool = "import os
def run(input):
    for n in range(2000): open(f'{os.environ[\"TMPDIR\"]}/{n}', 'w').close()";
    project.write("own/mine/main.py", tool);
    assert!(WaitingHost::start(&project).kill().exists());
    let call = ["call", "mine", "--tools-dir", "own"];
    finish(&mut command(&project, &call), "").expect(0, &[]);
    assert_eq!(temporary_entries(&project), [] as [&Path; 0]);
}

#[test]
fn what_only_looks_like_a_runs_folder_is_left_alone() {
    let project = Project::new();
    let kept = [
        "tmp/protoagent-Ab3dE9/scratch/of-an-older-host",
        "tmp/protoagent-run-notes/a",
        "tmp/protoagent-run-0123456789abcdef.old/a",
        "tmp/protoagent-run-000000000000000a",
        "linked/a",
    ]
    .map(|name| project.write(name, ""));
    let link = project.path("tmp/protoagent-run-000000000000000b");
    std::os::unix::fs::symlink(project.path("linked"), &link).unwrap();
    let dead = project.write("tmp/protoagent-run-000000000000000c/a", "");
    run_once(&project);
    assert!(!dead.exists());
    assert!(link.exists() && kept.iter().all(|path| path.exists()));
}

#[test]
fn a_script_cannot_open_its_folder_to_lock_it() {
    let script = "import os
try: os.open('..', os.O_RDONLY)
except PermissionError: print('refused')";
    assert_eq!(Project::new().printed(script, &[]), "refused");
}

#[tokio::test]
async fn closing_waits_for_the_full_folder_of_a_run_that_was_dropped() {
    let project = Project::new();
    let note = project.write("folder", "");
    let mut settings = settings(&[]);
    settings.script_grants.write.push(note.clone());
    let host = Host::new(settings).unwrap();
    let script = format!(
        "import os, time
for n in range(5000): open(str(n), 'w').close()
with open({note:?}, 'w') as note: note.write(os.path.dirname(os.getcwd()))
time.sleep(600)"
    );
    let has_written = || !project.read("folder").is_empty();
    tokio::select! {
        outcome = host.run(&script) => panic!("the run ended: {outcome:?}"),
        () = eventually_async("the script has written its files", has_written) => {}
    }
    host.close().await;
    assert!(!Path::new(&project.read("folder")).exists());
}
