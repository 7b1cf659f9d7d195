//! Limits on a run's memory, processes and scratch space.

use std::os::unix::process::CommandExt;
use std::process::Command;

use protoagent_tools::{Host, Session};
use serde_json::Value;

use crate::sessions::printed;
use crate::support::{Project, finish, settings};

const MEMORY: [&str; 2] = ["--max-memory", "128"];
const SCRATCH: [&str; 2] = ["--max-scratch", "8"];
const OVER_MEMORY: &str =
    "was killed, since the run's processes used over 128 MiB of memory (`max_memory`)";
const OVER_SCRATCH: &str = "was killed, since the run's files took over 8 MiB (`max_scratch`)";

const HELPERS: &str = "
import ctypes, mmap, os, subprocess, sys, threading, time
MIB = 1 << 20
libc = ctypes.CDLL(None, use_errno=True)
def wait(): time.sleep(600)
def hold(mib): held = b'x' * (mib * MIB); wait()
def in_children(count, work):
    for _ in range(count):
        if os.fork() == 0: work(); os._exit(0)
def write(name, mib):
    file = open(name, 'w+b'); file.write(b'x' * (mib * MIB)); file.flush()
    return file
def after_main_thread(work):
    threading.Thread(target=work).start()
    libc.pthread_exit(None)
";

/// The command with none of root's powers, even if the tests have them.
fn unprivileged(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    let drop_capabilities = || {
        for capability in 0..64 {
            // SAFETY: takes no pointers. It fails for a user who has none to drop.
            unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
        }
        Ok(())
    };
    // SAFETY: this only makes system calls.
    unsafe { command.pre_exec(drop_capabilities) };
    command
}

fn run(script: &str, flags: &[&str]) -> Value {
    let project = Project::new();
    let mut command = unprivileged(&project, &["run", "-", "--json", "--timeout", "60"]);
    let done = finish(command.args(flags), &format!("{HELPERS}{script}"));
    let outcome = done.stdout.parse();
    outcome.unwrap_or_else(|_| panic!("no outcome: {done:?}"))
}

#[track_caller]
fn assert_killed(script: &str, flags: &[&str], why: &str) {
    let outcome = run(script, flags);
    let stderr = outcome["stderr"].as_str().unwrap();
    let notice = format!("The process {why}.");
    assert!(stderr.contains(&notice), "{script}\n{outcome}");
    assert_eq!(outcome["ok"], false);
}

#[track_caller]
fn assert_prints(script: &str, flags: &[&str], expected: &str) {
    let outcome = run(script, flags);
    assert_eq!(outcome["ok"], true, "{outcome}");
    assert_eq!(outcome["stdout"].as_str().unwrap().trim(), expected);
}

#[test]
fn one_large_allocation_fails_and_the_script_goes_on() {
    let script = "
try: bytearray(600 * MIB)
except MemoryError: print('refused')
import numpy
from concurrent.futures import ThreadPoolExecutor
print(sum(ThreadPoolExecutor(4).map(lambda n: int(numpy.ones(n).sum()), [1000] * 8)))";
    assert_prints(script, &["--max-memory", "512"], "refused\n8000");
}

#[test]
fn the_memory_of_all_processes_counts_however_it_is_held() {
    for script in [
        "in_children(3, lambda: hold(60))",
        "in_children(3, lambda: (libc.prctl(4, 0, 0, 0, 0), hold(60)))",
        "in_children(3, lambda: after_main_thread(lambda: hold(60)))",
        "in_children(1, lambda: in_children(3, lambda: hold(60)))",
        "shared = mmap.mmap(-1, 160 * MIB)
for at in range(0, len(shared), MIB):
    shared.write(b'x' * MIB); shared.madvise(mmap.MADV_DONTNEED, at, MIB)",
    ] {
        assert_killed(&format!("{script}\nwait()"), &MEMORY, OVER_MEMORY);
    }
}

