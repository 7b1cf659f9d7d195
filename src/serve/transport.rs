//! Carries a session on standard input and output.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use rmcp::transport::Transport;
use rmcp::transport::io::{StdioWriter, stdio_pipes};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::input::Input;
use crate::blocking::{QUICK_BYTES, off_thread_if};

pub(super) struct StdioTransport {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    stdout: Arc<Mutex<StdioWriter>>,
    /// Whether we have sent the client a request.
    has_asked: Arc<AtomicBool>,
    /// A task, since rmcp drops `receive` at any point.
    _reading: AbortOnDropHandle<()>,
}

impl StdioTransport {
    /// It cancels `input_ended`, since rmcp would let requests run on for five seconds, and tell no one.
    pub(super) fn open(input_ended: CancellationToken) -> Self {
        let (stdin, stdout) = stdio_pipes();
        let stdout = Arc::new(Mutex::new(stdout));
        let (sender, messages) = mpsc::channel(1);
        let has_asked = Arc::<AtomicBool>::default();
        let reading = read(Input::new(stdin), sender, stdout.clone(), has_asked.clone());
        let reading = tokio::spawn(async move {
            reading.await;
            input_ended.cancel();
        });
        Self {
            messages,
            stdout,
            has_asked,
            _reading: AbortOnDropHandle::new(reading),
        }
    }
}

impl Transport<RoleServer> for StdioTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdout = Arc::clone(&self.stdout);
        if let ServerJsonRpcMessage::Request(_) = message {
            self.has_asked.store(true, Ordering::SeqCst);
        }
        async move {
            let is_large = may_be_large(&message);
            let mut line = off_thread_if(is_large, move || serde_json::to_vec(&message)).await?;
            line.push(b'\n');
            write(&stdout, &line).await
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Passes messages on, and answers the lines that hold none.
async fn read(
    mut input: Input,
    messages: mpsc::Sender<ClientJsonRpcMessage>,
    stdout: Arc<Mutex<StdioWriter>>,
    has_asked: Arc<AtomicBool>,
) {
    while let Some(line) = input.next().await {
        match line {
            // It answers nothing, and before the greeting rmcp would end the session.
            Ok(ClientJsonRpcMessage::Response(_) | ClientJsonRpcMessage::Error(_))
                if !has_asked.load(Ordering::SeqCst) => {}
            Ok(message) => _ = messages.send(message).await,
            Err(refusal) => {
                let answers = refusal.lines();
                if !answers.is_empty() {
                    _ = write(&stdout, answers.as_bytes()).await;
                }
            }
        }
    }
}

async fn write(stdout: &Mutex<StdioWriter>, lines: &[u8]) -> io::Result<()> {
    let mut stdout = stdout.lock().await;
    stdout.write_all(lines).await?;
    stdout.flush().await
}

fn may_be_large(message: &ServerJsonRpcMessage) -> bool {
    let ServerJsonRpcMessage::Response(response) = message else {
        return false;
    };
    let ServerResult::CallToolResult(result) = &response.result else {
        return false;
    };
    match &result.content[..] {
        [only] => only
            .as_text()
            .is_none_or(|text| text.text.len() > QUICK_BYTES),
        _ => true,
    }
}
