import copy
import pickle
import sys
import types

import pytest
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from fsspec.implementations.memory import MemoryFileSystem

from tradewind import DAG, BaseOperator, ObjectStoragePath
from tradewind.sdk import object_storage, providers, serde


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """A provider of s3:// and gs:// that keeps each Connection's objects in a folder. Lists what it has opened."""
    calls = []

    def get_fs(conn_id, storage_options=None):
        calls.append(conn_id)
        (tmp_path / conn_id / "bucket").mkdir(parents=True, exist_ok=True)
        return DirFileSystem(tmp_path / conn_id, LocalFileSystem(auto_mkdir=True))

    module = types.SimpleNamespace(schemes=["s3", "gs"], get_fs=get_fs)
    monkeypatch.setitem(sys.modules, "shelf", module)
    monkeypatch.setattr(providers, "declared", lambda kind: [("a", "not_installed"), ("b", "shelf")])
    monkeypatch.setattr(object_storage, "_stores", {})
    object_storage._provided.cache_clear()
    yield calls
    object_storage._provided.cache_clear()


def test_a_path_names_its_connection_and_opens_it_only_when_used(opened, tmp_path):
    path = (ObjectStoragePath("s3://one@bucket/") / "in" / "a@b?.txt").with_suffix(".csv")
    assert path == ObjectStoragePath("s3://bucket/in/a@b?.csv", conn_id="one")
    assert path != ObjectStoragePath("s3://bucket/in/a@b?.csv", conn_id="two")
    assert (str(path), path.bucket, path.key) == ("s3://one@bucket/in/a@b?.csv", "bucket", "in/a@b?.csv")
    assert opened == []
    path.write_text("héllo")
    assert (tmp_path / "one/bucket/in/a@b?.csv").read_text() == "héllo"
    assert (list(path.parent.iterdir()), path.stat().st_size, opened) == ([path], 6, ["one"])
    assert not ObjectStoragePath(path, conn_id="two").exists()


def test_it_survives_xcom_copies_and_pickles(opened):
    path = ObjectStoragePath("s3://one@bucket/a", version_aware=True)
    for twin in (serde.decode(serde.encode([path]))[0], copy.deepcopy(path), pickle.loads(pickle.dumps(path))):
        assert (twin, twin.conn_id, dict(twin.storage_options)) == (path, "one", {"version_aware": True})


def test_it_is_rendered_in_a_templated_field(opened):
    with DAG("d"):
        operator = BaseOperator(task_id="t")
    rendered = operator.render_template([ObjectStoragePath("s3://one@bucket/{{ day }}/a")], {"day": "monday"})
    assert rendered == [ObjectStoragePath("s3://one@bucket/monday/a")]


def test_copying_and_moving_between_stores(opened, tmp_path):
    local = ObjectStoragePath(tmp_path / "local.txt")
    local.write_text("x")
    local.copy("s3://one@bucket/deep/er/a.txt")
    folder = ObjectStoragePath("s3://one@bucket/deep")
    with pytest.raises(IsADirectoryError, match="recursive=True"):
        folder.move("gs://two@bucket/")
    for perhaps_itself in ("s3://two@bucket/", "s3://two@bucket/deep", "s3://two@bucket/deep/inside"):
        with pytest.raises(ValueError, match="may be one place"):
            folder.move(perhaps_itself, recursive=True)
    folder.move("gs://two@bucket/", recursive=True)
    assert not folder.exists()
    ObjectStoragePath("gs://two@bucket/deep/er/a.txt").copy(f"file://{tmp_path}/back.txt")
    assert (tmp_path / "back.txt").read_text() == "x"


def test_a_connection_is_never_silently_ignored(opened):
    with pytest.raises(ValueError, match="No installed provider opens memory://"):
        ObjectStoragePath("memory://one@bucket/a").exists()
    object_storage.attach("memory", "one", fs=MemoryFileSystem())
    assert not ObjectStoragePath("memory://one@bucket/a").exists()
