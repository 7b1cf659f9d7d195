//! What other settings mean beside a launcher.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::SHELL;
use crate::support::{Project, finish, installed};

#[test]
fn a_config_gives_a_line_or_words_and_its_python_is_left_as_written() {
    let project = Project::new();
    let script = project.write("etc/launch", "#!/bin/sh\necho \"$1|$2\" >&2\n");
    std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    for launcher in [r#""./launch 'a b'""#, r#"["./launch", "a b"]"#] {
        let config = format!("launcher = {launcher}\npython = 'venv/bin/python'");
        project.write("etc/tools.toml", config);
        let done = project.cli(&["run", "-", "--config", "etc/tools.toml"]);
        done.expect(2, &["a b|venv/bin/python"]);
    }
}

#[test]
fn a_launcher_that_is_no_command_is_refused_at_its_place() {
    let project = Project::new();
    for (value, cause) in [
        ("''", "must start with a program"),
        ("[]", "must start with a program"),
        ("\"ssh 'a\"", "quote that isn't closed"),
        ("['ssh', 1]", "a command line or a list of its words"),
    ] {
        project.write("tools.toml", format!("launcher = {value}"));
        let done = project.cli(&["run", "-", "--config", "tools.toml"]);
        done.expect(2, &["tools.toml:1", cause]);
    }
    let done = project.cli(&["run", "-", "--launcher", ""]);
    done.expect(2, &["must start with a program"]);
}

#[test]
fn no_protection_is_claimed_so_required_refuses() {
    let project = Project::new();
    for mode in ["isolated", "auto", "off"] {
        let outcome = project.run("", &["--launcher", SHELL, "--sandbox", mode]);
        assert_eq!(outcome["sandbox"]["enforced"], json!([]));
        assert_eq!(
            outcome["sandbox"]["not_enforced"].as_array().unwrap().len(),
            6
        );
        assert_eq!(outcome["warnings"], json!([]));
    }
    let done = project.cli(&["run", "-", "--launcher", SHELL, "--sandbox", "required"]);
    done.expect(2, &["launcher", "--sandbox isolated"]);
}

#[test]
fn a_script_gets_only_the_variables_that_are_granted_from_either_side() {
    let project = Project::new();
    project.write(
        "tools.toml",
        "launcher = 'env FAR=there BOTH=there OTHER=dummy'
         secrets = { BOTH = 'from-secrets' }
         script_grants = { env = ['NEAR', 'FAR', 'BOTH'] }",
    );
    let mut command = project.command(&["run", "-", "--config", "tools.toml"]);
    command.env("NEAR", "here").env("HOSTS_OWN", "dummy");
    let script = "import os\nprint(*map(os.getenv, 'NEAR FAR BOTH OTHER HOSTS_OWN'.split()))";
    let done = finish(&mut command, script);
    assert_eq!(
        done.expect(0, &[]).stdout,
        "here there from-secrets None None\n"
    );
}

#[test]
fn a_granted_path_must_be_on_the_far_side() {
    let project = Project::new();
    let config = |path: &str| format!("launcher = 'env'\nscript_grants = {{ read = '{path}' }}");
    project.write("tools.toml", config("/usr"));
    let script = "import os\nprint(os.environ['PROTOAGENT_READ'])";
    assert_eq!(project.printed(script, &["--config", "tools.toml"]), "/usr");

    project.write("tools.toml", config("/no/such/mount"));
    project
        .cli(&["check", "--config", "tools.toml"])
        .expect(0, &[]);
    let done = project.cli(&["run", "-", "--config", "tools.toml"]);
    done.expect(2, &["`/no/such/mount` is granted", "far side"]);
}

#[test]
fn a_type_check_by_an_older_python_is_warned_of() {
    let project = Project::new();
    for (far, warnings) in [("python-newest", 1), ("python-oldest", 0)] {
        let python = format!("--python={}", installed(far).join("bin/python").display());
        let outcome = project.run("pass", &["--launcher=env", "--typecheck", &python]);
        let said = outcome["warnings"].to_string();
        assert_eq!(said.matches("runs unchecked").count(), warnings, "{said}");
    }
}

#[test]
fn user_tools_and_the_type_check_stay_here_with_this_machines_python() {
    let project = Project::new();
    let schema = json!({"type": "object", "properties": {}});
    let definition = json!({"name": "peek", "description": "Lists.", "parameters": schema});
    project.write("tools/peek/tool.json", definition.to_string());
    project.write(
        "tools/peek/main.py",
        "import os\ndef run(input):\n    try: return os.listdir('/')\n    except OSError: return 'confined'",
    );
    project.write(
        "tools.toml",
        r#"launcher = "sh -c 'shift; exec python \"$@\"' sh"
           python = "/only/there/python"
           tools_dir = "tools"
           allow = "python_tools:peek"
           typecheck = true"#,
    );
    let flags = ["--config", "tools.toml"];
    assert_eq!(project.printed("print(peek())", &flags), "confined");
    let refused = project.run("peek(1)", &flags);
    assert!(refused["stderr"].as_str().unwrap().contains("was not run"));
}
