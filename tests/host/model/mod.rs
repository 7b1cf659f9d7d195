//! What a model reads, and what helps its scripts work first time.
