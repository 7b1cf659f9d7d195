"""A soak of `serve` from outside: hostile scripts among well-behaved ones, and killed hosts."""
