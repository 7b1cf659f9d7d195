//! What is said when a mode needs a protection that doesn't hold. Each refusal names a way forward.

use super::findings::Findings;
use super::protection::ISOLATION;
use crate::{Error, HostErrorKind, Sandbox};

/// What would be confined. Only scripts and programs can go through a launcher.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Confined {
    Scripts,
    UserTools,
}

/// Where a launcher usually leads from this platform.
const ELSEWHERE: &str = if cfg!(windows) {
    "in WSL, in Docker Desktop or over SSH"
} else if cfg!(target_os = "macos") {
    "in a Docker or Podman container, or over SSH"
} else {
    "in a container or over SSH"
};

/// Fails unless every protection that `mode` needs holds.
pub(super) fn check(mode: Sandbox, confined: Confined, findings: &Findings) -> Result<(), Error> {
    let needed = mode.needs();
    let lacking = findings.lacking(needed);
    if lacking.is_empty() {
        return Ok(());
    }
    let reasons = findings.reasons(needed);
    let message = match (mode, confined) {
        (Sandbox::Required, _) => format!("the sandbox is required, but {reasons}"),
        (_, Confined::Scripts) => format!("scripts can't be isolated here, since {reasons}"),
        (_, Confined::UserTools) => format!("user tools can't be isolated here, since {reasons}"),
    };

    let mut ways = Vec::new();
    if lacking.iter().all(|name| findings.may_change(name)) {
        ways.push("try again, since this may pass".to_owned());
    }
    if findings.lacking(&ISOLATION).is_empty() {
        let rest = lacking.join(", ");
        ways.push(format!("to do without {rest}, {}", choose("isolated")));
    } else if confined == Confined::Scripts {
        let mut way = format!("to run scripts {ELSEWHERE}, pass `--launcher` or set `launcher`");
        if mode == Sandbox::Required {
            way += ", with `--sandbox isolated`";
        }
        ways.push(way);
    }
    let auto = choose("auto");
    ways.push(format!("to run with what this machine can enforce, {auto}"));
    Err(refusal(message, ways))
}

/// For `required`, which no launcher satisfies.
pub(super) fn of_launcher(reason: &str) -> Error {
    let ways = vec![
        format!("to rely on the launcher, {}", choose("isolated")),
        "to confine scripts on this machine, leave `launcher` out".to_owned(),
    ];
    refusal(format!("the sandbox is required, but {reason}"), ways)
}

fn choose(mode: &str) -> String {
    format!("pass `--sandbox {mode}` or set `sandbox` to \"{mode}\"")
}

fn refusal(message: String, ways: Vec<String>) -> Error {
    let ways = ways.join("; ");
    Error::new(message)
        .with_help(format!(
            "{ways}. `protoagent-tools doctor` shows what holds"
        ))
        .with_kind(HostErrorKind::Sandbox)
}

#[cfg(test)]
mod tests {
    use super::super::findings::Verdict;
    use super::super::protection::PROTECTIONS;
    use super::*;

    fn refusal_without(lost: &str, verdict: Verdict, mode: Sandbox, confined: Confined) -> String {
        let mut findings = Findings::default();
        findings.add(lost, verdict);
        for protection in PROTECTIONS {
            findings.add(protection, Verdict::Holds);
        }
        let refusal = check(mode, confined, &findings).err();
        refusal.map_or_else(String::new, |error| error.to_string())
    }

    #[test]
    fn each_mode_needs_its_own_protections() {
        for lost in PROTECTIONS {
            let refuses = |mode| {
                let verdict = Verdict::Lacking("of a test".to_owned());
                !refusal_without(lost, verdict, mode, Confined::Scripts).is_empty()
            };
            assert!(refuses(Sandbox::Required));
            assert_eq!(refuses(Sandbox::Isolated), ISOLATION.contains(&lost));
            assert!(!refuses(Sandbox::Auto));
        }
    }

    #[test]
    fn only_ways_that_would_work_are_named() {
        use Confined::{Scripts, UserTools};
        use Sandbox::{Isolated, Required};
        let ways = ["--launcher", "--sandbox isolated", "try again"];
        let lacking = || Verdict::Lacking(String::new());
        let unknown = Verdict::Unknown(String::new());
        for (lost, verdict, mode, confined, expected) in [
            ("files", lacking(), Isolated, Scripts, [true, false, false]),
            ("files", lacking(), Required, Scripts, [true, true, false]),
            ("files", lacking(), Isolated, UserTools, [false; 3]),
            ("files", unknown, Isolated, Scripts, [true, false, true]),
            (
                "descendants",
                lacking(),
                Required,
                UserTools,
                [false, true, false],
            ),
        ] {
            let text = refusal_without(lost, verdict, mode, confined);
            assert_eq!(ways.map(|way| text.contains(way)), expected, "{text}");
            assert!(text.contains("--sandbox auto") && text.contains("doctor"));
        }
    }
}
