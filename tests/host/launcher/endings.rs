//! Nothing on the far side outlives the stream, and a stream that breaks is said to have.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{SHELL, launched};
use crate::sessions::printed;
use crate::support::{Project, eventually, eventually_async, is_running};

/// Prints its folder, then the ids of the relay, itself, a child and a daemon that has left both.
const FAMILY: &str = "
import os, signal, subprocess
child = subprocess.Popen(['sleep', '600'])
daemon = subprocess.run(['sh', '-c', 'sleep 600 >/dev/null 2>&1 & echo $!'], start_new_session=True, capture_output=True)
print(os.path.dirname(os.getcwd()), os.getppid(), os.getpid(), child.pid, int(daemon.stdout))
";

#[track_caller]
fn assert_all_gone(family: &str) {
    let words: Vec<_> = family.split_whitespace().collect();
    assert_eq!(words.len(), 5, "{family}");
    eventually("the processes and the folder have gone", || {
        !Path::new(words[0]).exists() && !words[1..].iter().any(is_running)
    });
}

fn signal(name: &str, process: &str) {
    let sent = Command::new("kill").args([name, process]).status();
    assert!(sent.unwrap().success());
}

#[test]
fn however_a_script_ends_nothing_is_left() {
    let project = Project::new();
    for (last_line, seconds, said) in [
        ("pass", "600", ""),
        ("os._exit(0)", "600", ""),
        ("os.kill(os.getpid(), signal.SIGTERM)", "600", "signal 15"),
        ("while True: pass", "4", "Timed out"),
        (
            "current_time(); os.kill(os.getppid(), signal.SIGKILL); child.wait()",
            "600",
            "stopped or killed",
        ),
        (
            "current_time(); os.kill(os.getppid(), signal.SIGSTOP); child.wait()",
            "600",
            "stopped or killed",
        ),
    ] {
        let flags = ["--launcher", SHELL, "--timeout", seconds];
        let outcome = project.run(&format!("{FAMILY}{last_line}"), &flags);
        assert_eq!(outcome["ok"], said.is_empty(), "{outcome}");
        assert!(
            outcome["stderr"].as_str().unwrap().contains(said),
            "{outcome}"
        );
        assert_all_gone(outcome["stdout"].as_str().unwrap());
    }
}

fn start_waiting_run(project: &Project, launcher: &str) -> (Child, String) {
    let mut command = project.command(&["run", "-", "--launcher", launcher, "--timeout", "600"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut host = command.stderr(Stdio::null()).spawn().unwrap();
    write!(host.stdin.take().unwrap(), "{FAMILY}while True: pass").unwrap();
    let mut family = String::new();
    let mut stdout = BufReader::new(host.stdout.as_mut().unwrap());
    stdout.read_line(&mut family).unwrap();
    (host, family)
}

#[test]
fn however_the_host_ends_nothing_is_left() {
    let project = Project::new();
    // The second's far side is out of reach of the host's signals, as a real one is.
    for launcher in ["env", "setsid --fork --wait"] {
        for name in ["-KILL", "-TERM", "-INT"] {
            let (mut host, family) = start_waiting_run(&project, launcher);
            signal(name, &host.id().to_string());
            host.wait().unwrap();
            assert_all_gone(&family);
        }
    }
}

#[test]
fn the_folder_goes_whatever_the_script_did_to_it() {
    let project = Project::new();
    let kept = project.write("kept/a.txt", "");
    let script = format!(
        "{FAMILY}os.symlink({:?}, 'link')
os.makedirs('locked/b/c'); os.chmod('locked/b', 0); os.chmod('locked', 0)
for _ in range(2000): os.mkdir('deep'); os.chdir('deep')",
        project.path("kept")
    );
    assert_all_gone(&project.printed(&script, &["--launcher", SHELL]));
    assert!(kept.exists());
}

#[test]
fn the_launcher_gets_to_clean_up_before_the_command_exits() {
    let project = Project::new();
    let launcher = r#"sh -c '"$@"; echo deleting; echo done >cleaned' sh"#;
    project.printed("pass", &["--launcher", launcher]);
    assert_eq!(project.read("cleaned"), "done\n");
}

#[test]
fn one_that_is_given_up_gets_to_clean_up_too() {
    let project = Project::new();
    let launcher = r#"sh -c 'trap "echo deleting; echo done >cleaned" TERM; sleep 600 & wait'"#;
    let done = project.cli(&[
        "run",
        "-",
        "--launcher",
        launcher,
        "--launcher-timeout",
        "2",
    ]);
    done.expect(2, &["didn't start Python"]);
    assert_eq!(project.read("cleaned"), "done\n");
}

#[tokio::test]
async fn a_session_keeps_its_files_past_its_interpreter_but_not_past_its_launcher() {
    let session = launched(|_| {}).host.session();
    let relay = "import os\nopen('a', 'w')\nprint(os.getppid())";
    let relay = printed(&session, relay).await;
    let died = session.run("os._exit(1)").await.unwrap();
    assert!(died.state_lost && died.for_model().contains("but not its files"));
    assert_eq!(
        printed(&session, "import os\nprint(os.listdir())").await,
        "['a']"
    );

    let cut = format!("os.kill({relay}, 9)\nos.system('sleep 600')");
    let lost = session.run(&cut).await.unwrap().for_model();
    assert!(
        lost.contains("The process was lost, since the launcher `sh` exited"),
        "{lost}"
    );
    assert!(lost.contains("and its files too"), "{lost}");
    let next = session.run("import os\nprint(os.listdir())").await.unwrap();
    assert!(next.state_lost && next.stdout == "[]\n", "{next:?}");
}

#[tokio::test]
async fn a_spare_whose_connection_has_gone_silent_costs_no_run() {
    let project = Project::new();
    // What the host sends passes through a process that can be stopped.
    let words = format!(
        r#"sh -c 'sh -c "echo \$\$ >>{}; exec cat" | "$@"' sh"#,
        project.path("connections").display()
    );
    let rig = launched(|settings| settings.launcher = Some(words.parse().unwrap()));
    rig.host.prepare().await.unwrap();
    let connection = project.read("connections");
    signal("-STOP", connection.trim());
    assert_eq!(rig.printed("print(count(1))").await, "{'n': 1}");
    eventually_async("it has been killed", || !is_running(connection.trim())).await;
}
