//! A host with tools that work, hang and crash.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use protoagent_tools::{Call, Host, Settings, Tool, ToolError};
use serde_json::{Value, json};
use tokio::sync::Notify;

/// Long enough that a run which should finish does, even on a busy machine.
const CALL_TIMEOUT: Duration = Duration::from_secs(4);
pub const RUN_TIMEOUT: Duration = Duration::from_secs(8);
pub const PLANNED_PANIC: &str = "a planned panic";
pub const AUDIT_FILE: &str = "audit.jsonl";

const USER_TOOL: &str = r#"import os

def run(input):
    if input["text"] == "die":
        os.abort()
    return input["text"]
"#;

/// What one run's calls tell the soak, apart from the audit.
#[derive(Default)]
pub struct Witness {
    /// The calls that the policy hook saw.
    pub admitted: Mutex<Vec<String>>,
    pub hang_began: Notify,
}

/// How many `hang` handlers have started and not been dropped.
pub static HANGING: AtomicUsize = AtomicUsize::new(0);

struct Hanging;

impl Drop for Hanging {
    fn drop(&mut self) {
        HANGING.fetch_sub(1, Ordering::SeqCst);
    }
}

pub fn host(folder: &Path, python: &Path) -> Result<Host, Box<dyn Error>> {
    let text =
        json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let nothing = json!({"type": "object", "properties": {}});
    let listed = [("echo", &text), ("crash", &nothing), ("ignore", &nothing)]
        .map(|(name, schema)| json!({"name": name, "description": name, "inputSchema": schema}));
    let server = json!({"command": python, "args": ["-I", folder.join("stand_in.py"), folder.join("listed.json")]});
    fs::create_dir_all(folder.join("tools/user"))?;
    for (name, content) in [
        (
            "stand_in.py",
            include_str!("../../../../suite/stand_in.py").to_owned(),
        ),
        ("listed.json", json!(listed).to_string()),
        // A crash fails every call to its server, so the calls that must succeed have another.
        (
            "mcp.json",
            json!({"mcpServers": {"steady": server, "fragile": server}}).to_string(),
        ),
        (
            "tools/user/tool.json",
            json!({"description": "Echoes or dies.", "parameters": text}).to_string(),
        ),
        ("tools/user/main.py", USER_TOOL.to_owned()),
        (AUDIT_FILE, String::new()),
    ] {
        fs::write(folder.join(name), content)?;
    }

    let mut settings = Settings::default();
    settings.mcp_config.push(folder.join("mcp.json"));
    settings.tools_dir.push(folder.join("tools"));
    settings.allow = [
        "echo",
        "hang",
        "panic",
        "python_tools:user",
        "mcp:steady",
        "mcp:fragile",
    ]
    .map(String::from)
    .into();
    settings.audit = Some(folder.join(AUDIT_FILE));
    settings.python = Some(python.to_owned());
    settings.timeout = Some(RUN_TIMEOUT);
    settings.call_timeout = Some(CALL_TIMEOUT);
    settings.prestart = Some(4);

    let host = Host::new(settings)?;
    host.register(Tool::new("echo", "Echoes.", text, async |call: Call| {
        Ok(call.arguments["text"].clone())
    }))?;
    host.register(Tool::new("hang", "Never answers.", nothing.clone(), hang))?;
    host.register(Tool::new("panic", "Panics.", nothing, panic))?;
    host.set_policy(|call| {
        witness(&call)
            .admitted
            .lock()
            .unwrap()
            .push(call.tool.clone());
        std::future::ready(Ok(()))
    });
    Ok(host)
}

async fn hang(call: Call) -> Result<Value, ToolError> {
    HANGING.fetch_add(1, Ordering::SeqCst);
    let _hanging = Hanging;
    witness(&call).hang_began.notify_one();
    std::future::pending().await
}

async fn panic(_: Call) -> Result<Value, ToolError> {
    std::panic::panic_any(PLANNED_PANIC)
}

fn witness(call: &Call) -> &Witness {
    call.context::<Arc<Witness>>()
        .expect("every run has a witness")
}
