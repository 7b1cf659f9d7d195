//! Installed modules that have no bytecode are compiled once, and not by every run.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Done, Project, every_python, finish, python};
use crate::tools::ATTEMPT;

/// Imports `plain`, and sets `seen` to its value and whether that took compiling.
const IMPORT: &str = "
import sys
compiled = []
sys.addaudithook(lambda event, arguments: event == 'compile' and compiled.append(str(arguments[1])))
import plain
assert plain.value.__code__.co_filename == plain.__file__
seen = f'{plain.value()} ' + ('compiled' if plain.__file__ in compiled else 'cached')
";

/// Sets `folder` to the one that the guest was given.
const FOLDER: &str = "import os, sys\nfolder = sys._xoptions['protoagent_bytecode']\n";

/// A project with its own cache, and an environment that has one module without bytecode.
struct Environment {
    project: Project,
    packages: String,
}

impl Environment {
    fn new() -> Self {
        Self::of(python())
    }

    fn of(base: PathBuf) -> Self {
        let project = Project::new();
        let arguments = ["-m", "venv", "--without-pip", "env"];
        let mut create = project.other_command(base.to_str().unwrap(), &arguments);
        finish(&mut create, "").expect(0, &[]);
        let version = project.path("env/lib").read_dir().unwrap().next();
        let version = version.unwrap().unwrap().file_name();
        let packages = format!("env/lib/{}/site-packages", version.display());
        project.write("config.toml", "");
        let environment = Self { project, packages };
        environment.install("plain.py", "def value(): return 1");
        environment
    }

    fn install(&self, name: &str, source: &str) -> PathBuf {
        let path = format!("{}/{name}", self.packages);
        self.project.write(&path, source)
    }

    fn cli(&self, arguments: &[&str], stdin: &str) -> Done {
        let mut command = self.project.command(arguments);
        command
            .args(["--python", "env/bin/python", "--config", "config.toml"])
            .args(["--sandbox", "required"])
            .env("XDG_CACHE_HOME", self.project.path("cache"));
        finish(&mut command, stdin)
    }

    #[track_caller]
    fn printed(&self, script: &str) -> String {
        let done = self.cli(&["run", "-"], script);
        done.expect(0, &[]).stdout.trim().to_owned()
    }

    #[track_caller]
    fn import(&self) -> String {
        self.printed(&format!("{IMPORT}print(seen)"))
    }

    #[track_caller]
    fn call_tool(&self, source: &str) -> Done {
        let definition = r#"{"description": "A tool.", "parameters": {"type": "object"}}"#;
        self.project.write("tools/mine/tool.json", definition);
        self.project.write("tools/mine/main.py", source);
        self.cli(&["call", "mine", "--tools-dir", "tools"], "")
    }

    /// The cache's entries whose bytecode has this text.
    fn entries_with(&self, text: &str) -> Vec<PathBuf> {
        let children = |folder: PathBuf| {
            let entries = folder.read_dir().into_iter().flatten();
            entries.map(|entry| entry.unwrap().path())
        };
        let folders = children(self.project.path("cache/protoagent-tools/bytecode"));
        let has_text = |entry: &PathBuf| {
            String::from_utf8_lossy(&std::fs::read(entry).unwrap()).contains(text)
        };
        folders.flat_map(children).filter(has_text).collect()
    }
}

#[test]
fn only_the_first_run_compiles_and_a_changed_source_is_never_stale() {
    for base in every_python() {
        let environment = Environment::of(base);
        assert_eq!(environment.import(), "1 compiled");
        assert_eq!(environment.import(), "1 cached");

        // With the same size and time, Python's own check would miss the change.
        let path = environment
            .project
            .path(&environment.packages)
            .join("plain.py");
        let modified = path.metadata().unwrap().modified().unwrap();
        environment.install("plain.py", "def value(): return 2");
        let file = std::fs::File::open(path).unwrap();
        file.set_modified(modified).unwrap();
        assert_eq!(environment.import(), "2 compiled");
        assert_eq!(environment.import(), "2 cached");
    }
}

#[test]
fn a_user_tool_fills_the_cache_and_reads_it() {
    let environment = Environment::new();
    let source = format!("{IMPORT}def run(input): return [seen]");
    for expected in ["1 compiled", "1 cached"] {
        let done = environment.call_tool(&source);
        let result: Value = done.expect(0, &[]).stdout.parse().unwrap();
        assert_eq!(result[0], expected);
    }
    assert_eq!(environment.import(), "1 cached");
}

