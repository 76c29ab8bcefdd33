"""The processes in which authors' code runs."""
