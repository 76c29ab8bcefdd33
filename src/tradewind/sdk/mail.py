"""Sending mail: through SMTP, or through the function that `[email] email_backend` names."""

import contextlib
import logging
import os
import pkgutil
import re
import smtplib
import ssl
import time
from collections.abc import Iterable, Mapping
from email.header import Header
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, getaddresses, make_msgid, parseaddr
from pathlib import Path
from typing import Any, NamedTuple

from tradewind.config import author_settings
from tradewind.config.settings import Smtp
from tradewind.model.errors import Invalid
from tradewind.sdk.configuration import conf
from tradewind.sdk.connections import Connection
from tradewind.sdk.exceptions import AirflowNotFoundException

log = logging.getLogger(__name__)
Addresses = str | Iterable[str]
# Airflow's default, which its settings files spell out.
_SMTP_BACKENDS = ("", "airflow.utils.email.send_email_smtp", "airflow.providers.smtp.utils.emailer.send_email_smtp")
_ADDRESS = re.compile(r"""(?:"[^"]*"|[^,;])+""")
_FIRST_PAUSE_SECONDS = 0.1


def send_email(
    to: Addresses,
    subject: str,
    html_content: str,
    files: list[str] | None = None,
    dryrun: bool = False,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> None:
    settings = author_settings().email
    name = settings.email_backend
    backend = send_email_smtp if name in _SMTP_BACKENDS else pkgutil.resolve_name(name)
    backend(
        ", ".join(get_email_address_list(to)),
        subject,
        html_content,
        files=files,
        dryrun=dryrun,
        cc=cc,
        bcc=bcc,
        mime_subtype=mime_subtype,
        mime_charset=mime_charset,
        conn_id=conn_id or settings.email_conn_id,
        custom_headers=custom_headers,
        **{"from_email": settings.from_email or None} | kwargs,
    )


def send_email_smtp(
    to: Addresses,
    subject: str,
    html_content: str,
    files: list[str] | None = None,
    dryrun: bool = False,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    conn_id: str = "smtp_default",
    from_email: str | None = None,
    custom_headers: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> None:
    server = _server(conn_id)
    sender = from_email or server.sender
    message, recipients = build_mime_message(
        sender, to, subject, html_content, files, cc, bcc, mime_subtype, mime_charset, custom_headers
    )
    if not dryrun:
        _deliver(server, sender, recipients, message)


def send_mime_email(
    e_from: str, e_to: Addresses, mime_msg: MIMEMultipart, conn_id: str = "smtp_default", dryrun: bool = False
) -> None:
    if not dryrun:
        _deliver(_server(conn_id), e_from, get_email_address_list(e_to), mime_msg)


def get_email_address_list(addresses: Addresses) -> list[str]:
    """Text may hold several, between commas or semicolons."""
    texts = [addresses] if isinstance(addresses, str) else addresses
    found = [one.strip() for text in texts for one in _ADDRESS.findall(text) if one.strip()]
    for one in found:
        pairs = getaddresses([one])
        if not one.isprintable() or len(pairs) != 1 or not re.fullmatch(r"[!-~]+", pairs[0][1]):
            raise Invalid(f"{one!r} is not a mail address: write name@host in ASCII, or Name <name@host>")
    return found


def build_mime_message(
    mail_from: str | None,
    to: Addresses,
    subject: str,
    html_content: str,
    files: list[str] | None = None,
    cc: Addresses | None = None,
    bcc: Addresses | None = None,
    mime_subtype: str = "mixed",
    mime_charset: str = "utf-8",
    custom_headers: Mapping[str, Any] | None = None,
) -> tuple[MIMEMultipart, list[str]]:
    """The message, and all who are to get it."""
    message = MIMEMultipart(mime_subtype)
    for name, addresses in (("From", mail_from), ("To", to), ("Cc", cc)):
        if addresses:
            message[name] = ", ".join(formataddr(parseaddr(one)) for one in get_email_address_list(addresses))
    standard = {"Subject": subject, "Date": formatdate(), "Message-ID": make_msgid(domain=os.uname().nodename)}
    for name, value in {**standard, **(custom_headers or {})}.items():
        if not re.fullmatch(r"[!-9;-~]+", name):
            raise Invalid(f"{name!r} cannot be the name of a mail's header: use letters, digits and dashes")
        message[name] = _header(name, str(value))
    message.attach(MIMEText(html_content, "html", mime_charset))
    for file in map(Path, files or ()):
        part = MIMEApplication(file.read_bytes())
        part.add_header("Content-Disposition", "attachment", filename=" ".join(file.name.split()))
        part["Content-ID"] = _header("Content-ID", f"<{file.name}>")
        message.attach(part)
    return message, [one for addresses in (to, cc, bcc) for one in get_email_address_list(addresses or ())]


def _header(name: str, text: str) -> str:
    """One line, encoded wherever a mail program would take any of it for more than text."""
    text = " ".join(text.split())
    is_plain = text.isascii() and text.isprintable() and "=?" not in text and len(text) < 900
    return text if is_plain else Header(text, "utf-8", header_name=name).encode()


class _Server(NamedTuple):
    host: str
    port: int
    uses_ssl: bool
    starts_tls: bool
    login: str | None
    password: str | None
    sender: str


def _server(conn_id: str) -> _Server:
    """The Connection gives the login, and also the address unless `[smtp] smtp_host` does."""
    smtp, connection = author_settings().smtp, Connection()
    with contextlib.suppress(AirflowNotFoundException):
        connection = Connection.get(conn_id)
    extra = connection.extra_dejson
    login = connection.login or conf.get("smtp", "smtp_user", fallback=None)
    password = connection.password or conf.get("smtp", "smtp_password", fallback=None)
    sender = extra.get("from_email") or smtp.smtp_mail_from
    if not connection.host or smtp.smtp_host != Smtp().smtp_host:
        return _Server(smtp.smtp_host, smtp.smtp_port, smtp.smtp_ssl, smtp.smtp_starttls, login, password, sender)
    port = connection.port or (25 if _is_set(extra.get("disable_ssl")) else 465)
    uses_ssl = not _is_set(extra.get("disable_ssl", port != 465))
    return _Server(connection.host, port, uses_ssl, not _is_set(extra.get("disable_tls")), login, password, sender)


def _is_set(flag: object) -> bool:
    return str(flag).lower() in ("true", "1")  # A URI's extras are text.


def _deliver(server: _Server, sender: str, recipients: list[str], message: MIMEMultipart) -> None:
    if not recipients:
        raise Invalid("The mail has no recipient: give an address")
    limit = author_settings().smtp.smtp_retry_limit
    for number in range(1, limit + 1):
        try:
            return _send(server, parseaddr(sender)[1], [parseaddr(one)[1] for one in recipients], message)
        except OSError as error:
            if number == limit or not _may_pass(error):
                error.add_note(f"While sending mail through {server.host}:{server.port}: see the [smtp] settings")
                raise
            time.sleep(min(_FIRST_PAUSE_SECONDS * 2 ** (number - 1), 10))
    return None


def _may_pass(error: OSError) -> bool:
    """Replies in the 400s, and trouble with the network, are temporary."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return any(code < 500 for code, _ in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code < 500
    return isinstance(error, smtplib.SMTPServerDisconnected) or not isinstance(
        error, smtplib.SMTPException | ssl.SSLCertVerificationError
    )


def _send(server: _Server, sender: str, recipients: list[str], message: MIMEMultipart) -> None:
    timeout, name = author_settings().smtp.smtp_timeout, os.uname().nodename
    if server.uses_ssl:
        client: smtplib.SMTP = smtplib.SMTP_SSL(
            server.host, server.port, name, timeout=timeout, context=ssl.create_default_context()
        )
    else:
        client = smtplib.SMTP(server.host, server.port, name, timeout=timeout)
    with contextlib.closing(client):
        if server.starts_tls and not server.uses_ssl:
            client.starttls(context=ssl.create_default_context())
        if server.login and server.password:
            client.login(server.login, server.password)
        for address, reply in client.sendmail(sender, recipients, message.as_string()).items():
            log.warning("The mail server refused %s: %s", address, reply)
        with contextlib.suppress(OSError):  # The mail is accepted, and must not be sent again.
            client.quit()
