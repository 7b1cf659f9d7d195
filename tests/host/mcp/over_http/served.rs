//! The real command, listening on a free port of loopback.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command};

use crate::support::{Project, eventually};

pub const VARIABLE: &str = "PROTOAGENT_SERVE_TOKEN";
pub const TOKEN: &str = "dummy-serve-token-0123456789abcdef";
pub const SERVE: [&str; 3] = ["serve", "--http", "127.0.0.1:0"];

/// Dropping it kills it.
pub struct Served {
    process: Child,
    pub address: String,
    log: PathBuf,
}

impl Served {
    pub fn start(project: &Project, flags: &[&str]) -> Self {
        Self::by(project, project.command(&SERVE).args(flags))
    }

    pub fn by(project: &Project, command: &mut Command) -> Self {
        let log = project.path("serve.log");
        command.env(VARIABLE, TOKEN);
        let process = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut served = Self {
            process,
            address: String::new(),
            log,
        };
        eventually("it listens", || {
            let exit = served.process.try_wait().unwrap();
            assert_eq!(exit, None, "{}", served.log());
            served.log().contains("/mcp\n")
        });
        let log = served.log();
        let (_, url) = log.split_once("listening on http://").unwrap();
        served.address = url.split_once('/').unwrap().0.to_owned();
        served
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, name: &str) {
        let id = self.process.id().to_string();
        assert!(
            Command::new("kill")
                .args([name, &id])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    pub fn await_success(&mut self) {
        eventually("it exits", || self.process.try_wait().unwrap().is_some());
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
