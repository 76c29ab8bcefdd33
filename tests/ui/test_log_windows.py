import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tradewind.model.logs import task_log
from tradewind.queries import instances, logs
from tradewind.queries.views import log_windows
from tradewind.queries.views.log_windows import Wanted

STAMP = "2024-01-01T00:00:00.000000Z "
LOG = "/dags/shop/dagRuns/r/taskInstances/a/log"
TRACEBACK = ["Traceback (most recent call last):", '  File "a.py", line 1', "ValueError: Öl"]


class Text(logs.Log):
    def __init__(self, lines):
        self.data = "".join(f"{STAMP}{line}\n" for line in lines).encode()
        self.size = len(self.data)

    def _read(self, start, stop):
        return self.data[start:stop]


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["", "Öl", "DEBUG a - öl", "INFO a - ERROR b", "WARNING a - b", "ERROR a - ÖL"]), max_size=40
    ),
    st.builds(Wanted, st.integers(1, 5), st.sampled_from(["", "öl"]), st.sampled_from(["debug", "info", "error"])),
    st.sampled_from([0, 9]),
)
def test_paging_either_way_gives_each_wanted_line_once(lines, wanted, seconds):
    dropped = {"debug": (), "info": ("DEBUG",), "error": ("",)}[wanted.level]
    kept = [line for line in lines if line.startswith("ERROR") or not line.startswith(dropped)]
    expected = [line.rpartition(" - ")[2] for line in kept if wanted.search in line.lower()]
    log, forward, backward = Text(lines), [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "PIECE_BYTES", 400)
        patch.setattr(log_windows, "_SCAN_SECONDS", seconds)
        start, end = 0, log.size
        while start < log.size:
            _, start, found = log_windows.after(log, start, wanted)
            forward += found
        while end:
            end, _, found = log_windows.before(log, end, wanted)
            backward[:0] = found
    assert [line.text for line in forward] == expected
    assert forward == backward


def test_the_error_of_a_log_too_long_to_scan_is_found_at_its_end(monkeypatch):
    monkeypatch.setattr(logs, "PIECE_BYTES", 8000)
    monkeypatch.setattr(log_windows, "_SCAN_SECONDS", 0)
    log = Text(["fine"] * 1000 + TRACEBACK + ["tidying up"] * 20)
    assert log_windows.first_error(log) == log.data.index(f"{STAMP}Traceback".encode())
    assert log_windows.first_error(Text(["fine"] * 1000)) is None


def test_a_log_opens_at_its_traceback_and_can_be_downloaded(api, view):
    api.trigger()
    api.set_instances({"task_id": "a"}, try_number=1, state="failed")
    with api.store.read() as db:
        row = instances.locate(db, "shop", "r", "a", -1)
    path = api.settings.logs_folder / task_log("shop", row.uid, "a", row.serial, 1)
    assert view(LOG, at="error")["lines"] == []
    path.parent.mkdir(parents=True)
    path.write_bytes(data := Text(["x" * 30_000, "INFO a - one", *TRACEBACK, "after"]).data)
    window = view(LOG, at="error", limit=5)
    assert [line["level"] for line in window["lines"]] == [None, "info", "error", "error", "error"]
    assert window["error_at"] == data.index(f"{STAMP}Traceback".encode())
    assert [line["text"] for line in view(LOG, level="error")["lines"]] == TRACEBACK
    assert [line["text"] for line in view(LOG, contains="öL", start=0)["lines"]] == TRACEBACK[2:]
    assert view(LOG, limit=1, start=0)["lines"][0]["text"].endswith("x… (the download has 10,000 more characters)")
    download = api.get(f"/ui{LOG}/download")
    assert (download.content, download.headers["content-disposition"]) == (
        data,
        'attachment; filename="shop-r-a-try1.log"',
    )
    view(LOG, try_number=2, expect=404)
