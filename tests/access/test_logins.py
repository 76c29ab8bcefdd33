import base64
from datetime import UTC, datetime, timedelta

import pytest

from tests.access.conftest import Client, add_user, another_server
from tradewind.api import app, sessions
from tradewind.api.server import ensure_admin
from tradewind.operations import logins, users
from tradewind.store import tables as t


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    from argon2 import PasswordHasher

    from tests.api.conftest import hashed_password

    real = hashed_password()
    monkeypatch.setattr(users, "_hasher", lambda: PasswordHasher(time_cost=1, memory_cost=8, parallelism=1))
    matches = users.matches
    monkeypatch.setattr(
        users, "matches", lambda stored, given: given == "pw" if stored == real else matches(stored, given)
    )


def test_a_browser_logs_in_and_out_with_a_cookie(api):
    browser = Client(api)
    assert browser.get("/auth/methods").json() == {"password": True, "oidc": False, "user": None}
    reply = browser.log_in_as("admin", path="/auth/login")
    assert (reply.json()["role"], "manage_users" in reply.json()["can"]) == ("Admin", True)
    assert {"HttpOnly", "SameSite=lax", "Path=/"} <= set(reply.headers.get_list("set-cookie")[0].split("; "))
    assert browser.get("/auth/methods").json()["user"] == browser.get("/auth/me").json() == reply.json()
    assert (
        browser.patch(
            "/api/v2/dags/shop", json={"is_paused": True}, headers={"Origin": "http://localhost:1"}
        ).status_code
        == 403
    )
    stolen = {"Cookie": f"{sessions.COOKIE}={browser.cookies[sessions.COOKIE]}"}
    device = {"Cookie": f"{sessions.COOKIE}={browser.cookies[sessions.DEVICE_COOKIE]}"}
    assert Client(api).get("/auth/me", headers=device).status_code == 401
    assert browser.post("/auth/logout").status_code == 204
    assert sessions.COOKIE not in browser.cookies
    assert Client(api).get("/auth/me", headers=stolen).status_code == 401


def test_guessing_is_stopped_across_servers_but_not_for_good(api):
    add_user(api.store, "ann", "Viewer")
    browser = Client(api, "10.0.0.1")
    browser.log_in_as("ann", path="/auth/login")
    servers = [Client(api, "10.0.0.1"), Client(api, "10.0.0.1", another_server(api))]
    assert [servers[n % 2].log_in_as("ann", "guess").status_code for n in range(6)] == [401] * 5 + [429]
    refused = servers[0].log_in_as("ann")
    assert (refused.status_code, 0 < int(refused.headers["Retry-After"]) <= 600) == (429, True)
    assert browser.log_in_as("ann").status_code == 201  # From the same address, but known.
    assert Client(api, "10.0.0.2").log_in_as("ann").status_code == 201
    with api.store.write() as db:
        db.execute(t.login_attempt.update().values(at=datetime.now(UTC) - logins.WINDOW))
    assert servers[0].log_in_as("ann").status_code == 201
    failures = api.read("/eventLogs", event="login_failed", owner="ann")
    assert (failures["total_entries"], "10.0.0.1" in failures["event_logs"][0]["extra"]) == (5, True)


def test_guesses_from_many_addresses_or_at_many_users(api, monkeypatch):
    monkeypatch.setattr(logins, "PER_EITHER", 3)
    for n in range(3):
        assert Client(api, f"10.0.1.{n}").log_in_as("admin", "guess").status_code == 401
        assert Client(api, f"2001:db8::{n}").log_in_as(f"user{n}", "guess").status_code == 401
    assert Client(api, "10.0.1.9").log_in_as("admin").status_code == 429
    assert Client(api, "2001:db8::9").log_in_as("user9").status_code == 429
    assert api.log_in().status_code == 201  # Where the user has logged in before.


def test_basic_auth_is_for_v1_alone_and_is_throttled(api, monkeypatch):
    monkeypatch.setattr(sessions, "RECHECK_SECONDS", 0)
    routes = [route._replace(path="/api/v1/dags") for route in app.all_routes() if route.path == "/api/v2/dags"]
    monkeypatch.setattr(
        app, "all_routes", lambda: [*routes, *(route._replace(path="/api/v2/dags") for route in routes)]
    )
    client = Client(api, app=another_server(api))
    assert client.get("/api/v2/dags", auth=("admin", "pw")).status_code == 401
    assert client.get("/api/v1/dags").headers["WWW-Authenticate"].startswith("Basic ")
    assert client.get("/api/v1/dags", auth=("admin", "pw")).status_code == 200
    for secret in ("é", base64.b64encode(b"no colon").decode(), base64.b64encode(b"a\0:b").decode()):
        assert client.get("/api/v1/dags", headers={"Authorization": f"Basic {secret}".encode()}).status_code == 401
    assert [client.get("/api/v1/dags", auth=("admin", "guess")).status_code for _ in range(6)][-2:] == [401, 429]
    assert client.get("/api/v1/dags", auth=("admin", "pw")).status_code == 429  # Or else guessing could go on.
    api.patch("/auth/users/admin", json={"password": "a new one"})
    assert client.get("/api/v1/dags", auth=("admin", "pw")).status_code == 401


