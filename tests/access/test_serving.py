import contextlib
import os
import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.api.test_server import SERVE
from tradewind.config import load_settings
from tradewind.config.serving import check_serving
from tradewind.model.errors import Invalid
from tradewind.store.schema import open_store


def write_certificate(path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    certificate = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.sign(key, hashes.SHA256()).public_bytes(pem))
    return str(path)


def test_tls_and_whose_forwarded_address_is_believed(tmp_path):
    pem = write_certificate(tmp_path / "server.pem")
    env = {"PATH": os.environ["PATH"], "TRADEWIND_HOME": str(tmp_path), "TRADEWIND_ADMIN_PASSWORD": "pw"}
    env |= {"TRADEWIND__API__SSL_CERT": pem, "TRADEWIND__API__TRUSTED_PROXIES": "127.0.0.2, 10.0.0.0/8"}
    open_store(load_settings(env)).close()
    with socket.create_server(("127.0.0.1", 0)) as sock, contextlib.ExitStack() as stack:
        process = subprocess.Popen([sys.executable, "-c", SERVE, str(sock.fileno())], env=env, pass_fds=[sock.fileno()])
        stack.callback(process.wait)
        stack.callback(process.kill)
        for source in ("127.0.0.1", "127.0.0.2"):
            transport = httpx.HTTPTransport(verify=ssl.create_default_context(cafile=pem), local_address=source)
            http = httpx.Client(base_url=f"https://localhost:{sock.getsockname()[1]}", transport=transport, timeout=60)
            stack.enter_context(http)
            forwarded = {"X-Forwarded-For": "192.0.2.9, 192.0.2.1, 10.1.1.1"}
            reply = http.post("/auth/login", json={"username": "admin", "password": "pw"}, headers=forwarded)
            assert "Secure" in reply.headers.get_list("set-cookie")[0]
        direct, proxied = http.get("/api/v2/eventLogs?event=login&order_by=id").json()["event_logs"]
    assert "127.0.0.1" in direct["extra"]
    assert "192.0.2.1" in proxied["extra"]


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"API__SSL_CERT": "/missing.pem"}, "No such file"),
        ({"API__SSL_KEY": __file__, "API__SSL_CERT": __file__}, "PEM files"),
        ({"API__TRUSTED_PROXIES": "*"}, "10.0.0.0/8"),
        ({"API__BASE_URL": "example.com/flow"}, "whole address"),
        ({"OIDC__ISSUER": "http://id.example.com"}, "https"),
        ({"OIDC__ISSUER": "https://id.example.com", "OIDC__CLIENT_ID": "c"}, "role_mapping too"),
        ({"OIDC__ISSUER": "https://id.example.com", "OIDC__CLIENT_ID": "c", "OIDC__ROLE_MAPPING": "a=Op"}, "JSON"),
        ({"METRICS__METRICS_ALLOW_LIST": "pool,("}, "regular expressions"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_the_start(tmp_path, given, complaint):
    settings = load_settings({"TRADEWIND_HOME": str(tmp_path)} | {f"TRADEWIND__{k}": v for k, v in given.items()})
    with pytest.raises(Invalid, match=complaint):
        check_serving(settings)
