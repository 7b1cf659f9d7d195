//! A cache that is damaged, deleted or wanted by many at once.
