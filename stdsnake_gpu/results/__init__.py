"""A result, and the store that keeps it."""
