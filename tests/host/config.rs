//! The config file.

use crate::support::{Project, finish};

#[test]
fn paths_are_relative_to_the_file_and_flags_win() {
    let project = Project::new();
    project.write("etc/data/a.txt", "0123456789");
    project.write(
        "etc/config.toml",
        "workspace = 'data'\noutput_truncate = 4\naudit = 'a.jsonl'\ndeny = ['list_dir']",
    );
    let script = "read_file('a.txt')";
    assert_eq!(
        project.run(script, &["--config", "etc/config.toml"])["truncated"],
        true
    );
    assert_eq!(
        project.printed(
            script,
            &["--config", "etc/config.toml", "--output-truncate", "99"]
        ),
        "0123456789"
    );
    assert_eq!(project.json_lines("etc/a.jsonl").len(), 2);
    let denied = project.cli(&[
        "call",
        "list_dir",
        "--config",
        "etc/config.toml",
        "--deny",
        "read_file",
    ]);
    denied.expect(1, &["deny list"]);
}

#[test]
fn it_is_used_only_when_it_is_named() {
    let project = Project::new();
    ["config.toml", "protoagent-tools.toml"]
        .iter()
        .for_each(|name| _ = project.write(name, "deny = ['list_dir']"));
    project.cli(&["call", "list_dir"]).expect(0, &[]);
    finish(
        project
            .command(&["call", "list_dir"])
            .env("PROTOAGENT_TOOLS_CONFIG", "config.toml"),
        "",
    )
    .expect(1, &["deny list"]);
}

#[test]
fn every_flag_is_a_key() {
    let project = Project::new();
    let help = project.cli(&["--help"]).stdout;
    let flags = help
        .lines()
        .filter_map(|line| line.strip_prefix("      --")?.split(' ').next())
        .filter(|flag| *flag != "config");
    let flags: Vec<_> = flags.collect();
    assert!(flags.len() > 15, "{help}");
    for flag in flags {
        project.write(
            "config.toml",
            format!("{} = {{ a = 1 }}", flag.replace('-', "_")),
        );
        let done = project.cli(&["list", "--config", "config.toml"]);
        assert!(
            !done
                .expect(2, &["config.toml"])
                .stderr
                .contains("unknown key"),
            "{flag}"
        );
    }
}

#[test]
fn faults_are_shown_in_place() {
    let project = Project::new();
    let faults = [
        "timout = 5",
        "timeout = -1",
        "sandbox = 'requried'",
        "tools = 3",
        "[rate_limits]\nread_file = { max = 1 }",
        "[grants.lookup]\nreads = ['a']",
        "allow = ['a'",
        "max_calls = '5'",
        "max_calls = 5\ntimeout =\u{a0}30",
    ];
    let report = |text: &str| {
        project.write("config.toml", text);
        project
            .cli(&["list", "--config", "config.toml"])
            .expect(2, &[])
            .stderr
            .clone()
    };
    insta::with_settings!({snapshot_path => "../../snapshots/config", prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("faults", faults.map(report).join("\n"));
    });
}

#[test]
fn a_limit_on_no_tool_gets_a_warning() {
    let project = Project::new();
    project.write(
        "config.toml",
        "\u{feff}[rate_limits]\r\nred_file = { max = 1, window_seconds = 1 }\r\n",
    );
    project
        .cli(&["list", "--config", "config.toml"])
        .expect(0, &["warning", "red_file"]);
}
