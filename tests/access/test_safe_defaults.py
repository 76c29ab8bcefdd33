"""Rules that hold with no setting given: who can reach the server, and what an id can do."""

import re
from pathlib import Path

import pytest

from tests.support.simulation import dag, task
from tradewind.config import keys, load_settings
from tradewind.model.errors import Invalid, NotFound
from tradewind.model.logs import task_log
from tradewind.operations import dags
from tradewind.store import tables as t

ROOT = Path(__file__).parents[2]


def test_it_listens_on_loopback_and_each_installation_has_keys_that_only_its_owner_reads(tmp_path):
    installations = [load_settings({"TRADEWIND_HOME": str(tmp_path / name)}) for name in "ab"]
    assert {each.api.host for each in installations} == {"127.0.0.1"}
    assert len({key(each) for each in installations for key in (keys.fernet_key, keys.jwt_secret)}) == 4
    assert [path.stat().st_mode & 0o077 for path in tmp_path.glob("*/keys/*")] == [0] * 4


def test_ids_are_compared_exactly(sim):
    sim.add(*(dag(dag_id, task("a")) for dag_id in ("sales_eu", "Sales_EU", "salesXeu", "sales_eu.daily")))
    for loose in ("sales%", "SALES_EU", "sales_eu ", "sales"):
        with pytest.raises(NotFound):
            sim.trigger(loose)
    sim.do(dags.delete_dag, "sales_eu")
    assert {row.dag_id for row in sim.rows(t.dag)} == {"Sales_EU", "salesXeu", "sales_eu.daily"}


@pytest.mark.parametrize("name", ["..", "../../keys", "/etc", "a/b", "@1/w", "\0", "x" * 500])
def test_no_id_leads_a_log_out_of_its_folder(name):
    assert re.fullmatch(r"[\w-]{1,80}/uid/[\w-]{1,80}\.0\.1\.log", task_log(name, "uid", name, 0, 1))


def test_a_run_id_holds_nothing_that_a_shell_would_act_on(sim):
    sim.add(dag("d", task("a")))
    for sign in " \n;&|$`'\"\\<>()*?!#{/":
        for run_id in (f"a{sign}b", f"a{sign}"):
            with pytest.raises(Invalid):
                sim.trigger("d", run_id)
    assert not sim.rows(t.dag_run)


def test_our_examples_put_nothing_that_a_user_types_into_a_command():
    typed_into_a_command = re.compile(r"(bash_command=|bash: )[^\n]*\{\{[^}]*\b(conf|params)\b")
    assert typed_into_a_command.search('bash_command="echo {{ dag_run.conf.name }}"')
    examples = [*ROOT.glob("docs/*.md"), *ROOT.glob("src/tradewind/example_dags/**/*.[py][ya]*")]
    examples = [path for path in examples if path.suffix != ".pyc"]
    assert len(examples) > 10
    assert [path.name for path in examples if typed_into_a_command.search(path.read_text())] == []
