import msgspec
import pytest

from tradewind.config import load_settings
from tradewind.config.executors import Executors
from tradewind.executors.mirror import Mirror
from tradewind.model.code import digest_of
from tradewind.model.errors import Invalid


def executors(text):
    return Executors(load_settings({"AIRFLOW__CORE__EXECUTOR": text, "TRADEWIND_HOME": "/nonexistent"}))


@pytest.mark.parametrize(
    ("configured", "named", "queue", "expected"),
    [
        ("CeleryExecutor, KubernetesExecutor", None, "kubernetes", "CeleryExecutor"),
        ("CeleryKubernetesExecutor", None, "kubernetes", "KubernetesExecutor"),
        ("LocalKubernetesExecutor", None, "default", "LocalExecutor"),
        ("LocalExecutor,pods:KubernetesExecutor", "pods", "default", "KubernetesExecutor"),
        ("airflow.providers.celery.executors.celery_executor.CeleryExecutor", "CeleryExecutor", "q", "CeleryExecutor"),
    ],
)
def test_a_task_gets_its_executor(configured, named, queue, expected):
    assert executors(configured).of_task(named, queue) == expected


def test_an_unknown_executor_is_refused():
    with pytest.raises(Invalid, match=r"names 'DaskExecutor'.*CeleryExecutor"):
        executors("DaskExecutor")


def test_a_mirror_fetches_only_what_differs_also_after_a_restart(tmp_path):
    stored, fetched = {}, []

    def follow(mirror, files):
        manifest = msgspec.json.encode({name: digest_of(content) for name, content in files.items()})
        stored.update({digest_of(content): content for content in [manifest, *files.values()]})
        fetched.clear()
        mirror.follow(digest_of(manifest), fetch)
        assert {str(p.relative_to(tmp_path)): p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()} == files
        return sorted(fetched[1:])

    def fetch(digests):
        fetched.append(stored[digests[0]])
        return {digests[0]: stored[digests[0]]}

    mirror = Mirror(tmp_path)
    assert follow(mirror, {"dags/a.py": b"1", "dags/x/b.sql": b"2", "plugins/c.py": b"2"}) == [b"1", b"2"]
    assert follow(mirror, {"dags/a.py": b"1", "dags/x": b"3"}) == [b"3"]
    assert follow(Mirror(tmp_path), {"dags/a.py": b"1", "dags/x/y/z.py": b"4"}) == [b"4"]
