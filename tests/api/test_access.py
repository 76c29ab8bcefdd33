import time

import jwt

from tradewind.api import sessions
from tradewind.api.server import ensure_admin
from tradewind.config.keys import jwt_secret
from tradewind.store.database import Store


def test_login(api):
    assert api.log_in().status_code == 201
    assert api.log_in("wrong").status_code == 401
    assert api.log_in("").status_code == 400
    assert api.post("/auth/token", json={"username": "nobody", "password": "pw"}).status_code == 401
    assert api.post("/auth/token", data={"username": "admin", "password": "pw"}).status_code == 201
    assert api.post("/auth/token", json={"username": "admin", "password": "x" * 20_000}).status_code == 413


def test_logout_ends_that_session_alone_and_outlasts_a_restart(api):
    other = {"Authorization": f"Bearer {api.log_in().json()['access_token']}"}
    api.read("/dags")
    assert api.post("/auth/logout").status_code == 204
    api.read("/dags", expect=401)
    restarted = type(api)(api.settings, api.store)
    assert restarted.get("/api/v2/dags", headers=api.headers).status_code == 401
    assert restarted.get("/api/v2/dags", headers=other).status_code == 200


def test_a_new_password_ends_sessions_and_the_same_one_does_not(api, monkeypatch):
    monkeypatch.setattr(sessions, "RECHECK_SECONDS", 0)
    ensure_admin(api.store, "pw")
    api.read("/dags")
    ensure_admin(api.store, "another")
    api.read("/dags", expect=401)
    assert api.log_in("another").status_code == 201


def test_expired_and_foreign_tokens(api):
    claims = jwt.decode(api.headers["Authorization"][7:], options={"verify_signature": False})
    for token, status in [
        (jwt.encode(claims | {"exp": int(time.time()) - 1}, sessions.signing_key(jwt_secret(api.settings))), 401),
        (jwt.encode(claims, sessions.signing_key("k" * 32)), 403),
        (jwt.encode(claims, None, "none"), 403),
    ]:
        assert api.get("/api/v2/dags", headers={"Authorization": f"Bearer {token}"}).status_code == status


def test_host_and_origin(api):
    for headers, status in [
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "rebound.example:8080"}, 400),
        ({"Host": "localhost:8080", "Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        reply = api.get("/api/v2/version", headers=headers)
        assert (reply.status_code, reply.headers["x-content-type-options"]) == (status, "nosniff"), headers


def test_a_database_that_is_down_is_a_503(api, tmp_path):
    down = type(api)(api.settings, Store(f"sqlite:///{tmp_path}/missing/db", lambda: ""))
    reply = down.log_in()
    assert reply.status_code == 503
    assert "missing" not in reply.text
    assert down.read("/monitor/health")["metadatabase"] == {"status": "unhealthy"}
