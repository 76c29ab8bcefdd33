import os

from tradewind.parsing.watcher import Watcher


def test_a_swap_of_a_link_above_the_folder_is_heard_at_once(tmp_path):
    for release in ("v1", "v2"):
        (tmp_path / release / "dags").mkdir(parents=True)
    (tmp_path / "current").symlink_to("v1")
    (tmp_path / "next").symlink_to("v2")
    watcher = Watcher({"dags": tmp_path / "current" / "dags"})
    watcher.watch_for_roots()
    os.replace(tmp_path / "next", tmp_path / "current")
    watcher.read()
    assert watcher.take() == {"dags"}
