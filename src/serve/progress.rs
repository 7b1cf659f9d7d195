//! A run's events as the messages of MCP progress notifications.

use crate::events::describe_progress;
use crate::text::short_line;
use crate::{Approval, EventKind};

const MAX_OUTPUT_CHARS: usize = 200;

/// `None` for output that is blank.
pub(super) fn message(event: &EventKind) -> Option<String> {
    Some(match event {
        EventKind::RunBegan {} => "The script began".to_owned(),
        EventKind::RunEnded { success: true, .. } => "The script ended".to_owned(),
        EventKind::RunEnded { .. } => "The script failed".to_owned(),
        // The prefix keeps a script from passing its words off as ours.
        EventKind::Output { text, .. } => {
            let last_line = text.trim_end().lines().next_back()?;
            format!("Output: {}", short_line(last_line, MAX_OUTPUT_CHARS))
        }
        EventKind::CallBegan {
            call_number, tool, ..
        } => about_call(*call_number, tool, "began"),
        EventKind::CallWaits { call_number, tool } => {
            about_call(*call_number, tool, "waits for approval")
        }
        EventKind::CallProgress {
            call_number,
            tool,
            progress,
            total,
            message,
        } => {
            let words = describe_progress(*progress, *total, message.as_deref());
            about_call(*call_number, tool, &words)
        }
        EventKind::CallEnded {
            call_number,
            tool,
            success,
            approval,
            ..
        } => {
            let ending = match approval {
                Some(Approval::Declined) => "was declined",
                Some(Approval::Expired) => "got no answer",
                _ if *success => "ended",
                _ => "failed",
            };
            about_call(*call_number, tool, ending)
        }
    })
}

fn about_call(number: u64, tool: &str, news: &str) -> String {
    format!("Call {number}, {}: {news}", short_line(tool, 100))
}
