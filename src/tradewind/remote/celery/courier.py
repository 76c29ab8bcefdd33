"""Putting tickets on a broker's queues."""

import time
from collections.abc import Collection
from typing import Any

from tradewind.config import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.remote import Ticket
from tradewind.model.runs import AttemptId, label_of
from tradewind.remote.celery.app import TASK, create_app
from tradewind.remote.courier import Listener

# After a failure the broker is left alone for this long, so that a thousand tickets do not each wait for a timeout.
_REST_SECONDS = 1


class CeleryCourier:
    def __init__(self, settings: Settings, listener: Listener) -> None:
        self._app, self._timeout = create_app(settings), settings.celery.operation_timeout
        self._producer: Any = None
        self._failure, self._failed_at = "", -float("inf")

    def send(self, ticket: Ticket) -> None:
        if time.monotonic() - self._failed_at < _REST_SECONDS:
            raise TradewindError(self._failure)
        is_reused = self._producer is not None
        try:
            self._publish(ticket)
        except Exception as error:
            self.close()
            if is_reused:  # The broker may have closed an idle connection.
                return self.send(ticket)
            address = self._app.connection_for_write().as_uri()  # Without its password.
            self._failure, self._failed_at = f"waits for the broker {address}: {error}", time.monotonic()
            raise TradewindError(self._failure) from None
        return None

    def _publish(self, ticket: Ticket) -> None:
        if self._producer is None:
            limits = dict.fromkeys(
                ("socket_timeout", "socket_connect_timeout", "read_timeout", "write_timeout"), self._timeout
            )
            connection = self._app.connection_for_write(transport_options=limits | {"max_retries": 0})
            self._producer = self._app.amqp.Producer(connection.ensure_connection(max_retries=0), auto_declare=False)
        name = f"{ticket.dag_id}.{label_of(ticket.task_id, ticket.map_index)}"
        # Celery's logs and events show `argsrepr`, and so never the credential.
        options = {
            "queue": ticket.queue,
            "argsrepr": f"{name} of {ticket.run_id}",
            "ignore_result": True,
            "retry": False,
        }
        self._app.send_task(TASK, (ticket.credential,), producer=self._producer, **options)

    def withdraw(self, attempt: AttemptId, failed: bool) -> None:
        """A message that is left in a queue is refused when a worker claims it."""

    def adopt(self, attempts: Collection[AttemptId]) -> None:
        """Workers report to whichever scheduler has the DAG."""

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.connection.collect()
