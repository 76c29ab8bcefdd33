"""DAGs from a real git server that wants a password. Buckets are tested in integration/live."""

import base64
import http.server
import json
import os
import subprocess
import threading

import pytest

from tests.support.server import until
from tradewind.config import load_settings
from tradewind.model.errors import Invalid
from tradewind.model.secrets import ConnectionData
from tradewind.operations import connections
from tradewind.operations.audit import Actor
from tradewind.parsing import bundles
from tradewind.parsing.folders import Folders
from tradewind.store import tables as t
from tradewind.store.schema import open_store

TOKEN = "t0ken/with$igns"
GIT = "airflow.providers.git.bundles.git.GitDagBundle"
LOCAL = {"name": "dags-folder", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle", "kwargs": {}}


class Repository(http.server.ThreadingHTTPServer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(self.server.login.encode()).decode():
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
            request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROTOCOL": "version=2"}
            env = os.environ | request | {"GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            reply = subprocess.check_output(["git", "http-backend"], env=env, input=body)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply)

        do_POST = do_GET

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.folder, self.login, self.url = folder, f"ada:{TOKEN}", f"http://127.0.0.1:{self.server_port}/.git"
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        author = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
        return subprocess.check_output(["git", *author, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text) if text else (self.folder / name).unlink()
        self.git("add", "--all")
        self.git("commit", "--message=A change")
        return self.git("rev-parse", "HEAD")

    def bundle(self, **options):
        url = self.url.replace("//", "//ada:t0ken%2Fwith$igns@")
        return json.dumps([LOCAL, {"classpath": GIT, "kwargs": {"tracking_ref": "main", "repo_url": url} | options}])


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Repository(tmp_path / "repository") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def settings_with(home, bundle):
    return load_settings({"TRADEWIND_HOME": str(home), "TRADEWIND__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": bundle})


@pytest.fixture
def copy_of(tmp_path):
    store = open_store(settings_with(tmp_path / "home", ""))

    def make(bundle):
        settings = settings_with(tmp_path / "home", bundle)
        return bundles.Copy(store, settings, bundles.configured(settings))

    def errors():
        with store.read() as db:
            return "".join(row.stack_trace for row in db.execute(t.import_error.select()))

    make.store, make.errors = store, errors
    yield make
    store.close()


def contents(copy):
    return {path.name: path.read_text() for path in copy.link.iterdir()}


def test_a_branch_a_tag_and_a_commit(repository, copy_of):
    first = repository.commit({"dags/a.py": "1", "dags/b.py": "1", "README": "1"})
    repository.git("tag", "--annotate", "v1", "--message=One")
    copy = copy_of(repository.bundle(subdir="dags"))
    assert copy.refresh() and contents(copy) == {"a.py": "1", "b.py": "1"}
    before = copy.link.resolve()
    assert copy.refresh() and copy.link.resolve() == before
    repository.commit({"dags/a.py": "2", "dags/b.py": None})
    assert copy.refresh() and contents(copy) == {"a.py": "2"}
    assert (before / "b.py").exists()
    for ref in "v1", first:
        copy = copy_of(repository.bundle(subdir="dags", tracking_ref=ref))
        assert copy.refresh() and contents(copy) == {"a.py": "1", "b.py": "1"}


def test_submodules_come_with_the_same_credentials(repository, copy_of):
    earlier = repository.commit({"shared.py": "1"})
    repository.commit({".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../.git\n'})
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{earlier},lib")
    repository.git("commit", "--message=A submodule")
    copy = copy_of(repository.bundle(submodules=True))
    assert copy.refresh() and (copy.link / "lib/shared.py").read_text() == "1"


def test_a_failed_fetch_keeps_the_code_says_so_and_shows_no_secret(repository, copy_of, caplog, tmp_path):
    repository.commit({"a.py": "1"})
    with copy_of.store.write() as db:
        given = ConnectionData(conn_id="git_default", host=repository.url, login="ada", password=TOKEN)
        connections.put(db, Actor("ada", "cli"), given)
    copy = copy_of(repository.bundle(repo_url=None))
    assert copy.refresh()
    repository.commit({"a.py": "2"})
    repository.login = "ada:changed"
    for failing in copy, copy_of(repository.bundle()):
        assert not failing.refresh() and contents(copy) == {"a.py": "1"}
        assert "last good copy" in copy_of.errors() and "Authentication failed" in copy_of.errors()
        assert "t0ken" not in copy_of.errors() + caplog.text
    repository.login = f"ada:{TOKEN}"
    for options, said in ({"tracking_ref": "mian"}, "mian"), ({"subdir": "dgas"}, "no folder 'dgas'"):
        assert not copy_of(repository.bundle(**options)).refresh() and said in copy_of.errors()
    assert copy.refresh() and contents(copy) == {"a.py": "2"} and not copy_of.errors()
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file() and b"t0ken" in path.read_bytes()]


@pytest.mark.parametrize(
    ("bundle", "said"),
    [
        ("[{", "truncated"),
        ('[{"classpath": "my.Bundle"}]', "takes one GitDagBundle"),
        (json.dumps([{"classpath": GIT}] * 2), "takes one GitDagBundle"),
        (json.dumps([{"classpath": GIT}]), "tracking_ref"),
        (json.dumps([{"classpath": GIT, "kwargs": {"tracking_ref": "main"}}]), "is not empty"),
    ],
)
def test_what_cannot_be_served_is_refused(tmp_path, bundle, said):
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/mine.py").touch()
    assert bundles.configured(settings_with(tmp_path, json.dumps([LOCAL]))) is None
    with pytest.raises(Invalid, match=said):
        bundles.configured(settings_with(tmp_path, bundle))


def test_a_scan_that_straddles_a_swap_sees_one_version(tmp_path):
    for version in "12":
        for name in "ab":
            (tmp_path / version / name).mkdir(parents=True)
            (tmp_path / version / name / "x.py").write_text(version)
    (link := tmp_path / "dags").symlink_to("1")
    folders = Folders(settings_with(tmp_path, ""))
    folders.scan()
    link.unlink()
    link.symlink_to("2")
    assert folders.scan(["dags/a/x.py"]).changed == {"dags/a/x.py", "dags/b/x.py"}


def test_a_server_follows_the_repository(repository, new_server):
    text = "from tradewind import DAG, task\nwith DAG({0!r}):\n    task(task_id='t')(lambda: {0!r})()"
    repository.commit({"one.py": text.format("one")})
    repository.login, login = "ada:not-yet", repository.login
    server = new_server(settings={"dag_processor.dag_bundle_config_list": repository.bundle(refresh_interval=0)})
    server.start()
    assert "waits for a first copy" in until("the error", server.import_errors)["(bundle)"]
    repository.login = login
    server.wait_for_dag("one")
    repository.commit({"two.py": text.format("two")})
    server.wait_for_dag("two")
    assert server.trigger("two").wait().xcom("t") == "two" and not server.import_errors()
