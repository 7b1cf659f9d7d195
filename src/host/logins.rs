//! The method that `login` and `logout` need.

use super::Host;
use crate::Error;
use crate::sources::{self, Account};

impl Host {
    /// The user's access to the MCP server of this name.
    pub(crate) fn account(&self, server: &str) -> Result<Account, Error> {
        sources::account(&self.0.settings, server, &self.0.warnings)
    }
}
