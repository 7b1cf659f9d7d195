//! Scratch crates that build offline, from the workspace's lock file, into one target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_protoagent-tools");

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn fixture(name: &str) -> PathBuf {
    repository("generator/tests/rust/fixtures").join(name)
}

fn scratch(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("bindings")
        .join(path)
}

pub fn built(program: &str) -> PathBuf {
    scratch("target/debug").join(program)
}

pub fn cargo(folder: &Path, arguments: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(arguments)
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", scratch("target"));
    cargo.envs([
        ("CARGO_NET_OFFLINE", "true"),
        ("CARGO_TERM_COLOR", "never"),
        ("CARGO_INCREMENTAL", "0"),
    ]);
    cargo
}

pub struct Done {
    pub ok: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn attempt(command: &mut Command) -> Done {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done {
        ok: output.status.success(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Done {
    let done = attempt(command);
    assert!(done.ok, "{command:?}\n{}\n{}", done.stdout, done.stderr);
    done
}

/// The bindings that the command generates.
pub fn bindings(schemas: &Path) -> String {
    let done = succeed(
        Command::new(BINARY)
            .args(["preview", "--lang", "rust", "--schemas"])
            .arg(schemas),
    );
    assert_eq!(done.stderr, "");
    done.stdout
}

pub struct Crate(pub PathBuf);

impl Crate {
    /// A crate with the dependencies that bindings need, and no source yet.
    pub fn new(name: &str, edition: &str) -> Self {
        let this = Self(scratch(name));
        _ = fs::remove_dir_all(&this.0);
        let runtime = repository("runtime");
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = {edition:?}\n[workspace]\n[profile.dev]\ndebug = false\n\
             [dependencies]\nprotoagent-runtime.path = {runtime:?}\nserde_json = \"1\"\n\
             serde = {{ version = \"1\", features = [\"derive\"] }}\n"
        );
        this.write("Cargo.toml", &manifest);
        fs::copy(repository("Cargo.lock"), this.0.join("Cargo.lock")).unwrap();
        this
    }

    /// Turns on the runtime's `async` feature.
    pub fn with_async(self) -> Self {
        let manifest = fs::read_to_string(self.0.join("Cargo.toml")).unwrap();
        let feature = "protoagent-runtime.features = [\"async\"]\n";
        self.write("Cargo.toml", &(manifest + feature));
        self
    }

    pub fn write(&self, name: &str, content: &str) -> PathBuf {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        cargo(&self.0, arguments)
    }
}
