//! Runs one of our own short programs to its end. None of them runs a script's or a tool's code.

use std::process::Stdio;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::process::describe_exit;

const HELPER_TIMEOUT: Duration = Duration::from_secs(60);

/// Gives the command its input and returns its output, or why it failed.
pub(super) async fn communicate(mut command: Command, input: &[u8]) -> Result<Vec<u8>, String> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    // Under a host that has no console, it would open a window.
    #[cfg(windows)]
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
    let mut child = command
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| error.to_string())?;
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // If it stops reading, its status will say why.
            _ = stdin.write_all(input).await;
        }
    };
    let finish = async { tokio::join!(feed, child.wait_with_output()).1 };
    let Ok(output) = tokio::time::timeout(HELPER_TIMEOUT, finish).await else {
        return Err("it didn't answer".to_owned());
    };
    let output = output.map_err(|error| error.to_string())?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let last_line = stderr.trim().lines().last().unwrap_or("no message");
        return Err(format!("it {}: {last_line}", describe_exit(output.status)));
    }
    Ok(output.stdout)
}

/// The JSON that ends a program's output. A `sitecustomize` may have printed before it.
pub(crate) fn last_line<T: DeserializeOwned>(output: &[u8]) -> Result<T, String> {
    let mut lines = output.trim_ascii_end().rsplit(|byte| *byte == b'\n');
    serde_json::from_slice(lines.next().unwrap_or_default())
        .map_err(|_| "it didn't answer as Python would".to_owned())
}
