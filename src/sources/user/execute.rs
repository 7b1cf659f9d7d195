//! One call of a user tool, in a fresh, confined process.

use std::io::Write;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;

use protoagent_templates::host::RUN_TOOL;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{Frozen, UserTool};
use crate::host::Shared;
use crate::process::{Capture, ProcessGroup, TempFolder, describe_exit};
use crate::sandbox::SandboxPolicy;
use crate::{Confinement, Error, Grants, Sandbox};

const RESULT_LIMIT: usize = 8 << 20;
const ENVELOPE: usize = r#"{"result":}"#.len() + 1;

/// What the tool printed, which goes to the host's stderr however the call ends.
struct Log(Capture);

impl Drop for Log {
    fn drop(&mut self) {
        _ = std::io::stderr().write_all(self.0.text().text.as_bytes());
    }
}

impl UserTool {
    /// The result, or what went wrong in words that follow the tool's name.
    pub(crate) async fn call(&self, arguments: &Value, host: &Shared) -> Result<Value, String> {
        let _turn = host.user_tool_turns.acquire().await;
        let (_folder, mut group) = self
            .start(host)
            .await
            .map_err(|error| format!("couldn't start: {error}"))?;
        let leader = &mut group.leader;
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) = (
            leader.stdin.take(),
            leader.stdout.take(),
            leader.stderr.take(),
        ) else {
            return Err("couldn't start: its pipes are missing".to_owned());
        };
        let (mut reply, mut log) = (Vec::new(), Log(Capture::new(64 << 10)));
        let converse = async {
            let feed = async move { _ = stdin.write_all(arguments.to_string().as_bytes()).await };
            // Past the limit the pipe closes, which ends the tool's write.
            let collect = async {
                _ = stdout
                    .take((RESULT_LIMIT + ENVELOPE) as u64 + 1)
                    .read_to_end(&mut reply)
                    .await
            };
            tokio::join!(feed, collect, log.0.drain(&mut stderr));
        };
        let status = group
            .wait_while(converse)
            .await
            .map_err(|error| error.to_string())?;
        self.interpret(&reply, status, host.settings.sandbox())
    }

    async fn start(&self, host: &Shared) -> Result<(TempFolder, ProcessGroup), Error> {
        let (name, mode) = (&self.definition.name, host.settings.sandbox());
        host.warn_once(Confinement::under(mode)?.warning(mode));
        let python = host.pythons.get(host.pythons.named_for_tool(name)).await?;
        let frozen = Arc::clone(&self.folder);
        let folder = tokio::task::spawn_blocking(move || frozen.unpack())
            .await
            .map_err(|error| Error::new(error.to_string()))??;
        let (source, scratch) = (folder.path().join("tool"), folder.subfolder("scratch")?);

        let none = Grants::default();
        let grants = host.settings.grants.get(name).unwrap_or(&none);
        let mut cage = SandboxPolicy::new(&scratch, grants)?;
        python.admit_to(&mut cage);
        cage.read.push(source.clone());
        let mut command = python.command(&scratch, grants);
        command
            .args(["-c", RUN_TOOL])
            .arg(&source)
            .arg(&self.folder.path)
            .arg(&self.function)
            .current_dir(&source);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let group = ProcessGroup::spawn(command, (mode != Sandbox::Off).then_some(cage), None);
        Ok((
            folder,
            group.map_err(|cause| Error::io("can't start", &python.executable, &cause))?,
        ))
    }

    fn interpret(&self, reply: &[u8], status: ExitStatus, mode: Sandbox) -> Result<Value, String> {
        if reply.len() > RESULT_LIMIT + ENVELOPE {
            return Err("returned a result over the 8 MiB limit".to_owned());
        }
        if reply.is_empty() {
            return Err(format!("{} and gave no result", describe_exit(status)));
        }
        let mut reply: Value = serde_json::from_slice(reply)
            .map_err(|_| format!("{}, and its result was cut off", describe_exit(status)))?;
        if let Some(result) = reply.get_mut("result") {
            return Ok(result.take());
        }
        let grant = match reply["needs"].as_str() {
            Some("variable") => Some("a variable that is set for the host, with `env = [...]`"),
            Some("file") => Some("a file or folder, with `read = [...]` or `write = [...]`"),
            Some("network") if mode != Sandbox::Off => Some("the network, with `network = true`"),
            _ => None,
        };
        let name = &self.definition.name;
        let advice = grant.map(|grant| format!("\nIt may be missing a grant. The operator can give it {grant} under [grants.{name}] in the config file."));
        Err(reply["error"]
            .as_str()
            .unwrap_or("gave no result")
            .to_owned()
            + &advice.unwrap_or_default())
    }
}

impl Frozen {
    /// A copy for one call, so that no call can change what the next one runs.
    fn unpack(&self) -> Result<TempFolder, Error> {
        let folder = TempFolder::new()?;
        for (name, file) in &self.files {
            let _path = folder.write(std::path::Path::new("tool").join(name), &file.bytes)?;
            #[cfg(unix)]
            if file.executable {
                let executable = std::os::unix::fs::PermissionsExt::from_mode(0o700);
                std::fs::set_permissions(&_path, executable)
                    .map_err(|cause| Error::io("can't write", &_path, &cause))?;
            }
        }
        Ok(folder)
    }
}
