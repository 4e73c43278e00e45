"""Games small enough to list: information states, the sequence form, and policies that are tables."""
