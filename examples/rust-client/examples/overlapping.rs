//! Assigns two issues at once, from async code. In this package's folder:
//!
//! ```sh
//! cargo build --example overlapping
//! protoagent-tools exec --mcp-config mcp.json --allow mcp:tracker -- ../../target/debug/examples/overlapping
//! ```

mod tools {
    protoagent_runtime::include_tools!();
}

use protoagent_runtime::AsyncClient;
use tools::{Client, TrackerAssignArgs};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), protoagent_runtime::Error> {
    let client = Client::new(AsyncClient::from_env()?);
    let (first, second) = tokio::try_join!(
        client.tracker_assign(&TrackerAssignArgs::new(1, "kim")),
        client.tracker_assign(&TrackerAssignArgs::new(4, "ada")),
    )?;
    println!("{}\n{}", first.title, second.title);
    Ok(())
}
