"""Read-only analysis over the store."""
