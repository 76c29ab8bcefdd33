"""Commands that explain what has happened, and what will."""