#[test]
fn a_syntax_error_in_a_module_shows_no_frame_of_the_cache() {
    let environment = Environment::new();
    environment.install("broken.py", "def (");
    let done = environment.call_tool("import broken\ndef run(input): ...");
    let stderr = &done.expect(1, &["SyntaxError"]).stderr;
    assert_eq!(stderr.matches("  File ").count(), 2, "{stderr}");
}

#[test]
fn a_damaged_entry_is_replaced() {
    let environment = Environment::new();
    environment.import();
    let [entry] = &environment.entries_with("plain.py")[..] else {
        panic!("there isn't one entry");
    };
    let whole = std::fs::read(entry).unwrap();
    let mut with_hole = whole.clone();
    with_hole[30..60].fill(0);
    for damaged in [&whole[..20], &with_hole, &[0; 4], &[]] {
        std::fs::write(entry, damaged).unwrap();
        assert_eq!(environment.import(), "1 compiled");
        assert_eq!(environment.import(), "1 cached");
    }
    let folder = entry.parent().unwrap();
    for (path, damage) in [
        (entry.as_path(), "mkdir -p $0/inner"),
        (entry, "mkfifo $0"),
        (entry, "ln -s /dev/zero $0"),
        (entry, "truncate -s 1T $0"),
        (folder, "touch $0"),
        (folder.parent().unwrap(), "touch $0"),
    ] {
        let script = format!("rm -r $0 && {damage}");
        finish(Command::new("sh").args(["-c", &script]).arg(path), "").expect(0, &[]);
        assert_eq!(environment.import(), "1 compiled", "{damage}");
        assert_eq!(environment.import(), "1 cached", "{damage}");
    }
}

#[test]
fn a_script_reads_its_folder_and_nothing_else_of_the_cache_and_writes_none() {
    let environment = Environment::new();
    environment.import();
    let script = format!(
        "{FOLDER}{ATTEMPT}
entry = os.path.join(folder, os.listdir(folder)[0])
attempt(lambda: open(entry).close())
attempt(lambda: open(entry, 'a'))
attempt(lambda: os.remove(entry))
attempt(lambda: os.utime(entry))
attempt(lambda: open(folder + '/new', 'w'))
attempt(lambda: os.listdir(folder + '/..'))
attempt(lambda: os.listdir(folder + '/../..'))"
    );
    let refusals = "\nPermissionError".repeat(6);
    assert_eq!(environment.printed(&script), format!("done{refusals}"));
}

#[test]
fn a_false_report_caches_only_installed_source_and_runs_none() {
    let environment = Environment::new();
    let project = &environment.project;
    let marker = project.path("ran");
    let installed = environment.install("acts.py", &format!("open({marker:?}, 'w')"));
    let private = project.write("private.py", "X = 'not for scripts'");
    let script = format!(
        "import sys
_ = open('own.py', 'w').write('X = \"not for scripts\"')
import own
sys.modules['protoagent_guest.bytecode'].uncached += [{private:?}, {installed:?}, '', '/']"
    );
    environment.printed(&script);
    assert_eq!(environment.entries_with("acts.py").len(), 1);
    assert!(environment.entries_with("not for scripts").is_empty());
    assert!(!marker.exists());
}

#[test]
fn source_that_any_grant_makes_writable_is_not_cached() {
    let environment = Environment::new();
    let config = format!("[script_grants]\nwrite = [{:?}]", environment.packages);
    environment.project.write("config.toml", config);
    assert_eq!(environment.import(), "1 compiled");
    assert_eq!(environment.import(), "1 compiled");
}

#[test]
fn a_cache_that_is_unusable_or_that_a_grant_opens_is_done_without() {
    let environment = Environment::new();
    environment.project.write("cache", "not a folder");
    assert_eq!(environment.import(), "1 compiled");
    assert_eq!(environment.import(), "1 compiled");

    std::fs::remove_file(environment.project.path("cache")).unwrap();
    environment.import();
    assert_eq!(environment.import(), "1 cached");
    let config = "[script_grants]\nwrite = ['cache/protoagent-tools/bytecode']";
    environment.project.write("config.toml", config);
    assert_eq!(environment.import(), "1 compiled");
}

#[test]
fn several_hosts_fill_one_cache_at_once() {
    let environment = Environment::new();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(environment.import().starts_with("1 ")));
        }
    });
    assert_eq!(environment.entries_with("plain.py").len(), 1);
    assert_eq!(environment.import(), "1 cached");
}
