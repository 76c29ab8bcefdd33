"""Commands for writing and testing DAGs. None needs a server."""
