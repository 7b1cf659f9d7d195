//! One interpreter for many runs.

mod authority;
mod lifetime;
mod state;
mod stopping;

use protoagent_tools::{RunOptions, Session};

/// What a script that must succeed printed, trimmed. It must write no errors.
pub async fn printed(session: &Session, script: &str) -> String {
    printed_with(session, script, &RunOptions::default()).await
}

async fn printed_with(session: &Session, script: &str, options: &RunOptions) -> String {
    let outcome = session.run_with(script, options).await.unwrap();
    assert!(outcome.ok && outcome.stderr.is_empty(), "{outcome:?}");
    outcome.stdout.trim().to_owned()
}

/// The id of the session's interpreter, and its scratch folder.
async fn process_and_folder(session: &Session) -> (String, std::path::PathBuf) {
    let said = printed(session, "import os\nprint(os.getpid(), os.getcwd())").await;
    let (process, folder) = said.split_once(' ').unwrap();
    (process.to_owned(), folder.into())
}
