//! Settings that mustn't be printed.

use std::ops::{Deref, DerefMut};

use serde::Deserialize;

/// A setting that may hold secrets. Use it as the value inside, which `Debug` leaves out.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Confidential<T>(T);

impl<T: IntoIterator + Extend<T::Item>> Confidential<T> {
    pub(super) fn merge(&mut self, given: Self) {
        self.0.extend(given.0);
    }
}

impl<T> From<T> for Confidential<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Confidential<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Confidential<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T> std::fmt::Debug for Confidential<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Confidential(..)")
    }
}
