//! Confinement where another supervisor holds the seccomp listener, as on WSL2.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::outer_filter::finish_with_listener_held;
use crate::support::{Project, every_python};
use crate::tools::ATTEMPT;

/// Those of Linux 5.15 and 6.6, which WSL2 ships, and the first that confines signals.
const LANDLOCK_VERSIONS: [i64; 3] = [1, 3, 6];

/// The lines that a script printed under `isolated`.
#[track_caller]
fn printed(project: &Project, landlock_version: i64, flags: &[&str], script: &str) -> Vec<String> {
    let mut command = project.command(&["run", "-", "--json", "--sandbox", "isolated"]);
    command.args(["--timeout", "120"]).args(flags);
    let done = finish_with_listener_held(&mut command, script, landlock_version);
    let warning = ["did not enforce: process_count", "another supervisor"];
    let outcome: Value = done.expect(0, &warning).stdout.parse().unwrap();
    assert_eq!(outcome["sandbox"]["not_enforced"], json!(["process_count"]));
    assert_eq!(outcome["stderr"], "");
    let lines = outcome["stdout"].as_str().unwrap().lines();
    lines.map(str::to_owned).collect()
}

#[test]
fn outside_files_and_processes_stay_out_of_reach() {
    let project = Project::new();
    let file = project.write("own.txt", "dummy");
    let before = file.metadata().unwrap();
    let actions = [
        "open(F)",
        "os.truncate(F, 0)",
        "os.open(F, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(F, 0o777)",
        "os.utime(F, (0, 0))",
        "os.chmod('own.txt', 0o777, dir_fd=os.open(os.path.dirname(F), os.O_PATH))",
        "os.kill(os.getppid(), 0)",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE)",
        "os.sched_setaffinity(os.getppid(), os.sched_getaffinity(0))",
        "open(f'/proc/{os.getppid()}/environ')",
    ];
    let attempts = actions.map(|action| format!("attempt(lambda: {action})\n"));
    let script = format!(
        "import os, resource\nF = {file:?}{ATTEMPT}{}",
        attempts.concat()
    );
    for version in LANDLOCK_VERSIONS {
        let results = printed(&project, version, &[], &script);
        assert_eq!(results, vec!["PermissionError"; actions.len()], "{version}");
    }
    let after = file.metadata().unwrap();
    assert_eq!(after.permissions().mode(), before.permissions().mode());
    assert_eq!(after.modified().unwrap(), before.modified().unwrap());
    assert_eq!(project.read("own.txt"), "dummy");
}

#[test]
fn ordinary_python_works() {
    let script = r#"
import asyncio, concurrent.futures, multiprocessing, os, pathlib, resource, shutil, signal, sqlite3, subprocess, tempfile, threading, time
with tempfile.TemporaryDirectory() as folder:
    sqlite3.connect(folder + '/a.db').executescript('create table t(a); insert into t values (1)')
    shutil.copytree(folder, 'tree')
shutil.unpack_archive(shutil.make_archive('a', 'zip', 'tree'), 'unpacked')
pathlib.Path('touched').touch()
with open(os.open('p.sh', os.O_CREAT | os.O_WRONLY, 0o700), 'w') as program:
    n = program.write('#!/bin/sh\necho hi | cat')
for copy in shutil.copy, shutil.copy2:
    assert os.stat(copy('p.sh', copy.__name__)).st_mode & 0o777 == 0o700
    assert subprocess.check_output('./' + copy.__name__, start_new_session=True) == b'hi\n'
assert not [name for name in os.listdir() if name.startswith('.')]

caught = []
signal.signal(signal.SIGUSR1, lambda *_: caught.append(1))
os.kill(os.getpid(), signal.SIGUSR1)
signal.raise_signal(signal.SIGUSR1)
os.killpg(os.getpgrp(), signal.SIGUSR1)
resource.prlimit(os.getpid(), resource.RLIMIT_NOFILE)

with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
with concurrent.futures.ProcessPoolExecutor(2) as pool:
    assert pool.submit(abs, -3).result() == 3
worker = multiprocessing.Process(target=time.sleep, args=[600])
worker.start(); worker.terminate(); worker.join()
assert worker.exitcode
left_open = multiprocessing.Pool(1)
print(len(caught), asyncio.run(asyncio.to_thread(list_dir)))"#;
    let [usual, oldest, newest] = every_python();
    for (python, version) in [(&usual, 1), (&oldest, 3), (&newest, 3), (&usual, 6)] {
        let flags = ["--python", python.to_str().unwrap()];
        assert_eq!(printed(&Project::new(), version, &flags, script), ["3 []"]);
    }
}

#[test]
fn a_child_can_be_signalled_only_where_landlock_confines_signals() {
    let script = format!(
        "import subprocess{ATTEMPT}child = subprocess.Popen('cat', stdin=subprocess.PIPE)\n\
         attempt(child.kill)\nchild.stdin.close()\nprint(child.wait())"
    );
    let project = Project::new();
    assert_eq!(printed(&project, 5, &[], &script), ["PermissionError", "0"]);
    assert_eq!(printed(&project, 6, &[], &script), ["done", "-9"]);
}

#[test]
fn serve_starts_by_default_and_required_points_to_isolated() {
    let project = Project::new();
    finish_with_listener_held(&mut project.command(&["serve"]), "", 3).expect(0, &[]);
    let mut required = project.command(&["serve", "--sandbox", "required"]);
    let done = finish_with_listener_held(&mut required, "", 3);
    done.expect(2, &["to do without process_count", "--sandbox isolated"]);
}
