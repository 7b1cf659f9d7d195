//! Runs wait their turn.
