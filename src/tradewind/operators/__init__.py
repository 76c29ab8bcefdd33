"""The standard operators, and the decorators that make tasks of functions."""
