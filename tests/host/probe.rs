//! A protection is reported only once it has been shown to hold, and that answer is cached with care.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::load::requests::RawClient;
use crate::outer_filter::answering;
use crate::support::{BINARY, Project, finish};

const STRICT_RUN: [&str; 5] = ["run", "-", "--json", "--sandbox", "required"];

/// A project with a cache of its own.
struct Machine(Project);

impl Machine {
    fn new() -> Self {
        Self(Project::new())
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.0.other_command(program, arguments);
        command.env("XDG_CACHE_HOME", self.0.path("cache"));
        command
    }

    fn run_strictly(&self) {
        finish(&mut self.command(BINARY, &STRICT_RUN), "").expect(0, &[]);
    }

    /// The cached answers, each with what changes when it is written again.
    fn answers(&self) -> Vec<(PathBuf, u64)> {
        let entries = self.0.path("cache/protoagent-tools").read_dir();
        let entries = entries.into_iter().flatten().map(Result::unwrap);
        let answers =
            entries.filter(|entry| entry.file_name().to_str().unwrap().starts_with("probe-"));
        answers
            .map(|entry| (entry.path(), entry.metadata().unwrap().ino()))
            .collect()
    }
}

#[test]
fn a_call_that_claims_success_and_does_nothing_costs_its_protections_despite_a_cached_yes() {
    let machine = Machine::new();
    machine.run_strictly();
    let cached = machine.answers();
    let limit = |resource| Some((1, u64::from(resource)));
    for (call, lost, reason) in [
        (
            (libc::SYS_landlock_restrict_self, None),
            json!(["files", "host_process"]),
            "could read a file outside its folders",
        ),
        (
            (
                libc::SYS_close_range,
                Some((2, libc::CLOSE_RANGE_CLOEXEC.into())),
            ),
            json!(["files"]),
            "could read a file that the host had left open",
        ),
        (
            (libc::SYS_fcntl, Some((1, libc::F_SETOWN as u64))),
            json!(["descendants", "memory_and_file_size"]),
            "could outlive its host",
        ),
        (
            (libc::SYS_prlimit64, limit(libc::RLIMIT_DATA)),
            json!(["memory_and_file_size"]),
            "could take more memory",
        ),
        (
            (libc::SYS_prlimit64, limit(libc::RLIMIT_FSIZE)),
            json!(["memory_and_file_size"]),
            "could write a file larger",
        ),
    ] {
        let mut command = machine.command(BINARY, &["run", "-", "--json"]);
        let done = finish(answering(call, 0, &mut command), "");
        let outcome: Value = done.expect(0, &[reason]).stdout.parse().unwrap();
        assert_eq!(outcome["sandbox"]["not_enforced"], lost);
    }
    assert_eq!(machine.answers(), cached);
}

#[test]
fn isolated_refuses_where_the_probe_fails() {
    let project = Project::new();
    let fake = (libc::SYS_landlock_restrict_self, None);
    let done = finish(answering(fake, 0, &mut project.command(&["serve"])), "");
    done.expect(
        2,
        &["in the probe", "--launcher", "--sandbox auto", "doctor"],
    );
}

#[test]
fn the_answer_is_reused_until_it_is_damaged_or_doctor_renews_it() {
    let machine = Machine::new();
    machine.run_strictly();
    let first = machine.answers();
    assert_eq!(first.len(), 1);
    machine.run_strictly();
    assert_eq!(machine.answers(), first);

    finish(&mut machine.command(BINARY, &["doctor"]), "").expect(0, &[]);
    let renewed = machine.answers();
    assert!(renewed.len() == 1 && renewed != first);

    let path = &renewed[0].0;
    let whole = std::fs::read(path).unwrap();
    for damage in [&whole[..20], b"{}"] {
        std::fs::write(path, damage).unwrap();
        machine.run_strictly();
        assert_eq!(std::fs::read(path).unwrap(), whole);
    }
}

#[test]
fn another_build_or_other_privileges_get_their_own_answer() {
    let machine = Machine::new();
    machine.run_strictly();
    finish(&mut machine.command("cp", &[BINARY, "copy"]), "").expect(0, &[]);
    let copy = machine.0.path("copy");
    finish(
        &mut machine.command(copy.to_str().unwrap(), &STRICT_RUN),
        "",
    )
    .expect(0, &[]);
    assert_eq!(machine.answers().len(), 2);
    let mut restricted = machine.command("setpriv", &["--no-new-privs", BINARY]);
    finish(restricted.args(STRICT_RUN), "").expect(0, &[]);
    assert_eq!(machine.answers().len(), 3);
}

#[test]
fn a_shortage_of_descriptors_is_never_cached() {
    let machine = Machine::new();
    let mut has_stopped_a_probe = false;
    for limit in 12.. {
        let limit = format!("--nofile={limit}");
        let mut command = machine.command("prlimit", &[&limit, BINARY]);
        let done = finish(command.args(STRICT_RUN), "");
        if done.stderr.contains("probe") {
            done.expect(2, &["try again"]);
            assert_eq!(machine.answers(), []);
            has_stopped_a_probe = true;
        } else if has_stopped_a_probe {
            break;
        }
        assert_ne!(limit, "--nofile=64", "{done:?}");
    }
    machine.run_strictly();
}

#[test]
fn a_passing_failure_does_not_stick_to_a_host() {
    let machine = Machine::new();
    let temporary = machine.0.path("tmp");
    let mut command = machine.command(BINARY, &["serve", "--prestart", "0", "--sandbox", "auto"]);
    let mut client = RawClient::greeted(command.env("TMPDIR", &temporary));
    assert_eq!(machine.answers(), []);
    std::fs::create_dir(&temporary).unwrap();
    crate::support::eventually("a probe has succeeded", || {
        client.begin(1, "print(1)");
        assert!(client.text().starts_with('1'));
        machine.answers().len() == 1
    });
    client.close();
}

#[test]
fn it_needs_no_python_and_no_room_in_the_settings_limits() {
    let machine = Machine::new();
    let limits = ["--data=100000000", "--nofile=64", "--fsize=100000", BINARY];
    let mut command = machine.command("/usr/bin/prlimit", &limits);
    command
        .args(["exec", "--sandbox", "required", "--max-processes", "1"])
        .args([
            "--max-memory",
            "32",
            "--max-scratch",
            "1",
            "--",
            "/bin/echo",
            "hi",
        ])
        .env("PATH", "/nowhere");
    assert_eq!(finish(&mut command, "").expect(0, &[]).stdout, "hi\n");
    assert_eq!(machine.answers().len(), 1);
}

#[test]
fn it_works_with_a_long_temporary_folder_and_leaves_nothing_there() {
    let machine = Machine::new();
    let temporary = machine.0.path(&"long".repeat(40));
    std::fs::create_dir(&temporary).unwrap();
    let mut command = machine.command(BINARY, &STRICT_RUN);
    finish(command.env("TMPDIR", &temporary), "").expect(0, &[]);
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}
