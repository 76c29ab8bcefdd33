import ipaddress
import smtplib
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tradewind import DAG, BashOperator, Variable, task
from tradewind.model.errors import Invalid
from tradewind.sdk.mail import send_email


@pytest.fixture
def mailbox(home, new_mailbox):
    mailbox = new_mailbox()
    home.set(smtp__smtp_host="127.0.0.1", smtp__smtp_port=mailbox.port, smtp__smtp_starttls=False)
    return mailbox


@pytest.fixture
def tls(tmp_path):
    """A server's context, and the file of its self-signed certificate."""
    key, name, now = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=m"), datetime.now(UTC)
    addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    pem, file = serialization.Encoding.PEM, tmp_path / "mail.pem"
    file.write_bytes(
        builder.add_extension(addresses, False).sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context, file


def failing(dag_options=None, **options):
    with DAG("orders", **dag_options or {}) as dag:

        @task(**{"email": "oncall@example.com", "retry_delay": 0} | options)
        def load():
            raise ValueError(f"<b>no</b> rows for {Variable.get('api_token', '')}")

        load()
    return dag


def test_an_alert_says_who_what_and_where_and_keeps_secrets(mailbox, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_API_TOKEN", "s3cr<e>t&'word")
    failing({"owner_links": {"Runbook": "https://wiki.example/orders?a=1&b=2"}}, owner="<ada>", retries=1).test()
    assert [mail["Subject"].partition(" (")[0] for mail in mailbox.mails] == [
        "Tradewind: orders.load failed, and will be retried",
        "Tradewind: orders.load failed",
    ]
    body = mailbox.bodies()[1]
    assert "ValueError: &lt;b&gt;no&lt;/b&gt; rows for ***</pre>" in body
    for part in ("&lt;ada&gt;", "2 of 2", "/tasks/load?try_number=2", 'href="https://wiki.example/orders?a=1&amp;b=2"'):
        assert part in body


def test_flags_choose_the_mails_and_a_tasks_docs_its_runbook(mailbox):
    docs = "See [the runbook](https://wiki.example/load)."
    failing({"doc_md": "[Runbook](https://wiki.example/dag)"}, retries=1, email_on_retry=False, doc_md=docs).test()
    failing(email_on_failure=False).test()
    (body,) = mailbox.bodies()
    assert "https://wiki.example/load" in body


def test_each_mapped_instance_may_have_its_own_recipient(mailbox):
    with DAG("d") as dag:
        BashOperator.partial(task_id="t", bash_command="false").expand(email=["a@example.com", "b@example.com"])
    dag.test()
    assert mailbox.recipients == [["a@example.com"], ["b@example.com"]]


def test_templates_escape_and_mask(home, mailbox, monkeypatch):
    monkeypatch.setenv("AIRFLOW_VAR_API_TOKEN", "s3cr<e>t&'word")
    home.write("subject", "{{ ti.task_id }} {{ var.value.api_token }}\n")
    home.write("body", "{{ exception }}|{{ exception_html }}|{{ var.value.api_token }}")
    home.set(email__subject_template="subject", email__html_content_template="body")
    failing().test()
    error = "ValueError: &lt;b&gt;no&lt;/b&gt; rows for ***"
    assert (mailbox.mails[0]["Subject"], mailbox.bodies()) == ("load ***", [f"{error}|{error}|***"])


def test_a_backend_takes_the_place_of_smtp(home):
    home.write("plugins/postman.py", "sent = []\ndef send(to, subject, html, **options): sent.append((to, options))")
    home.set(email__email_backend="postman.send", email__email_conn_id="post")
    failing(email=["a@example.com", "b@example.com"]).test()
    ((to, options),) = __import__("postman").sent
    assert (to, options["conn_id"]) == ("a@example.com, b@example.com", "post")


def test_a_mail_that_cannot_be_sent_is_logged_and_callbacks_still_run(mailbox, capsys):
    mailbox.replies, called = ["554 No"], []
    failing(on_failure_callback=called.append).test()
    assert len(called) == 1
    assert "The alert's mail failed" in "".join(capsys.readouterr())


@pytest.mark.parametrize("subject", ["x\r\nBcc: eve@example.com", "=?utf-8?q?x=0ABcc:_eve?=", "Größe ✓", "y" * 2000])
def test_a_subject_stays_text(mailbox, subject):
    send_email("a@example.com", subject, "hi")
    assert (mailbox.mails[0]["Subject"], mailbox.mails[0]["Bcc"]) == (" ".join(subject.split()), None)


def test_recipients_copies_and_files(mailbox, tmp_path):
    (report := tmp_path / "übersicht.csv").write_text("a,b")
    send_email(
        '"Doe, Jö" <a@example.com>; b@example.com', "s", "é", [report], cc="c@example.com", bcc=["d@example.com"]
    )
    (mail,) = mailbox.mails
    assert mailbox.recipients == [[f"{name}@example.com" for name in "abcd"]]
    assert (mail["To"].addresses[0].display_name, "d@example" in mail.as_string()) == ("Doe, Jö", False)
    assert [(part.get_filename(), part.get_content()) for part in mail.iter_attachments()] == [(report.name, b"a,b")]
    with pytest.raises(Invalid, match="not a mail address"):
        send_email("a@example.com\nBcc: eve@example.com", "s", "hi")


def test_only_temporary_refusals_are_retried(mailbox):
    mailbox.replies = ["451 Later", "550 Never"]
    with pytest.raises(smtplib.SMTPDataError, match="Never"):
        send_email("a@example.com", "s", "hi")
    assert mailbox.mails == []


@pytest.mark.filterwarnings("ignore:.*(login_data|Requiring AUTH)")
@pytest.mark.parametrize("implicit", [False, True])
def test_tls_is_verified_before_the_connections_login_is_sent(home, new_mailbox, tls, monkeypatch, implicit):
    logins = []

    def authenticate(server, session, envelope, mechanism, data):
        logins.append((data.login, data.password))
        return AuthResult(success=True)

    options = {"ssl_context": tls[0], "auth_require_tls": False} if implicit else {"tls_context": tls[0]}
    mailbox = new_mailbox(authenticator=authenticate, **options)
    extra = "?disable_ssl=false" if implicit else ""
    monkeypatch.setenv("AIRFLOW_CONN_SMTP_DEFAULT", f"smtp://ada:hunter22@127.0.0.1:{mailbox.port}{extra}")
    with pytest.raises(ssl.SSLCertVerificationError):
        send_email("a@example.com", "s", "hi")
    assert logins == []
    monkeypatch.setenv("SSL_CERT_FILE", str(tls[1]))
    send_email("a@example.com", "s", "hi")
    assert (logins, len(mailbox.mails)) == ([(b"ada", b"hunter22")], 1)


def test_a_server_without_tls_gets_nothing_unless_that_is_asked_for(home, mailbox):
    home.set(smtp__smtp_starttls=True)
    with pytest.raises(smtplib.SMTPNotSupportedError):
        send_email("a@example.com", "s", "hi")
