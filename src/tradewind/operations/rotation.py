"""Encrypting all stored secrets anew, under the first Fernet key."""

import sqlalchemy as sa

from tradewind.operations.audit import Actor, record
from tradewind.store import tables as t
from tradewind.store.database import Store

# Every column that may hold a Fernet token.
ENCRYPTED = [
    t.variable.c.value, t.connection.c.password, t.connection.c.extra, t.dag_version.c.data,
    t.task_instance.c.suspension, t.assignment.c.errand, t.assignment.c.write_reply, t.report.c.news,
    t.component.c.key_sample, t.installation.c.value,
]  # fmt: skip
# A token's version byte, and the high bytes of its time.
_TOKEN_START = "gAAAA"
_BATCH = 100


def encrypt_anew(store: Store, by: Actor) -> int:
    """Safe beside a running server, and to run again: a value that was changed meanwhile is left as it is."""
    count = 0
    for column in ENCRYPTED:
        table = column.table
        with store.read() as db:
            keys = db.execute(sa.select(*table.primary_key).where(column.startswith(_TOKEN_START))).all()
        for start in range(0, len(keys), _BATCH):
            with store.write() as db:
                for key in keys[start : start + _BATCH]:
                    row = [part == value for part, value in zip(table.primary_key, key, strict=True)]
                    if old := db.scalar(sa.select(column).where(*row, column.startswith(_TOKEN_START))):
                        new = store.encrypt(store.decrypt(old))
                        count += db.execute(table.update().where(*row, column == old).values({column: new})).rowcount
    with store.write() as db:
        record(db, by, "rotate_fernet_key", values=count)
    return count
