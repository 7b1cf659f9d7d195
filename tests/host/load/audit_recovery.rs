//! One row for each call, however its host ends.
