"""Dates as people type them."""

from datetime import UTC, datetime, tzinfo

from tradewind.model.errors import Invalid


def parse_moment(text: str, zone: tzinfo | None = UTC) -> datetime:
    """ISO 8601. A time without an offset is in `zone` or, if that is None, in the machine's."""
    try:
        moment = datetime.fromisoformat(text.strip())
        if 1 < moment.year < 9999:
            return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except ValueError:
        pass
    plus = " (in a URL, + is %2B)" if " " in text else ""
    raise Invalid(f"{text[:100]!r} is no date: write it as 2024-03-05 or 2024-03-05T06:00:00Z{plus}")
