//! Gathers the pages of a tool list, and knows when to stop.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

const MAX_PAGES: usize = 10_000;

#[derive(Default)]
pub(super) struct Listed {
    pub(super) tools: Vec<Value>,
    /// How long the server says that the list stays true.
    pub(super) fresh_for: Option<Duration>,
}

pub(super) async fn gather<F>(fetch: impl Fn(Option<String>) -> F) -> Result<Listed, String>
where
    F: Future<Output = Result<Value, String>>,
{
    let (mut listed, mut cursor) = (Listed::default(), None::<String>);
    let (mut names, mut cursors) = (HashSet::new(), HashSet::new());
    for _ in 0..MAX_PAGES {
        // An empty cursor is valid, but some servers mean "no more" by it. Those refuse it, or start over.
        let may_be_past_the_end = cursor.as_deref() == Some("");
        let mut page = match fetch(cursor).await {
            Err(_) if may_be_past_the_end => return Ok(listed),
            page => page?,
        };
        let Some(Value::Array(mut tools)) = page.get_mut("tools").map(Value::take) else {
            return Err("its answer to tools/list has no `tools`".to_owned());
        };
        let (count, known) = (tools.len(), names.len());
        tools.retain(|tool| {
            names.insert(
                tool["name"]
                    .as_str()
                    .map_or_else(|| tool.to_string(), str::to_owned),
            )
        });
        listed.tools.extend(tools);
        listed.fresh_for = listed
            .fresh_for
            .into_iter()
            .chain(page["ttlMs"].as_u64().map(Duration::from_millis))
            .min();

        let Some(next) = page["nextCursor"].as_str() else {
            return Ok(listed);
        };
        let has_news = names.len() > known;
        let is_stuck = !cursors.insert(next.to_owned()) && !has_news;
        if may_be_past_the_end && (is_stuck || (count > 0 && !has_news)) {
            return Ok(listed);
        } else if is_stuck {
            break;
        }
        cursor = Some(next.to_owned());
    }
    Err("its tool list never ends: the cursor doesn't advance".to_owned())
}
