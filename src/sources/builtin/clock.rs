//! `current_time`.

use std::convert::Infallible;

use chrono::{Local, SecondsFormat};
use schemars::JsonSchema;
use serde::Deserialize;

/// The current date and time with its UTC offset, such as "2030-01-31T09:30:00+01:00".
#[derive(Deserialize, JsonSchema)]
pub(super) struct CurrentTime {}

pub(super) async fn current_time(_: CurrentTime) -> Result<String, Infallible> {
    Ok(Local::now().to_rfc3339_opts(SecondsFormat::Secs, false))
}
