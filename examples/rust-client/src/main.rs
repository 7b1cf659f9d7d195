//! Assigns every open issue that has no assignee. In this folder:
//!
//! ```sh
//! cargo build
//! protoagent-tools exec --mcp-config mcp.json --allow mcp:tracker -- ../../target/debug/example-rust-client
//! ```

mod tools {
    protoagent_runtime::include_tools!();
}

use tools::{Client, State, TrackerAssignArgs, TrackerListIssuesArgs};

fn main() -> Result<(), protoagent_runtime::Error> {
    let client = Client::from_env()?;
    let open = client.tracker_list_issues(&TrackerListIssuesArgs::new().with_state(State::Open))?;
    for issue in open
        .result
        .iter()
        .filter(|issue| issue.assignee.get().is_none())
    {
        let issue = client.tracker_assign(&TrackerAssignArgs::new(issue.number, "kim"))?;
        println!(
            "#{} {}: {}",
            issue.number,
            issue.title,
            issue.assignee.into_option().unwrap_or_default()
        );
    }
    Ok(())
}
