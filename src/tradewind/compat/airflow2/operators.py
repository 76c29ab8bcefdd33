"""The operators that Airflow 2 had in its core and Airflow 3 has not."""

from collections.abc import Sequence
from typing import Any

from tradewind.model.errors import Invalid
from tradewind.sdk.context import Context
from tradewind.sdk.operator import BaseOperator


class EmailOperator(BaseOperator):
    """Sends a mail by the installation's settings."""

    template_fields: Sequence[str] = ("to", "subject", "html_content", "files")
    template_ext = (".html",)

    def __init__(
        self,
        *,
        to: str | list[str],
        subject: str,
        html_content: str,
        files: list[str] | None = None,
        cc: str | list[str] | None = None,
        bcc: str | list[str] | None = None,
        mime_subtype: str = "mixed",
        mime_charset: str = "utf-8",
        conn_id: str | None = None,
        custom_headers: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.to, self.cc, self.bcc, self.subject, self.html_content = to, cc, bcc, subject, html_content
        self.files, self.mime_subtype, self.mime_charset = files or [], mime_subtype, mime_charset
        self.conn_id, self.custom_headers = conn_id, custom_headers

    def execute(self, context: Context) -> None:
        from tradewind.sdk.mail import send_email

        names = ("files", "cc", "bcc", "mime_subtype", "mime_charset", "conn_id", "custom_headers")
        send_email(self.to, self.subject, self.html_content, **{name: getattr(self, name) for name in names})


class SubDagOperator(BaseOperator):
    def __init__(self, *, task_id: str = "", **kwargs: Any) -> None:
        raise Invalid(
            f"Task {task_id!r} is a SubDAG, which Tradewind does not run, as Airflow 3 does not. Put its tasks in a "
            "TaskGroup, or make it a DAG of its own and start that with TriggerDagRunOperator(wait_for_completion=True)"
        )
