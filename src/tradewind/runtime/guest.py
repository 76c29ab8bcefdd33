"""Gives an interpreter that a task has started Airflow's names, and the link that the task lends it."""

import socket

from tradewind import compat
from tradewind.runtime.socket_link import SocketLink
from tradewind.sdk import link


def join(descriptor: int) -> None:
    compat.install()
    lent = SocketLink(socket.socket(fileno=descriptor))
    lent.allow_forks()
    link.connect(lent)