def test_api_keys(api, client_of):
    ann, bob, script = client_of("User", name="ann"), client_of("Op", name="bob"), Client(api)
    made = ann.post("/auth/keys", json={"name": "ci"}).json()
    script.headers["Authorization"] = f"Bearer {made['key']}"
    script.trigger()
    assert api.read("/dags/shop/dagRuns/r")["triggering_user_name"] == "ann"
    script.read("/variables", expect=403)
    assert script.post("/auth/keys", json={"name": "more"}).status_code == 403
    assert bob.post("/auth/keys", json={"name": "hers", "username": "ann"}).status_code == 403
    assert (bob.get("/auth/keys").json()["api_keys"], bob.delete(f"/auth/keys/{made['key_id']}").status_code) == (
        [],
        404,
    )
    (listed,) = api.get("/auth/keys").json()["api_keys"]
    assert listed["last_used_at"] and "key" not in listed
    assert Client(api).get("/auth/me", headers={"Authorization": f"Bearer {made['key']}0"}).status_code == 401
    for active, status in [(False, 401), (True, 200)]:
        api.patch("/auth/users/ann", json={"active": active})
        script.read("/dags", expect=status)
    assert api.delete(f"/auth/keys/{made['key_id']}").status_code == 204
    script.read("/dags", expect=401)


def test_the_key_of_someone_whom_the_provider_no_longer_confirms_stops(api, monkeypatch):
    monkeypatch.setattr(sessions, "RECHECK_SECONDS", 0)
    add_user(api.store, "ann", "Op")
    key = api.post("/auth/keys", json={"name": "ci", "username": "ann"}).json()["key"]

    def status(hours_since_login):
        with api.store.write() as db:
            db.execute(t.user.update().filter_by(username="ann").values(identity="https://id.example.com 7"))
            logins.note(db, "ann", logins.PROVIDER, succeeded=True)
            db.execute(t.login_attempt.update().values(at=datetime.now(UTC) - timedelta(hours=hours_since_login)))
        return Client(api).get("/auth/me", headers={"Authorization": f"Bearer {key}"}).status_code

    assert [status(hours) for hours in (23, 25, 0)] == [200, 401, 200]


def test_an_api_key_expires(api):
    soon = datetime.now(UTC) + timedelta(hours=1)
    key = api.post("/auth/keys", json={"name": "ci", "expires_at": soon.isoformat()}).json()["key"]
    with api.store.write() as db:
        db.execute(t.api_key.update().values(expires_at=datetime.now(UTC)))
    assert Client(api).get("/auth/me", headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_managing_users(api):
    body = {"username": "ann", "roles": ["Viewer"], "password": "long enough"}
    for wrong in ({"password": "short"}, {"username": "a:b"}, {"username": " ann"}, {"roles": ["admin"]}):
        assert api.post("/auth/users", json=body | wrong).status_code == 400
    assert [api.post("/auth/users", json=body).status_code for _ in range(2)] == [201, 409]
    assert "password" not in api.get("/auth/users").text
    ann, elsewhere = Client(api), Client(api)
    for browser in (ann, elsewhere):
        browser.log_in_as("ann", "long enough", "/auth/login")
    ann.read("/variables", expect=403)
    api.patch("/auth/users/ann", json={"roles": ["Op"]})
    ann.read("/variables")
    change = {"current_password": "long enough", "new_password": "another one"}
    assert ann.post("/auth/password", json=change | {"current_password": "guess"}).status_code == 400
    assert ann.post("/auth/password", json=change).status_code == 204
    assert (ann.get("/auth/me").status_code, elsewhere.get("/auth/me").status_code) == (200, 401)
    assert api.patch("/auth/users/admin", json={"roles": ["Op"]}).status_code == 409
    assert api.delete("/auth/users/admin").status_code == 409
    assert api.delete("/auth/users/ann").status_code == 204
    api.post("/auth/users", json=body)
    ann.read("/dags", expect=401)  # A new user of the same name is someone else.
    assert "long enough" not in api.get("/api/v2/eventLogs").text


def test_a_generated_password_does_not_undo_a_change(store):
    ensure_admin(store, "generated", chosen=False)
    ensure_admin(store, "of another server", chosen=False)
    with store.read() as db:
        assert users.matches(users.get(db, "admin").password_hash, "generated")


def test_passwords_can_be_switched_off(api):
    client = Client(api, app=another_server(api, api_auth__password_login="false"))
    assert (client.log_in_as("admin").status_code, client.get("/auth/methods").json()["password"]) == (403, False)


def test_a_path_prefix_may_be_passed_on_or_taken_off(api):
    client = Client(api, app=another_server(api, api__base_url="https://example.com/flow/"))
    client.headers["Host"] = "example.com"
    for path, status in [("/flow/api/v2/version", 200), ("/api/v2/version", 200), ("/api/v2/flow/version", 404)]:
        assert client.get(path).status_code == status
    cookie = client.log_in_as("admin", path="/flow/auth/login").headers.get_list("set-cookie")[0]
    assert {"Secure", "Path=/flow"} <= set(cookie.split("; "))
