//! What happens on a kernel that lacks part of what confinement needs.

use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use crate::support::{Project, finish};
use crate::tools::ATTEMPT;

/// Makes the command find a kernel that lacks one system call.
pub fn without(call: libc::c_long, command: &mut Command) -> &mut Command {
    without_matching(call, Vec::new(), command)
}

/// As [`without`], for only the calls that match one of `rules`, if there are any.
fn without_matching(
    call: libc::c_long,
    rules: Vec<SeccompRule>,
    command: &mut Command,
) -> &mut Command {
    let absent = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(
        [(call, rules)].into(),
        SeccompAction::Allow,
        absent,
        std::env::consts::ARCH.try_into().unwrap(),
    );
    let program = BpfProgram::try_from(filter.unwrap()).unwrap();
    // SAFETY: applying a filter only makes system calls.
    unsafe {
        command.pre_exec(move || {
            seccompiler::apply_filter(&program).map_err(|_| std::io::Error::last_os_error())
        })
    }
}

#[test]
fn without_kernel_support_required_refuses_and_auto_says_what_is_missing() {
    let project = Project::new();
    for (call, name, kept) in [
        (libc::SYS_landlock_create_ruleset, "Landlock", "sockets"),
        (libc::SYS_seccomp, "seccomp", "memory_and_file_size"),
    ] {
        let done = finish(
            without(
                call,
                &mut project.command(&["run", "-", "--sandbox", "required"]),
            ),
            "print('started')",
        );
        assert_eq!(done.expect(2, &[name, "--sandbox auto"]).stdout, "");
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
fn without_seccomp_notification_the_filter_still_holds() {
    let new_listener = SeccompCondition::new(
        1,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::Eq,
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
    );
    let rules = vec![SeccompRule::new(vec![new_listener.unwrap()]).unwrap()];
    let project = Project::new();
    let mut command = project.command(&["run", "-", "--json"]);
    let script = format!(
        "import socket, subprocess{ATTEMPT}attempt(socket.socket)\nattempt(lambda: subprocess.run('true'))"
    );
    let done = finish(
        without_matching(libc::SYS_seccomp, rules, &mut command),
        &script,
    );
    done.expect(0, &["user notification is unavailable"]);
    let outcome: serde_json::Value = done.stdout.parse().unwrap();
    assert_eq!(outcome["stdout"], "PermissionError\ndone\n");
    assert_eq!(
        outcome["sandbox"]["not_enforced"],
        serde_json::json!(["files", "host_process", "process_count"])
    );
}
