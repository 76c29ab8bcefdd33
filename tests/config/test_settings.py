import pytest

from tradewind.config import load_settings
from tradewind.model.errors import Invalid


def load(home, **environment):
    return load_settings({"TRADEWIND_HOME": str(home), **environment})


def test_each_source_beats_those_after_it(tmp_path):
    found = []
    (tmp_path / "airflow.cfg").write_text("[core]\nparallelism = 1\n")
    found.append(load(tmp_path))
    (tmp_path / "tradewind.cfg").write_text("[core]\nparallelism = 2\n")
    found.append(load(tmp_path))
    found.append(load(tmp_path, AIRFLOW__CORE__PARALLELISM="3"))
    found.append(load(tmp_path, AIRFLOW__CORE__PARALLELISM="3", TRADEWIND__CORE__PARALLELISM="4"))
    assert [settings.core.parallelism for settings in found] == [1, 2, 3, 4]


def test_airflows_database_and_keys_are_never_taken(tmp_path):
    (tmp_path / "airflow.cfg").write_text("[database]\nurl = postgresql://airflow\n[core]\nfernet_key = theirs\n")
    settings = load(tmp_path, AIRFLOW__DATABASE__URL="postgresql://airflow")
    assert (settings.database_url, settings.core.fernet_key) == (f"sqlite:///{tmp_path}/tradewind.db", "")


def test_a_file_as_windows_saves_it(tmp_path):
    (tmp_path / "tradewind.cfg").write_bytes(b"\xef\xbb\xbf[Core]\r\nParallelism =  7 \r\nload_examples = False\r\n")
    assert (load(tmp_path).core.parallelism, load(tmp_path).core.load_examples) == (7, False)


@pytest.mark.parametrize(
    ("name", "text"),
    [("AIRFLOW__CORE__PARALLELISM", "many"), ("TRADEWIND__API__PORT", "70000"), ("AIRFLOW__CORE__LOAD_EXAMPLES", "si")],
)
def test_a_bad_value_is_named_with_its_source(tmp_path, name, text):
    with pytest.raises(Invalid, match=f"{name} is '{text}'"):
        load(tmp_path, **{name: text})
