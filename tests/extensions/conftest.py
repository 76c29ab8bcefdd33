import contextlib
import email
import email.policy
import os
import sys
import textwrap

import pytest
from aiosmtpd.controller import Controller

from acceptance.engine import free_port
from tradewind.config import author_settings
from tradewind.sdk import masking, xcom


class Home:
    """An installation's folders and settings, as `dag.test()` sees them."""

    def __init__(self, path, monkeypatch):
        self.path, self._monkeypatch = path, monkeypatch

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text).lstrip("\n"))
        return file

    def set(self, **settings):
        for name, value in settings.items():
            self._monkeypatch.setenv(f"TRADEWIND__{name.upper()}", str(value))
        author_settings.cache_clear()


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", str(tmp_path))
    # Without the folders of homes that other tests have used.
    monkeypatch.setattr(sys, "path", [p for p in sys.path if os.path.basename(p) not in ("dags", "config", "plugins")])
    monkeypatch.setattr(masking, "known", set())
    author_settings.cache_clear()
    yield Home(tmp_path, monkeypatch)
    author_settings.cache_clear()
    xcom._load_backend.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


class Mailbox:
    def __init__(self):
        self.port, self.mails, self.recipients, self.replies = free_port(), [], [], []

    async def handle_DATA(self, server, session, envelope):
        if self.replies:
            return self.replies.pop(0)
        self.recipients.append(envelope.rcpt_tos)
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def bodies(self):
        return [mail.get_body().get_content() for mail in self.mails]


@pytest.fixture
def new_mailbox():
    with contextlib.ExitStack() as stack:

        def start(**options):
            mailbox = Mailbox()
            controller = Controller(mailbox, "127.0.0.1", mailbox.port, server_hostname="localhost", **options)
            controller.start()
            stack.callback(controller.stop)
            return mailbox

        yield start
