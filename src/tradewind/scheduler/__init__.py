"""The scheduler: it keeps the active runs in memory, applies the rules to each event, commits, and then acts."""
