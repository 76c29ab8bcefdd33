"""Airflow's clients expect UUIDs where Tradewind has small keys. These hold the key, and sort as it does."""

import uuid

from tradewind.model.errors import Invalid

# Airflow places a mapped instance by region and index. Without loops, one region serves all.
REGION = str(uuid.UUID(int=0))


def as_uuid(key: int, serial: int = 0, archived_try: int = 0) -> str:
    return f"{key >> 16:08x}-{key & 0xFFFF:04x}-8000-8000-{serial:08x}{archived_try & 0xFFFF:04x}"


def instance_key(text: str) -> tuple[int, int]:
    try:
        number = uuid.UUID(text).int
    except ValueError:
        raise Invalid(f"{text!r} is no task instance's id: take it from the instance's `id`") from None
    return number >> 80, number >> 16 & 0x7FFFFFFF
