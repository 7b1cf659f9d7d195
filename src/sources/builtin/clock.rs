//! `current_time`.

use std::convert::Infallible;
use std::sync::LazyLock;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::Deserialize;

/// `TimeZone::system` lists the whole database of zones to find the name of this one, which isn't needed.
static ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let rules = std::env::var_os("TZ")
        .is_none()
        .then(|| std::fs::read("/etc/localtime").ok())
        .flatten();
    rules
        .and_then(|rules| TimeZone::tzif("local", &rules).ok())
        .unwrap_or_else(TimeZone::system)
});

/// The current date and time with its UTC offset, such as "2030-01-31T09:30:00+01:00".
#[derive(Deserialize, JsonSchema)]
pub(super) struct CurrentTime {}

pub(super) async fn current_time(_: CurrentTime) -> Result<String, Infallible> {
    Ok(ZonedDateTime::new(Timestamp::now(), ZONE.clone())
        .strftime("%Y-%m-%dT%H:%M:%S%:z")
        .to_string())
}
