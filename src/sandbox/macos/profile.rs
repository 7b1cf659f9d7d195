//! A policy as a Seatbelt profile.
//!
//! A path never enters the profile's text. It travels as a parameter, so no name can add a rule.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::sandbox::policy::SandboxPolicy;

const BASE: &str = include_str!("base.sb.txt");
const NETWORK: &str = include_str!("network.sb.txt");

pub(super) struct Profile {
    pub(super) text: String,
    /// The names that the text uses, each with its path.
    pub(super) parameters: Vec<(String, PathBuf)>,
}

impl Profile {
    pub(super) fn of(policy: &SandboxPolicy) -> Self {
        let mut profile = Self {
            text: BASE.to_owned(),
            parameters: Vec::new(),
        };
        if policy.network {
            profile.text += "\n";
            profile.text += NETWORK;
        }
        profile.text += "\n; The policy's paths.\n";

        let readable = real_paths(&policy.read).map(with_its_framework);
        for path in profile.declare("READ", readable) {
            profile.add_rule(
                "allow file-read* file-map-executable process-exec*",
                &beneath(&path),
            );
        }
        for path in profile.declare("LIST", real_paths(&policy.list)) {
            let folders = format!("(require-all {} (vnode-type DIRECTORY))", beneath(&path));
            profile.add_rule("allow file-read-data", &folders);
        }
        let writable = profile.declare("WRITE", real_paths(&policy.write));
        for path in &writable {
            profile.add_rule(
                "allow file-read* file-map-executable process-exec*",
                &beneath(path),
            );
            profile.add_rule("allow file-write* file-link file-clone", &beneath(path));
        }
        // The last rule that matches decides. A process that could put a link in the place of a
        // writable path would lead the host, and the next profile, wherever it liked.
        for path in &writable {
            profile.add_rule("deny file-write-unlink", &format!("(literal {path})"));
        }
        profile.text += "(deny file-write-setugid)\n";
        profile
    }

    /// Makes each path a parameter, and gives the expressions that stand for them.
    fn declare(&mut self, prefix: &str, paths: impl Iterator<Item = PathBuf>) -> Vec<String> {
        let mut expressions = Vec::new();
        for (number, path) in BTreeSet::from_iter(paths).into_iter().enumerate() {
            let name = format!("{prefix}_{number}");
            expressions.push(format!("(param \"{name}\")"));
            self.parameters.push((name, path));
        }
        expressions
    }

    fn add_rule(&mut self, action: &str, filter: &str) {
        self.text += &format!("({action} {filter})\n");
    }
}

/// Matches the path itself too, so it serves for a file.
fn beneath(path: &str) -> String {
    format!("(subpath {path})")
}

/// Seatbelt judges a file by its real path, and /tmp, /var and /etc are links. As on Linux, a path
/// that doesn't exist gives nothing.
fn real_paths(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.canonicalize().ok())
}

/// Widens a path in `Python.framework/Versions/3.N` to that folder.
///
/// The Pythons of python.org, Homebrew and Xcode are frameworks. Their `bin/python3` only starts
/// `Resources/Python.app`, which loads a library from the top of that folder.
fn with_its_framework(path: PathBuf) -> PathBuf {
    let is_version = |folder: &&Path| {
        let versions = folder.parent().unwrap_or(folder);
        versions.ends_with("Python.framework/Versions")
            || versions.ends_with("Python3.framework/Versions")
            || versions.ends_with("PythonT.framework/Versions")
    };
    let version = path.ancestors().find(is_version).map(Path::to_owned);
    version.unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::{Grants, Settings};

    /// A name that would end a string and add a rule, if it were spliced in.
    const HOSTILE: &str = "a\")) (allow default) ;\\\n";

    /// The profile of a policy whose paths are all in `root`, and are reached through a link.
    fn profile_in(root: &Path, network: bool) -> Profile {
        let version = "Python.framework/Versions/3.13";
        let [bin, lib] = ["bin", "lib"].map(|name| format!("{version}/{name}"));
        for folder in [HOSTILE, "out", "project", "scratch", &bin, &lib] {
            std::fs::create_dir_all(root.join("private").join(folder)).unwrap();
        }
        symlink("private", root.join("link")).unwrap();
        let path = |name: &str| root.join("link").join(name);
        let mut grants = Grants::default();
        grants.read.push(path(HOSTILE));
        grants.write.push(path("out"));
        grants.network = network;
        let limits = Settings::default().run_limits();
        let mut policy = SandboxPolicy::new(&path("scratch"), &grants, limits).unwrap();
        policy.read.extend([path(&bin), path(&lib), path("gone")]);
        policy.list.push(path("project"));
        Profile::of(&policy)
    }

    #[test]
    fn paths_are_real_and_travel_only_as_parameters() {
        let root = tempfile::tempdir().unwrap();
        let profile = profile_in(root.path(), false);
        let real = root.path().canonicalize().unwrap().join("private");
        let expected = [
            ("READ_0", "Python.framework/Versions/3.13"),
            ("READ_1", HOSTILE),
            ("LIST_0", "project"),
            ("WRITE_0", "out"),
            ("WRITE_1", "scratch"),
        ];
        let expected = expected.map(|(name, path)| (name.to_owned(), real.join(path)));
        assert_eq!(profile.parameters, expected);
        assert!(!profile.text.contains("allow default"));
    }

    #[test]
    fn the_network_and_every_service_are_closed_unless_granted() {
        let root = tempfile::tempdir().unwrap();
        let text = profile_in(root.path(), false).text;
        assert!(!text.contains("network") && !text.contains("mach-lookup"));
    }

    #[test]
    fn the_whole_text() {
        let root = tempfile::tempdir().unwrap();
        let text = profile_in(root.path(), true).text;
        for rule in text.replace("\n  ", " ").lines() {
            if !rule.starts_with(';') {
                assert_eq!(
                    rule.matches('(').count(),
                    rule.matches(')').count(),
                    "{rule}"
                );
            }
        }
        insta::with_settings!({
            snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots/sandbox"),
            prepend_module_to_snapshot => false,
            omit_expression => true,
        }, {
            insta::assert_snapshot!("seatbelt", text);
        });
    }
}
