//! How many requests one caller may make.

use std::num::NonZeroU32;

use governor::clock::Clock;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use hyper::StatusCode;

use super::rejection::Rejection;
use crate::{Error, Settings};

/// Requests a minute. They may all come at once.
#[derive(Clone, Copy)]
pub(super) struct Rate(NonZeroU32);

pub(super) struct Allowance {
    rate: Rate,
    limiter: DefaultDirectRateLimiter,
}

impl Rate {
    pub(super) fn new(settings: &Settings) -> Result<Self, Error> {
        let requests = settings.requests_per_minute.unwrap_or(6000);
        let requests = NonZeroU32::new(requests.try_into().unwrap_or(u32::MAX));
        requests.map(Self).ok_or_else(|| {
            Error::new("`requests_per_minute` is 0, so no request would be answered")
                .with_help("set it to 1 or more, or leave it out")
        })
    }

    pub(super) fn allowance(self) -> Allowance {
        Allowance {
            rate: self,
            limiter: RateLimiter::direct(Quota::per_minute(self.0)),
        }
    }
}

impl Allowance {
    pub(super) fn spend(&self) -> Result<(), Rejection> {
        self.limiter.check().map_err(|not_until| {
            let cause = format!(
                "a caller may make {} requests a minute (`requests_per_minute`). Nothing was run, so try again later",
                self.rate.0
            );
            let wait = not_until.wait_time_from(self.limiter.clock().now());
            Rejection::new(StatusCode::TOO_MANY_REQUESTS, &cause).retry_after(wait)
        })
    }
}
