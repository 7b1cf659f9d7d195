//! A launcher that works is used however it chatters, and one that doesn't is explained.

use protoagent_tools::{HostErrorKind, RunOptions};

use super::{SHELL, launched};
use crate::support::{Project, every_python, finish, installed};

#[tokio::test]
async fn every_python_serves_a_run_and_a_session() {
    for python in every_python() {
        let rig = launched(|settings| settings.python = Some(python.clone()));
        let said = rig.printed("import sys\nprint(echo(a=sys.executable)['a'])");
        assert_eq!(said.await, python.to_str().unwrap());

        let session = rig.host.session();
        for expected in ["1\n", "2\n", "3\n"] {
            let script = "x = globals().get('x', 0) + 1\nprint(count(x)['n'])";
            assert_eq!(session.run(script).await.unwrap().stdout, expected);
        }
    }
}

#[test]
fn a_banner_and_a_launchers_warnings_reach_no_output() {
    let launcher = r#"sh -c 'printf "Welcome\n\0"; echo warning >&2; "$@"; echo logout' sh"#;
    let outcome = Project::new().run("print(1)", &["--launcher", launcher]);
    assert_eq!(
        (&outcome["stdout"], &outcome["stderr"]),
        (&"1\n".into(), &"".into())
    );
}

#[test]
fn a_launchers_warnings_are_shown_on_request() {
    let launcher = "sh -c 'echo no limit on memory >&2; exec \"$@\"' sh";
    let done = Project::new().cli(&["doctor", "-v", "--launcher", launcher]);
    done.expect(0, &["[launcher] no limit on memory\n"]);
    assert!(done.stdout.contains("but not for scripts"), "{done:?}");
}

#[test]
fn what_a_launcher_prints_is_masked_in_the_log_and_in_errors() {
    let project = Project::new();
    project.write("tools.toml", "secrets = { SHOP = 'dummy-declared-1' }");
    // So many that the quote is cut, which mustn't leave half of one.
    let script =
        "say() { for _ in $(seq 200); do printf '%s ' dummy-declared-1 $API_KEY $2; done; }
                  say \"$@\"; say \"$@\" >&2; exit 1";
    project.write("fail.sh", script);
    let launcher = "--launcher=sh fail.sh --password dummy-argument-3";
    let mut command = project.command(&["run", "-", "-v", "--config=tools.toml", launcher]);
    let done = finish(command.env("API_KEY", "dummy-inherited-2"), "1");
    let shown = [
        "[launcher] [masked] [masked] [masked]",
        "Its stderr",
        "Its output",
        "left out",
    ];
    done.expect(2, &shown);
    assert!(!done.stderr.contains("dum"), "{done:?}");
}

#[test]
fn a_python_that_cannot_find_itself_still_runs_scripts() {
    let launcher = "python -c 'import sys; sys.executable = str(); exec(sys.argv[-1])'";
    assert_eq!(Project::new().printed("1", &["--launcher", launcher]), "1");
}

#[test]
fn a_launcher_that_fails_is_reported_with_what_it_said() {
    let old_python = "python -c 'import sys; sys.version_info = 3, 8; exec(sys.argv[-1])'";
    let terminal = "python -c 'import pty, sys; pty.spawn(sys.argv[1:])'";
    let cases: [(&str, &[&str]); 8] = [
        ("no-such-program", &["no program `no-such-program`"]),
        (
            r#"sh -c 'printf "no such image\033[2J" >&2; exit 125'"#,
            &["exited with status 125", r"no such image\u{1b}[2J"],
        ),
        (
            "sh -c 'echo This account is not available'",
            &["not available"],
        ),
        (
            "sh -c '\"$@\" </dev/null' sh",
            &["status 0", "docker run -i"],
        ),
        ("sh -c 'sh -c \"$*\"' sh", &["end it with `{shell}`"]),
        (
            "sh -c 'sleep 600 & echo gone >&2' sh",
            &["status 0", "gone"],
        ),
        (old_python, &["Python 3.9 or later is needed"]),
        (terminal, &["leave out its -t"]),
    ];
    let project = Project::new();
    for (launcher, phrases) in cases {
        let mut command = project.command(&["run", "-", "--launcher", launcher]);
        assert_eq!(
            finish(&mut command, "print(1)").expect(2, phrases).stdout,
            ""
        );
    }
}

#[test]
fn a_launcher_that_never_starts_python_is_given_up() {
    let project = Project::new();
    for launcher in [
        "sh -c 'echo pulling >&2; sleep 600'",
        "sh -c 'echo pulling >&2; yes'",
    ] {
        let mut command = project.command(&["run", "-", "--launcher-timeout", "2"]);
        finish(command.args(["--launcher", launcher]), "").expect(
            2,
            &["didn't start Python in 2s", "pulling", "`launcher_timeout`"],
        );
    }
}

#[tokio::test]
async fn preparing_finds_a_broken_launcher_until_it_is_mended() {
    for prestart in [0, 1] {
        let project = Project::new();
        let mended = project.path("mended");
        let words = format!("sh -c 'test -e {} && exec \"$@\"' sh", mended.display());
        let rig = launched(|settings| {
            settings.launcher = Some(words.parse().unwrap());
            settings.prestart = Some(prestart);
        });
        let error = rig.host.prepare().await.unwrap_err();
        assert_eq!(error.kind(), HostErrorKind::Interpreter);
        project.write("mended", "");
        rig.host.prepare().await.unwrap();
    }
}

#[tokio::test]
async fn a_run_takes_the_launcher_that_was_started_ahead() {
    let project = Project::new();
    let words = format!(
        "sh -c 'echo $$ >>{}; exec \"$@\"' sh",
        project.path("started").display()
    );
    let rig = launched(|settings| settings.launcher = Some(words.parse().unwrap()));
    rig.host.prepare().await.unwrap();
    let ahead = project.read("started");
    let script = "import os\nprint(open(f'/proc/{os.getppid()}/stat').read().split()[3])";
    assert_eq!(rig.printed(script).await, ahead.trim());
}

#[tokio::test]
async fn the_model_is_told_of_the_far_sides_python() {
    for (environment, expected) in [("python-oldest", "Python is 3.9;"), ("data", "pandas")] {
        let python = installed(&format!("{environment}/bin/python"));
        let rig = launched(|settings| settings.python = Some(python));
        let options = RunOptions::default();
        let definition = rig.host.execute_code_definition(&options).await.unwrap();
        assert!(definition.description.contains(expected), "{definition:?}");
    }
}

#[test]
fn the_host_needs_no_python() {
    let project = Project::new();
    let python = installed("venv/bin/python");
    let mut command = project.command(&["run", "-", "--launcher", "/bin/sh -c {shell}"]);
    command
        .arg("--python")
        .arg(python)
        .env("PATH", project.path(""));
    let done = finish(&mut command, "print(bool(current_time()))");
    assert_eq!(done.expect(0, &[]).stdout, "True\n");
}

#[test]
fn a_program_runs_on_the_far_side_too() {
    let project = Project::new();
    let exec =
        |words: &[&str]| project.cli(&[&["exec", "--launcher", SHELL, "--"], words].concat());
    let done = exec(&["sh", "-c", "cat; pwd; exit 3"]);
    assert!(
        done.stdout.contains("/protoagent_relay_") && done.code != 0,
        "{done:?}"
    );
    exec(&["no-such-program"]).expect(2, &["`no-such-program` on the launcher's far side"]);
}
