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
    assign_open_issues(&client)
}

fn assign_open_issues(client: &Client) -> Result<(), protoagent_runtime::Error> {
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

#[cfg(test)]
mod tests {
    use protoagent_runtime::Fake;

    use super::*;
    use crate::tools::TrackerListIssuesResult;

    #[test]
    fn nothing_is_assigned_when_nothing_is_open() {
        let fake = Fake::new().on(|arguments: TrackerListIssuesArgs| {
            assert_eq!(arguments.state.get(), Some(&State::Open));
            Ok(TrackerListIssuesResult::new(Vec::new()))
        });
        assert_eq!(assign_open_issues(&Client::new(fake.client())), Ok(()));
    }
}