#[test]
fn memory_that_processes_share_counts_once() {
    // The work lasts for many of the host's looks.
    let script = "
import multiprocessing
held = b'x' * (50 * MIB)
shared = mmap.mmap(-1, 20 * MIB); shared.write(b'x' * len(shared))
def work(_):
    for _ in range(20): subprocess.run('true'); shared.find(b'y', 0)
    return held.count(b'x') // MIB
with multiprocessing.Pool(6) as pool: print(pool.map(work, range(6)))";
    assert_prints(script, &MEMORY, "[50, 50, 50, 50, 50, 50]");
}

#[test]
fn a_process_that_the_host_may_not_look_at_ends_the_run() {
    let script = "
import shutil
shutil.copy(shutil.which('sleep'), 'sleep'); os.chmod('sleep', 0o100)
subprocess.run(['./sleep', '600'])";
    let why = "was killed, since what one of the run's processes holds couldn't be counted \
               (`max_memory`, `max_scratch`)";
    assert_killed(script, &[], why);
}

#[test]
fn a_thread_cannot_have_open_files_of_its_own() {
    let script = format!(
        "print(libc.syscall({}, 900, 900, {}), ctypes.get_errno())",
        libc::SYS_close_range,
        libc::CLOSE_RANGE_UNSHARE
    );
    assert_prints(&script, &[], &format!("-1 {}", libc::EPERM));
}

#[test]
fn the_number_of_processes_can_be_set() {
    let script = "
children = []
try:
    for _ in range(20): children.append(subprocess.Popen(['sleep', '600']))
except BlockingIOError: print(len(children))";
    assert_prints(script, &["--max-processes", "4"], "3");
    assert_prints(script, &["--max-processes", "1"], "0");
}

#[test]
fn all_of_a_runs_files_count_wherever_they_are() {
    for script in [
        "for n in range(4): write(str(n), 3)",
        "import protoagent_tools as stub
for n in range(4): write(f'{os.path.dirname(stub.__file__)}/{n}', 3)",
        "for n in range(3000): open(str(n), 'w')",
        "for _ in range(3000): os.mkdir('deep'); os.chdir('deep')",
        "for n in range(4): os.mkdir(str(n), 0o300); write(f'{n}/a', 3); os.chmod(str(n), 0)",
        "held = []
for _ in range(4): held.append(write('a', 3)); os.remove('a')",
        "def work():
    held = [write(os.open('.', os.O_TMPFILE | os.O_RDWR), 3) for _ in range(4)]
    wait()
after_main_thread(work)",
        "for _ in range(4):
    with write('a', 3) as file:
        libc.mmap(None, ctypes.c_size_t(3 * MIB), mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), ctypes.c_long(0))
    os.remove('a')",
    ] {
        assert_killed(&format!("{script}\nwait()"), &SCRATCH, OVER_SCRATCH);
    }
}

#[test]
fn a_run_that_ends_before_it_is_seen_is_still_over() {
    let script = "for n in range(3): write(str(n), 3)";
    assert_killed(script, &SCRATCH, OVER_SCRATCH);
}

#[test]
fn one_file_cannot_pass_the_limit() {
    let script = "
try: os.pwrite(os.open('a', os.O_CREAT | os.O_WRONLY), b'x', 8 * MIB)
except OSError as error: print(error.strerror)";
    assert_prints(script, &SCRATCH, "File too large");
}

#[test]
fn granted_folders_do_not_count_and_nor_does_a_second_name() {
    let project = Project::new();
    project.write("out/kept", "");
    project.write("limits.toml", "[script_grants]\nwrite = 'out'");
    let script = format!(
        "out = {:?}
for n in range(4): write(f'{{out}}/{{n}}', 3)
os.symlink(out, 'out')
write('a', 5); os.link('a', 'b')
print('done')",
        project.path("out")
    );
    let config = project.path("limits.toml");
    let flags = ["--config", config.to_str().unwrap(), "--max-scratch", "8"];
    assert_prints(&script, &flags, "done");
}

