"""The Celery application, from Airflow's settings."""

import ssl
from typing import Any

from celery import Celery

from tradewind.config import Settings, raw_settings
from tradewind.model.errors import Invalid

TASK = "tradewind.attempt"


def create_app(settings: Settings) -> Any:
    given = settings.celery
    if not given.broker_url:
        raise Invalid("the CeleryExecutor needs [celery] broker_url, such as redis://HOST:6379/0 or amqp://HOST//")
    app = Celery("tradewind", broker=given.broker_url, fixups=[])
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_default_queue=settings.operators.default_queue,
        # A message is acknowledged when its attempt ends, so that a worker takes no more than it can run. One that the
        # broker delivers again meanwhile is harmless: its claim is refused.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_connection_timeout=given.operation_timeout,
        broker_transport_options=_transport_options(),
        broker_use_ssl=_tls(settings),
    )
    return app


def _transport_options() -> dict[str, Any]:
    import json

    options = {}
    for (section, key), value in raw_settings().items():
        if section == "celery_broker_transport_options":
            try:
                options[key] = json.loads(value.bare)
            except ValueError:
                options[key] = value.bare
    return options


def _tls(settings: Settings) -> dict[str, Any] | bool:
    given = settings.celery
    if not given.ssl_active:
        return False
    files = {"keyfile": given.ssl_key, "certfile": given.ssl_cert, "ca_certs": given.ssl_cacert}
    options = {name: path for name, path in files.items() if path} | {"cert_reqs": ssl.CERT_REQUIRED}
    if given.broker_url.startswith("amqp"):
        return options | {"server_hostname": None}  # Kombu then checks the name in the URL.
    return {f"ssl_{name}": value for name, value in options.items()}
