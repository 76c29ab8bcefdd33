"""Logs in chunks, in files and in buckets read as one."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from tests.support.simulation import dag, task
from tradewind.housekeeping import log_archive
from tradewind.model.errors import Invalid
from tradewind.operations.buckets import Unreachable
from tradewind.queries import logs
from tradewind.store import logs as stored
from tradewind.store import tables as t


class Try:
    def __init__(self, sim, bucket):
        sim.add(dag("d", task("a")))
        sim.trigger("d")
        self.sim, self.store, self.bucket, self.run = sim, sim.store, bucket, sim.run().id
        self.keep_in(bucket.as_uri())
        self.path = self.open().path
        self.name = str(self.path.relative_to(self.settings.logs_folder))

    def keep_in(self, url):
        logging = replace(self.sim.settings.logging, remote_logging=True, remote_base_log_folder=url)
        self.settings = replace(self.sim.settings, logging=logging)

    def open(self):
        return logs.of_try(self.store, self.settings, "d", "r", "a", -1, None)

    def whole(self):
        log = self.open()
        return b"".join(log.blocks(0, log.size))

    def send(self, writer, offset, data):
        with self.store.write() as db:
            return stored.append(db, self.run, self.name, writer, offset, data)

    def write(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)

    def finish_long_ago(self):
        self.sim.finish_all()
        with self.store.write() as db:
            db.execute(t.dag_run.update().values(updated_at=datetime(2020, 1, 1, tzinfo=UTC)))

    def move(self):
        log_archive.move_finished(self.settings, self.store)

    def objects(self):
        return list(self.bucket.rglob("*.log"))


@pytest.fixture
def attempt(sim, tmp_path):
    return Try(sim, tmp_path / "bucket")


def lines(*texts):
    return "".join(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}Z {text}\n" for text in texts).encode()


def test_chunks_may_come_twice_overlap_or_come_early(attempt):
    assert attempt.send("1", 4, b"two\n") == 0
    assert attempt.send("1", 0, b"one\n") == attempt.send("1", 0, b"one\n") == 4
    assert attempt.send("1", 0, b"one\ntwo\nthr") == attempt.send("1", 4, b"two\n") == attempt.send("1", 11, b"") == 11
    assert attempt.whole() == b"one\ntwo\n"
    attempt.sim.finish_all()
    assert attempt.whole() == b"one\ntwo\nthr"


def test_the_same_output_through_several_servers_at_once(attempt, monkeypatch):
    monkeypatch.setattr(stored, "CHUNK_BYTES", 50)
    data = lines(*range(20))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda size: attempt.send("1", 0, data[:size]), [*range(7, len(data), 61), len(data)]))
    assert attempt.whole() == data


def test_any_range_of_a_log_in_many_places_reads_as_it_was_written(attempt, monkeypatch):
    monkeypatch.setattr(stored, "CHUNK_BYTES", 40)
    chance, written = random.Random(1), b""
    for launch in "9", None, "10", "2", None, "callback":
        data = lines(*(f"é{launch}" * chance.randrange(9) for _ in range(5)))
        attempt.send(launch, 0, data) if launch else attempt.write(data)
        written += data
        assert attempt.whole() == written
    opened = attempt.open()
    attempt.finish_long_ago()
    for _ in "before", "after":
        for start, stop in (sorted(chance.sample(range(len(written) + 9), 2)) for _ in range(30)):
            assert opened.read(start, stop) == written[start:stop]
        attempt.move()
    assert [path.read_bytes() for path in attempt.objects()] == [written]
    assert not attempt.path.parent.exists() and not attempt.sim.rows(t.log_chunk)


def test_logs_stay_while_their_run_may_write_and_while_the_bucket_fails(attempt):
    attempt.write(data := lines("one"))
    attempt.move()
    attempt.sim.finish_all()
    attempt.move()
    assert not attempt.objects()
    attempt.finish_long_ago()
    attempt.bucket.write_text("a file is in the way")
    with pytest.raises(Unreachable, match="cannot use file:"):
        attempt.move()
    attempt.keep_in("bucket/logs")
    with pytest.raises(Invalid, match="write s3://BUCKET"):
        attempt.move()
    assert attempt.whole() == data


def test_a_crash_before_the_file_is_removed_and_later_output(attempt):
    attempt.write(first := lines("one"))
    attempt.finish_long_ago()
    attempt.move()
    attempt.write(first)  # As if it had not been removed.
    assert attempt.whole() == first
    attempt.write(second := lines("two"))
    attempt.move()
    attempt.write(third := lines("three"))
    assert attempt.whole() == first + second + third
    attempt.move()
    assert attempt.whole() == first + second + third and not attempt.path.exists()


def test_several_servers_move_a_log_once(attempt):
    attempt.send("1", 0, first := lines("one"))
    attempt.write(second := lines("two"))
    attempt.finish_long_ago()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: attempt.move(), range(4)))
    assert attempt.whole() == first + second
    assert [path.read_bytes() for path in attempt.objects()] == [first + second]


def test_chunks_go_with_their_run(attempt):
    attempt.send("1", 0, b"one\n")
    with attempt.store.write() as db:
        db.execute(t.dag_run.delete())
    assert not attempt.sim.rows(t.log_chunk)
