//! Gathers the pages of a tool list, and knows when to stop.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::Value;

const MAX_PAGES: usize = 10_000;

/// A whole list, with each tool once.
#[derive(Default)]
pub(super) struct AllPages {
    pub(super) tools: Vec<Value>,
    /// How long the server says that the list stays true.
    pub(super) fresh_for: Option<Duration>,
}

/// Fetches page after page, each with the cursor that the last one gave.
pub(super) async fn gather<F>(fetch: impl Fn(Option<String>) -> F) -> Result<AllPages, String>
where
    F: Future<Output = Result<Value, String>>,
{
    let mut listed = AllPages::default();
    let mut seen_names = HashSet::new();
    let mut seen_cursors = HashSet::new();
    let mut cursor: Option<String> = None;
    for _ in 0..MAX_PAGES {
        // An empty cursor is valid, but some servers mean "no more" by it. Given it back, those
        // refuse it or start over.
        let may_be_past_the_end = cursor.as_deref() == Some("");
        let page = match fetch(cursor).await {
            Ok(answer) => Page::read(answer)?,
            Err(_) if may_be_past_the_end => return Ok(listed),
            Err(cause) => return Err(cause),
        };

        let has_tools = !page.tools.is_empty();
        let mut has_new_tools = false;
        for tool in page.tools {
            if seen_names.insert(name_or_text(&tool)) {
                listed.tools.push(tool);
                has_new_tools = true;
            }
        }
        if let Some(period) = page.fresh_for {
            let shortest = listed.fresh_for.unwrap_or(period).min(period);
            listed.fresh_for = Some(shortest);
        }

        let Some(next) = page.next_cursor else {
            return Ok(listed);
        };
        let is_new_cursor = seen_cursors.insert(next.clone());
        let only_repeats_tools = has_tools && !has_new_tools;
        let goes_in_circles = !is_new_cursor && !has_new_tools;
        if may_be_past_the_end && (only_repeats_tools || goes_in_circles) {
            return Ok(listed);
        }
        if goes_in_circles {
            break;
        }
        cursor = Some(next);
    }
    Err("its tool list never ends: the cursor doesn't advance".to_owned())
}

/// One answer to `tools/list`.
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
    fresh_for: Option<Duration>,
}

impl Page {
    fn read(mut answer: Value) -> Result<Self, String> {
        let Some(Value::Array(tools)) = answer.get_mut("tools").map(Value::take) else {
            return Err("its answer to tools/list has no `tools`".to_owned());
        };
        Ok(Self {
            tools,
            next_cursor: answer["nextCursor"].as_str().map(str::to_owned),
            fresh_for: answer["ttlMs"].as_u64().map(Duration::from_millis),
        })
    }
}

/// What tells one tool from another, even an invalid one with no name.
fn name_or_text(tool: &Value) -> String {
    match tool["name"].as_str() {
        Some(name) => name.to_owned(),
        None => tool.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use serde_json::json;

    use super::*;

    fn page(names: &[&str], next: Option<&str>) -> Value {
        let tools: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        json!({"tools": tools, "nextCursor": next})
    }

    /// Lists a server that has these pages under their cursors, and refuses any other cursor.
    fn list(pages: Value) -> Result<AllPages, String> {
        let fetch = |cursor: Option<String>| {
            let page = pages.get(cursor.as_deref().unwrap_or("start")).cloned();
            std::future::ready(page.ok_or("no such cursor".to_owned()))
        };
        gather(fetch).now_or_never().unwrap()
    }

    fn names(pages: Value) -> Result<String, String> {
        let tools = list(pages)?.tools;
        let names = tools.iter().map(|tool| tool["name"].as_str().unwrap());
        Ok(names.collect())
    }

    #[test]
    fn empty_and_overlapping_pages_are_passed() {
        let pages = json!({
            "start": page(&["a"], Some("1")),
            "1": page(&[], Some("2")),
            "2": page(&["a"], Some("3")),
            "3": page(&["a", "b"], None),
        });
        assert_eq!(names(pages).unwrap(), "ab");
    }

    #[test]
    fn an_empty_cursor_may_lead_to_a_page() {
        let pages = json!({"start": page(&["a"], Some("")), "": page(&["b"], None)});
        assert_eq!(names(pages).unwrap(), "ab");
    }

    #[test]
    fn only_an_empty_cursor_may_be_refused() {
        assert_eq!(
            names(json!({"start": page(&["a"], Some(""))})).unwrap(),
            "a"
        );
        let refused = names(json!({"start": page(&["a"], Some("1"))}));
        assert_eq!(refused.unwrap_err(), "no such cursor");
    }

    #[test]
    fn an_empty_cursor_that_gives_nothing_new_is_the_end() {
        for again in [page(&["a"], Some("other")), page(&[], Some(""))] {
            let pages = json!({"start": page(&["a"], Some("")), "": again});
            assert_eq!(names(pages).unwrap(), "a");
        }
    }

    #[test]
    fn a_circle_of_cursors_is_an_error() {
        let pages = json!({"start": page(&["a"], Some("1")), "1": page(&["b"], Some("1"))});
        assert!(names(pages).unwrap_err().contains("never ends"));
    }

    #[test]
    fn endless_new_cursors_are_an_error() {
        let fetch = |cursor: Option<String>| {
            let number = cursor.map_or(0, |cursor| cursor.parse().unwrap());
            std::future::ready(Ok(page(&[], Some(&(number + 1).to_string()))))
        };
        let error = gather(fetch).now_or_never().unwrap().err().unwrap();
        assert!(error.contains("never ends"));
    }

    #[test]
    fn an_answer_without_tools_is_no_empty_list() {
        let error = names(json!({"start": {}})).unwrap_err();
        assert!(error.contains("has no `tools`"));
    }

    #[test]
    fn the_list_is_fresh_for_as_long_as_every_page_is() {
        let pages = json!({
            "start": {"tools": [], "ttlMs": 50, "nextCursor": "1"},
            "1": {"tools": [], "ttlMs": 900, "nextCursor": "2"},
            "2": {"tools": []},
        });
        let fresh_for = list(pages).unwrap().fresh_for;
        assert_eq!(fresh_for, Some(Duration::from_millis(50)));
    }
}
