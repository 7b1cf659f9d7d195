//! Each command's help has only its own flags, though it takes them all.

use std::collections::BTreeSet;

use super::words;
use crate::support::Project;

/// The flags that have a line of their own in the help.
fn flags_in(help: &str) -> BTreeSet<String> {
    let flag = regex_lite::Regex::new(r"(?m)^  (?:-\w,|   ) --([a-z-]+)").unwrap();
    let found = flag.captures_iter(help);
    found.map(|found| found[1].to_owned()).collect()
}

#[test]
fn help_shows_what_applies_and_nothing_else() {
    let project = Project::new();
    for (command, shown, hidden) in [
        ("list", "json schemas ask names verbose", "timeout detail"),
        (
            "preview",
            "full names detail shapes",
            "sandbox max-runs ask",
        ),
        ("generate", "watch names", "detail audit"),
        ("check", "python schemas", "typecheck timeout"),
        ("diff", "json mcp-config allow names", "sandbox budget"),
        (
            "call",
            "raw audit call-timeout",
            "timeout schemas typecheck",
        ),
        ("run", "timeout typecheck sandbox", "prestart max-sessions"),
        ("exec", "timeout", "typecheck output-dir"),
        ("serve", "prestart budget max-sessions", "schemas"),
        (
            "doctor",
            "json launcher python sandbox mcp-config typecheck",
            "max-calls prestart budget",
        ),
        ("new", "tools-dir config", "allow workspace verbose"),
        ("completions", "help", "config tools-dir"),
    ] {
        let help = project.cli(&[command, "--help"]).stdout;
        let flags = flags_in(&help);
        let is_shown = |flag: &&str| flags.contains(*flag);
        assert!(words(shown).iter().all(is_shown), "{help}");
        assert!(!words(hidden).iter().any(is_shown), "{help}");
        for other_way in [["help", command], [command, "-h"]] {
            assert_eq!(flags_in(&project.cli(&other_way).stdout), flags);
        }
    }
}

#[test]
fn a_hidden_flag_is_still_taken_before_or_after_the_command() {
    let project = Project::new();
    let plain = project.cli(&["list"]).stdout;
    for line in [
        "--timeout 5 list --typecheck",
        "--typecheck list --prestart 2",
    ] {
        assert_eq!(project.cli(&words(line)).expect(0, &[]).stdout, plain);
    }
    let denied = project.cli(&words("--deny read_file list")).stdout;
    assert!(denied.contains("on the deny list"), "{denied}");
    project
        .cli(&words("completions bash --budget 1"))
        .expect(0, &[]);
    project
        .cli(&words("list --timeout soon"))
        .expect(2, &["--timeout"]);
}
