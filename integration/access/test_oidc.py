"""Logging in through Glewlwyd, a real OpenID provider."""

import contextlib
import json
import sqlite3
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from joserfc.jwk import RSAKey

from acceptance.engine import free_port
from tests.support.server import Server, until

SECRET, PASSWORD = "secret-of-the-client", "password"
MAPPING = {"platform": "Op", "payroll": ["finance"]}
CONFIG = """
port={port}; bind_address="127.0.0.1"; external_url="http://127.0.0.1:{port}"; login_url="login.html"; api_prefix="api"
log_mode="console"; log_level="WARNING"; cookie_secure=0; session_key="G"; session_expiration=3600
admin_scope="g_admin"; profile_scope="g_profile"; hash_algorithm="SHA512"
user_module_path="{lib}/user"; user_middleware_module_path="{empty}"; client_module_path="{lib}/client"
user_auth_scheme_module_path="{empty}"; plugin_module_path="{lib}/plugin"
database={{ type="sqlite3"; path="{database}" }}
"""
PAYROLL = """
from airflow.sdk import DAG
pay = DAG("pay", access_control={"finance": {"DAGs": {"can_read", "can_edit"}}})
shop = DAG("shop")
"""


class Provider(httpx.Client):
    def call(self, method, path, body):
        reply = self.request(method, f"/api{path}", json=body)
        assert reply.is_success, (path, reply.status_code, reply.text)

    def put_user(self, name, groups, called=None, new=True):
        user = {"username": name, "password": PASSWORD, "scope": ["openid"], "email": f"{name}@example.com"}
        self.call(
            *("POST", "/user/") if new else ("PUT", f"/user/{name}"), user | {"groups": groups, "nick": called or name}
        )


@pytest.fixture(scope="module")
def provider(programs, launch, tmp_path_factory):
    folder, port, key = tmp_path_factory.mktemp("provider"), free_port(), RSAKey.generate_key()
    with contextlib.closing(sqlite3.connect(folder / "db")) as db:
        schema = (programs / "share/dbconfig-common/data/glewlwyd/install/sqlite3").read_text()
        fields = "".join(
            f'"{name}":{{"multiple":{many},"read":true,"write":true}},'
            for name, many in [("groups", "true"), ("nick", "false")]
        )
        db.executescript(
            "PRAGMA synchronous = OFF;"
            + schema.replace('"data-format":{"picture"', f'"data-format":{{{fields}"picture"')
        )
    (folder / "empty").mkdir()
    places = {"lib": programs / "lib/glewlwyd", "empty": folder / "empty", "database": folder / "db"}
    (folder / "conf").write_text(CONFIG.format(port=port, **places))
    launch("glewlwyd", f"--config-file={folder / 'conf'}")
    with Provider(base_url=f"http://127.0.0.1:{port}", timeout=60) as admin:

        def is_up():
            with contextlib.suppress(httpx.TransportError):
                return admin.post("/api/auth/", json={"username": "admin", "password": PASSWORD}).is_success

        until("the provider", is_up)
        admin.issuer = f"http://127.0.0.1:{port}/api/oidc"
        claims = {"groups": "groups", "preferred_username": "nick"}
        parameters = {
            "iss": admin.issuer, "jwt-type": "rsa", "jwt-key-size": "256", "jwks-show": True,
            "key": key.as_pem(private=True).decode(), "cert": key.as_pem(private=False).decode(),
            "auth-type-code-enabled": True, "pkce-allowed": True, "pkce-required": True, "email-claim": "mandatory",
            "allowed-scope": ["openid"], "subject-type": "public",
            "claims": [{"name": name, "user-property": field, "mandatory": True} for name, field in claims.items()],
        }  # fmt: skip
        admin.call("POST", "/mod/plugin/", {"module": "oidc", "name": "oidc", "parameters": parameters})
        yield admin


