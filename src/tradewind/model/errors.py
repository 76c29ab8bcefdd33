"""Refusals that every interface reports alike: REST as a status, the CLI as a message, a task as an exception."""


class TradewindError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


class Invalid(TradewindError):
    """The request or setting makes no sense as given."""


class NotFound(TradewindError):
    """The thing named does not exist."""


class Conflict(TradewindError):
    """The request clashes with what exists, or with what happened meanwhile."""
