"""The DAG processor: it snapshots the authors' folders, has changed files parsed, and records what they define."""
