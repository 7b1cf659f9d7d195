//! Slow work, which must leave the serving thread free.
