"""Each verb once. REST, the CLI and tasks all change an installation through these functions.

They run in the caller's transaction, `with store.write() as db`, and raise the errors of `model.errors`.
"""
