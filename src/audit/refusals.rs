//! Bounds the rows of a run's refused calls, which cost it none of its budget.

use std::collections::BTreeMap;

use serde_json::Value;

use super::AuditRow;
use crate::resources::text_length;

const MAX_BYTES: usize = 1 << 20;
/// What stands for every name that is no tool's.
const UNKNOWN: &str = "(no such tool)";

#[derive(Default)]
pub(super) struct Refusals {
    bytes: usize,
    /// Those that got no row, by tool. So a flood doesn't hide which tools were tried.
    left_out: BTreeMap<String, u64>,
}

impl Refusals {
    /// Whether the row may be written. If not, it is counted, under `tool` if that exists.
    pub(super) fn admit(&mut self, row: &AuditRow, tool: Option<&str>) -> bool {
        if self.bytes < MAX_BYTES {
            self.bytes += text_length(row);
            return true;
        }
        let name = tool.unwrap_or(UNKNOWN).to_owned();
        *self.left_out.entry(name).or_default() += 1;
        false
    }

    /// The `args` and the `result_summary` of the row that stands for those left out, if any were.
    pub(super) fn take_left_out(&mut self) -> Option<(Value, String)> {
        let left_out = std::mem::take(&mut self.left_out);
        let count: u64 = left_out.values().sum();
        let limit = MAX_BYTES >> 20;
        let summary = format!(
            "{count} more calls were refused. They have no rows of their own, since a run's refused \
             calls get {limit} MiB"
        );
        (count > 0).then(|| (Value::from_iter(left_out), summary))
    }
}