@pytest.fixture(scope="module")
def server(provider):
    oidc = {"issuer": provider.issuer, "client_id": "tw", "scopes": "openid", "role_mapping": json.dumps(MAPPING)}
    with Server({f"oidc.{key}": value for key, value in oidc.items()}) as running:
        running.url = f"{running.http.base_url}/flow"
        running.env |= {"TRADEWIND__OIDC__CLIENT_SECRET": SECRET, "TRADEWIND__API__BASE_URL": running.url}
        client = {
            "client_id": "tw",
            "confidential": True,
            "password": SECRET,
            "scope": [],
            "authorization_type": ["code"],
        }
        client |= {
            "redirect_uri": [f"{running.url}/auth/oidc/callback"],
            "token_endpoint_auth_method": ["client_secret_basic"],
        }
        provider.call("POST", "/client/", client)
        running.write("dags/pay.py", PAYROLL)
        running.start()
        running.wait_for_dag("pay")
        yield running


@pytest.fixture
def visit(server, provider):
    """A browser whose user has logged in at the provider, and the address that the provider sends it back to."""
    with contextlib.ExitStack() as stack:

        def go(name, next="/dags"):
            browser = stack.enter_context(httpx.Client(base_url=server.url, timeout=60))
            browser.post(
                provider.base_url.join("/api/auth/"), json={"username": name, "password": PASSWORD}
            ).raise_for_status()
            browser.put(provider.base_url.join("/api/auth/grant/tw"), json={"scope": "openid"}).raise_for_status()
            away = browser.get("/auth/oidc/login", params={"next": next}).headers["location"]
            assert away.startswith(provider.issuer), away
            return browser, browser.get(f"{away}&g_continue").headers["location"]

        yield go


def error_of(reply):
    return parse_qs(urlsplit(reply.headers["location"]).query)["error"][0]


def test_groups_give_roles_and_each_login_renews_them(server, provider, visit):
    provider.put_user("ann", ["payroll", "Admin"])
    browser, back = visit("ann")
    assert browser.get("/auth/methods").json()["oidc"]
    assert browser.get(back).headers["location"] == f"{server.url}/dags"
    assert browser.get("/auth/me").json()["roles"] == ["finance"]
    assert [dag["dag_id"] for dag in browser.get("/api/v2/dags").json()["dags"]] == ["pay"]
    run = browser.post("/api/v2/dags/pay/dagRuns", json={"logical_date": None}).json()
    assert run["triggering_user_name"] == "ann"
    key = {"Authorization": f"Bearer {browser.post('/auth/keys', json={'name': 'ci'}).json()['key']}"}

    provider.put_user("ann", ["platform"], called="renamed", new=False)
    browser, back = visit("ann", next="@example.com")
    assert browser.get(back).headers["location"] == f"{server.url}/"
    me = browser.get("/auth/me").json()
    assert (me["username"], me["roles"]) == ("ann", ["Op"])

    provider.put_user("ann", ["others"], new=False)
    browser, back = visit("ann")
    assert "no group" in error_of(browser.get(back))
    assert browser.get("/auth/me").status_code == 401
    assert browser.get("/api/v2/dags/shop", headers=key).status_code == 403


def test_a_name_does_not_lead_into_a_local_account(provider, visit):
    provider.put_user("bob", ["platform"], called="admin")
    browser, back = visit("bob")
    assert "exists already" in error_of(browser.get(back))
    assert browser.get("/auth/me").status_code == 401


def test_a_code_works_once_and_only_in_the_browser_that_asked(provider, visit):
    provider.put_user("cat", ["platform"])
    (first, back), (second, other) = visit("cat"), visit("cat")
    assert "began elsewhere" in error_of(second.get(back))
    second, other = visit("cat")
    swapped = httpx.URL(other).copy_set_param("code", httpx.URL(back).params["code"])
    assert "did not confirm" in error_of(second.get(swapped))
    assert second.get("/auth/me").status_code == 401

    first, back = visit("cat")
    flow = {"Cookie": f"tradewind_oidc={first.cookies['tradewind_oidc']}"}
    assert "error" not in first.get(back).headers["location"]
    assert "did not confirm" in error_of(second.get(back, headers=flow))
