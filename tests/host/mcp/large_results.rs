//! Results that would take much of the host's memory.

use super::{Listening, assert_has, printed_with, project_with, quirky};
use crate::support::Project;

/// Under a megabyte, and some 45 MiB once parsed.
const DENSE: &str = "dense = '[' + '[[0]],' * 150_000 + '0]'\n";

fn printed_with_little_memory(project: &Project, script: &str) -> String {
    let flags = ["--max-call-memory", "16"];
    printed_with(project, &format!("{DENSE}{script}"), &flags)
}

#[test]
fn an_answer_that_is_too_large_once_parsed_fails_its_own_call_on_every_transport() {
    let script = r#"
print(failure(q_raw, line='{"jsonrpc": "2.0", "id": ID, "result": {"structuredContent": %s}}' % dense))
print(q_raw(line='{"jsonrpc": "2.0", "id": ID, "result": {"content": "fine"}}'))"#;
    let project = project_with(quirky(&[]));
    for quirks in [None, Some(&[][..]), Some(&["events"][..])] {
        let _server = quirks.map(|quirks| Listening::quirky(&project, quirks));
        let printed = printed_with_little_memory(&project, script);
        let phrases = ["its result was dropped", "`max_call_memory`", "\nfine"];
        assert_has(&printed, &phrases);
    }
}

#[test]
fn text_counts_as_parsed_only_where_it_has_to_be() {
    let script = "
result = {'content': [{'type': 'text', 'text': dense}]}
print(q_repeat(result=result) == dense, failure(q_typed, result=result))";
    let printed = printed_with_little_memory(&project_with(quirky(&[])), script);
    assert_has(
        &printed,
        &["True q_typed: the call was made", "`max_call_memory`"],
    );
}
