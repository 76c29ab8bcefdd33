import gzip

import pytest

from tests.api.conftest import Api
from tradewind.api import pages
from tradewind.config import load_settings
from tradewind.store.database import Store

BROWSER = {"accept": "text/html,*/*"}


@pytest.fixture
def client(tmp_path, monkeypatch):
    built = tmp_path / "built"
    (built / "static").mkdir(parents=True)
    (built / "index.html").write_text('<base href="/" />')
    (built / "static/a-1.js").write_text("plain")
    (built / "static/a-1.js.gz").write_bytes(gzip.compress(gzip.compress(b"packed")))  # This client unpacks twice.
    (tmp_path / "secret.txt").write_text("secret")
    monkeypatch.setattr(pages, "BUILT", built)
    environment = {"TRADEWIND_HOME": str(tmp_path), "TRADEWIND__API__BASE_URL": "http://localhost/data/flows/"}
    return Api(settings := load_settings(environment), Store.of(settings))


def test_every_view_gets_the_page_with_or_without_the_prefix(client):
    for path in ("/", "/data/flows", "/data/flows/dags/a.b", "/dags/a.js/runs/x%2Fy", "/assets", "/index.html"):
        reply = client.get(path, headers=BROWSER)
        assert (reply.text, reply.headers["cache-control"]) == ('<base href="/data/flows/" />', "no-store")
        assert "script-src 'self';" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]


def test_files_are_packed_and_cached(client):
    for encoding, text in [("br, gzip", "packed"), ("identity", "plain")]:
        reply = client.get("/data/flows/static/a-1.js", headers={"accept-encoding": encoding})
        assert (reply.text, reply.headers["content-type"]) == (text, "text/javascript; charset=utf-8")
        assert "immutable" in reply.headers["cache-control"]


def test_what_is_no_view_is_not_found(client):
    for path in ("/api/v2/nothing", "/ui/nothing", "/static/gone.js", "/static/%2e%2e/%2e%2e/secret.txt"):
        assert client.get(path, headers=BROWSER).status_code == 404
    assert client.get("/dags").status_code == client.post("/dags", headers=BROWSER).status_code == 404


def test_a_checkout_without_a_build_says_how_to_get_one(client):
    (pages.BUILT / "index.html").unlink()
    assert "scripts/build-ui" in client.get("/").text
