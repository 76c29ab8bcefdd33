"""Readers of other tools' YAML. What those tools make of a file is recorded in tests/dialects, and is the standard."""
