"""The mail of `email_on_failure` and `email_on_retry`."""

import html
import re
from pathlib import Path

from markupsafe import Markup

from tradewind.config import author_settings
from tradewind.model.masking import Masker
from tradewind.model.runs import label_of
from tradewind.sdk import jinja, masking
from tradewind.sdk.configuration import conf
from tradewind.sdk.context import Context
from tradewind.sdk.display import printable
from tradewind.sdk.mail import send_email
from tradewind.sdk.operator import BaseOperator

_LONGEST_ERROR = 20_000
_RUNBOOK_LINK = re.compile(r"\[[^\]\n]{0,200}runbook[^\]\n]{0,200}\]\((https?://[^\s)]+)", re.IGNORECASE)


def runbook_of(task: BaseOperator) -> str | None:
    """A Markdown link that says "runbook" in the task's or the DAG's `doc_md`, or the owner link of that name."""
    for text in (task.doc_md, task.dag.doc_md):
        if found := _RUNBOOK_LINK.search(task.dag.documentation(str(text or "")) or ""):
            return found[1]
    return next((str(link) for name, link in task.dag.owner_links.items() if str(name).lower() == "runbook"), None)


def send_alert(context: Context, event: str, error: str) -> None:
    ti, task = context.instance, context.instance.task
    error = _masked(error)  # Before it is shortened or escaped, which would disguise a secret.
    error = error if len(error) <= _LONGEST_ERROR else f"{error[:_LONGEST_ERROR]}... (the log has the rest)"
    name = f"{ti.dag_id}.{label_of(ti.task_id, ti.map_index)}"
    headline = f"{name} {'failed' if event == 'failure' else 'failed, and will be retried'}"
    runbook = runbook_of(task)
    rows = {
        "Run": html.escape(ti.run_id),
        "Try": f"{ti.try_number} of {max(ti.try_number, ti.max_tries + 1)}",
        "Owner": html.escape(str(task.owner)),
        "Log": _anchor(ti.log_url),
        "Runbook": runbook and _anchor(runbook),
    }
    table = "".join(f'<tr><th align="left">{label}</th><td>{cell}</td></tr>\n' for label, cell in rows.items() if cell)
    body = f"<p>{html.escape(headline)}.</p>\n<table>\n{table}</table>\n<pre>{html.escape(error)}</pre>\n"

    values = context.copy()
    values.update(exception=error, exception_html=Markup("<br>").join(error.split("\n")), runbook=runbook)
    values.update(try_number=ti.try_number, max_tries=ti.max_tries)
    subject = _from_template("subject_template", values, escapes=False) or f"Tradewind: {headline} ({ti.run_id})"
    body = _from_template("html_content_template", values, escapes=True) or body
    send_email(task.email or (), _masked(subject), _masked(body))


def _anchor(address: str) -> str:
    return f'<a href="{html.escape(address)}">{html.escape(address)}</a>'


def _from_template(setting: str, values: Context, escapes: bool) -> str | None:
    """A broken template must not cost the alert."""
    if not (path := conf.get("email", setting, fallback=None)):
        return None
    try:
        text = Path(author_settings().home, path).read_text(encoding="utf-8-sig")
        return str(jinja.render(jinja.new_environment([], False, autoescape=escapes).from_string(text), values))
    except Exception as error:
        print(f"The [email] {setting} cannot be used, so the mail has the standard one: {error}")
        return None


def _masked(text: str) -> str:
    masker = Masker()
    masker.add(form for one in masking.known for form in (one, html.escape(one), str(Markup.escape(one))))
    return printable(masker.text(text))
