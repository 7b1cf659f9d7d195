//! Limits on a run's memory, processes and scratch space.
