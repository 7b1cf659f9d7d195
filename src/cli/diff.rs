//! `diff`.

use std::path::PathBuf;

use clap::Args;

use super::args::Flags;
use super::status::Status;
use crate::Error;

#[derive(Args)]
pub(super) struct DiffArguments {
    /// The saved list that callers were written against
    old: PathBuf,
    /// A newer list [default: the live sources]
    new: Option<PathBuf>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub(super) async fn report(_: &DiffArguments, _: &Flags) -> Result<Status, Error> {
    Err(Error::new("`diff` can't compare lists yet"))
}
