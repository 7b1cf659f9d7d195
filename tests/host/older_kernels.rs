//! What happens on a kernel that lacks part of what confinement needs.

use std::process::Command;

use crate::outer_filter::answering;
use crate::support::{Project, finish};
use crate::tools::ATTEMPT;

/// Makes the command find a kernel that lacks one system call.
pub fn without(call: libc::c_long, command: &mut Command) -> &mut Command {
    answering((call, None), libc::ENOSYS, command)
}

#[test]
fn without_kernel_support_the_strict_modes_refuse_and_auto_says_what_is_missing() {
    let project = Project::new();
    for (call, name, kept) in [
        (libc::SYS_landlock_create_ruleset, "Landlock", "sockets"),
        (libc::SYS_seccomp, "seccomp", "memory_and_file_size"),
    ] {
        for mode in ["required", "isolated"] {
            let mut command = project.command(&["run", "-", "--sandbox", mode]);
            let done = finish(without(call, &mut command), "print('started')");
            let phrases = [name, "--launcher", "--sandbox auto", "doctor"];
            assert_eq!(done.expect(2, &phrases).stdout, "");
        }
        let done = finish(
            without(call, &mut project.command(&["run", "-", "--json"])),
            "print('started')",
        );
        let outcome: serde_json::Value = done
            .expect(0, &["did not enforce: files", name])
            .stdout
            .parse()
            .unwrap();
        assert_eq!(outcome["sandbox"]["enforced"][0], kept);
    }
    assert_eq!(
        project.run("", &[])["sandbox"]["not_enforced"],
        serde_json::json!([])
    );
}

#[test]
fn without_seccomp_notification_only_processes_go_uncounted() {
    let new_listener = Some((1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER));
    let project = Project::new();
    let mut command = project.command(&["run", "-", "--json", "--sandbox", "isolated"]);
    let script = format!(
        "import os, socket, subprocess{ATTEMPT}attempt(socket.socket)\nattempt(lambda: subprocess.run('true'))\n\
         attempt(lambda: os.chmod('.', 0o700))\nattempt(lambda: os.kill(os.getppid(), 0))"
    );
    let done = finish(
        answering(
            (libc::SYS_seccomp, new_listener),
            libc::ENOSYS,
            &mut command,
        ),
        &script,
    );
    done.expect(0, &["user notification is unavailable"]);
    let outcome: serde_json::Value = done.stdout.parse().unwrap();
    assert_eq!(
        outcome["stdout"],
        "PermissionError\ndone\nPermissionError\nPermissionError\n"
    );
    assert_eq!(
        outcome["sandbox"]["not_enforced"],
        serde_json::json!(["process_count"])
    );
}

#[test]
fn a_launcher_takes_scripts_but_user_tools_stay_under_this_machines_rule() {
    let project = Project::new();
    let manifest = r#"{"description": "1", "parameters": {"type": "object"}}"#;
    project.write("tools/one/tool.json", manifest);
    project.write("tools/one/main.py", "def run(input): return 1");
    let run = |mode: &str| {
        let mut command = project.command(&["run", "-", "--launcher", "env", "--sandbox", mode]);
        command.args(["--tools-dir", "tools", "--allow", "one"]);
        let script = "try: print(one())\nexcept ToolError as error: print(error)";
        finish(
            without(libc::SYS_landlock_create_ruleset, &mut command),
            script,
        )
    };

    let isolated = run("isolated");
    let refusal = &isolated.expect(0, &[]).stdout;
    for phrase in ["user tools can't be isolated", "--sandbox auto", "doctor"] {
        assert!(refusal.contains(phrase), "{refusal}");
    }
    assert!(!refusal.contains("launcher"), "{refusal}");
    assert_eq!(isolated.stderr, "");
    assert_eq!(run("auto").expect(0, &["did not enforce"]).stdout, "1\n");
    assert_eq!(run("off").stderr, "");
    run("required").expect(2, &["--sandbox isolated", "leave `launcher` out"]);
}
