//! The parts of a result that printing it gives no sign of.

use serde_json::Value;

use super::blocks::{joined_text, plain_text, words};
use crate::Output;
use crate::notices::Notice;
use crate::text::shorten;

const MAX_QUOTED_CHARS: usize = 300;

/// What to tell the model of them.
pub(in super::super) fn unseen_parts(tool: &str, output: &Output) -> Vec<Notice> {
    let mut notices = Vec::from_iter(unseen_blocks(tool, output));
    if output.structured.is_some() {
        notices.push(Notice {
            sentence: format!("{tool} sent data beside its text, which `.json()` gives."),
            points_to: Some(".json("),
        });
    }
    notices
}

fn unseen_blocks(tool: &str, output: &Output) -> Option<Notice> {
    // The text is the blocks' words in order, so each is looked for only after the last.
    let mut rest = output.result.as_str().unwrap_or_default();
    let carries_blocks = !matches!(output.result, Value::Null | Value::Bool(_));
    let is_unseen = |block: &&Value| {
        let Some(words) = words(block) else {
            // The run itself tells of these, unless its script displays them.
            let is_media = block["type"] == "image" || block["type"] == "audio";
            return !(is_media && carries_blocks);
        };
        let Some(after) = rest.strip_prefix(&*words) else {
            return !words.is_empty();
        };
        rest = after.strip_prefix('\n').unwrap_or(after);
        false
    };
    let mut unseen: Vec<&Value> = output.blocks.iter().filter(is_unseen).collect();
    unseen.sort_by_key(|block| plain_text(block).is_some());
    let what = match unseen.first()?["type"].as_str()? {
        "text" => "text beside its data".to_owned(),
        kind => format!("a block of type {kind}"),
    };
    if !carries_blocks {
        let text = shorten(&joined_text(&output.blocks), MAX_QUOTED_CHARS);
        let sentence = format!("{tool} sent {what}, which None and a bool can't carry. {text}");
        return Some(sentence.trim_end().to_owned().into());
    }
    Some(Notice {
        sentence: format!("{tool} sent {what}, which is in its result's `.blocks`."),
        points_to: Some("blocks"),
    })
}