#[test]
fn programs_and_user_tools_have_the_same_limits() {
    let project = Project::new();
    let definition = r#"{"description": "A tool.", "parameters": {"type": "object"}}"#;
    project.write("tools/mine/tool.json", definition);
    for (work, flags, why) in [
        (
            "in_children(3, lambda: hold(60)); wait()",
            MEMORY,
            OVER_MEMORY,
        ),
        (
            "[write(os.environ['TMPDIR'] + f'/{n}', 3) for n in range(3)]",
            SCRATCH,
            OVER_SCRATCH,
        ),
    ] {
        let tool = format!("{HELPERS}def run(input): {work}");
        project.write("tools/mine/main.py", tool);
        let call = [&["call", "mine", "--tools-dir", "tools"], &flags[..]].concat();
        project.cli(&call).expect(1, &[&format!("mine {why}")]);

        let program = format!("{HELPERS}{work}");
        let exec = [&["exec"], &flags[..], &["--", "python", "-c", &program]].concat();
        project.cli(&exec).expect(1, &[why]);
    }
}

#[test]
fn a_limit_that_is_too_low_is_refused_and_any_high_one_works() {
    let project = Project::new();
    let highest = usize::MAX.to_string();
    for name in ["max_memory", "max_processes", "max_scratch"] {
        let flag = format!("--{}", name.replace('_', "-"));
        let done = finish(&mut project.command(&["run", "-", &flag, "0"]), "");
        done.expect(2, &[&format!("`{name}` is 0, but a run needs at least")]);
        let script = "write('a', 1); print(subprocess.run('true').returncode)";
        assert_prints(script, &[&flag, &highest], "0");
    }
    let lowest = ["--max-memory", "32", "--max-scratch", "1"];
    assert_prints("print('started')", &lowest, "started");
}

fn host_with_small_limits() -> Host {
    let mut settings = settings(&[]);
    settings.max_memory = Some(128);
    settings.max_scratch = Some(8);
    Host::new(settings).unwrap()
}

/// The last line of the errors of a script that must fail.
async fn failure(session: &Session, script: &str) -> String {
    let outcome = session.run(&format!("{HELPERS}{script}")).await.unwrap();
    assert!(!outcome.ok && outcome.state_lost, "{outcome:?}");
    outcome.stderr.lines().last().unwrap().to_owned()
}

const GO_OVER: &str = "write('a', 5); write('b', 7)";

#[tokio::test]
async fn a_session_that_went_over_can_delete_files_and_go_on() {
    let host = host_with_small_limits();
    let session = host.session();
    assert!(failure(&session, GO_OVER).await.contains(OVER_SCRATCH));
    let tidy = "import os\nsum(range(20_000_000))\nos.remove('b')\nprint(os.listdir())";
    assert_eq!(printed(&session, tidy).await, "['a']");

    let again = failure(&session, "write('b', 4)").await;
    assert!(again.contains("Delete some"), "{again}");
    host.close().await;
}

#[tokio::test]
async fn a_session_cannot_add_to_its_files_run_after_run() {
    let host = host_with_small_limits();
    let session = host.session();
    failure(&session, GO_OVER).await;
    let second = failure(&session, "write('c', 3)").await;
    assert!(second.ends_with("so all have been removed."), "{second}");
    let list = "import os\nopen('new', 'w').close()\nprint(os.listdir())";
    assert_eq!(printed(&session, list).await, "['new']");
    host.close().await;
}

#[tokio::test]
async fn a_sessions_memory_counts_what_earlier_runs_left() {
    let host = host_with_small_limits();
    let session = host.session();
    let keep = "kept = mmap.mmap(-1, 80 * MIB)\nfor _ in range(80): kept.write(b'x' * MIB)";
    printed(&session, &format!("{HELPERS}{keep}")).await;
    assert!(failure(&session, "hold(60)").await.contains(OVER_MEMORY));
    assert_eq!(printed(&session, "print('again')").await, "again");
    host.close().await;
}
