"""Every code block of the README and the manual works. A new one is run as it stands, unless pages.py says more."""

import configparser
import json
import logging
import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

import pytest
import yaml

from integration.manual.blocks import BLOCKS, PAGES, ROOT, SHELL
from integration.manual.pages import COMMANDS, CONNECTIONS, FILES, OTHERS, Given
from tests.cli.test_manual import program
from tests.support.server import PROGRAM, Server, until
from tradewind.config import Settings, load_settings
from tradewind.config.airflow_keys import MOVED
from tradewind.monitoring.logs import JsonLines

# Those that providers and the standard library read for themselves.
THEIR_SECTIONS = ("common.io", "cosmos", "standard")
PATIENCE = 300


def entry_for(block, table):
    return next((value for (page, words), value in table.items() if page == block.page and words in block.text), None)


def text_of(page, words):
    (block,) = (block for block in BLOCKS if block.page == page and words in block.text)
    return block.text


class Home(Server):
    """A new installation, whose settings are the defaults but for its port and its patience."""

    def __init__(self, given):
        settings = {"dags_are_paused_at_creation": True, "load_examples": not given.files}
        settings["dagbag_import_timeout"] = PATIENCE
        super().__init__(settings={f"core.{key}": value for key, value in settings.items()})
        self.given = given
        del self.env["AIRFLOW__CORE__DAGS_FOLDER"]
        self.env |= {"HOME": str(self.home), "CURL_HOME": str(self.home)}
        for name, file in CONNECTIONS.items():
            self.env[name] = json.dumps({"conn_type": "sqlite", "host": str(self.home / file)})
        for path, text in given.files.items():
            self.write(path, text.replace("<HOME>", str(self.home)))

    def filled(self, text):
        for placeholder, value in self.given.fill.items():
            assert placeholder in text, "pages.py fills in what is no longer there"
            text = text.replace(placeholder, value)
        return text.replace("<HOME>", str(self.home)).replace("localhost:8080", self.http.base_url.netloc.decode())

    def call(self, *command):
        """`input` answers a question for a password."""
        done = subprocess.run(command, env=self.env, cwd=self.home, input=b"a password\n", capture_output=True)
        output = (done.stdout + done.stderr).decode()
        assert done.returncode == 0, output
        return output


@pytest.mark.parametrize("key", [*FILES, *OTHERS], ids=" ".join)
def test_each_entry_is_about_one_block(key):
    assert text_of(*key)
    assert not OTHERS.get(key, "").startswith("test_") or OTHERS[key] in globals()


@pytest.mark.parametrize("block", [b for b in BLOCKS if b.language not in SHELL and not entry_for(b, OTHERS)], ids=str)
def test_file(block):
    given = entry_for(block, FILES) or Given()
    indent = re.search(r"(?m)^( *).*BLOCK", given.frame)[1]
    text = given.frame.replace("BLOCK", textwrap.indent(block.text, indent).strip())
    names = {"python": "dags/a.py", "yaml": "dags/a.dag.yaml", "json": "dags/a.dag.json", "toml": "dags/lint.toml"}
    named = re.match(r"# ((?:dags|plugins)/[^\s,]+)", block.text)
    with Home(given) as home:
        text = home.filled(text)
        if block.language == "ini":
            home.write("tradewind.cfg", text)
            (written := configparser.RawConfigParser()).read_string(text)
            ours = {
                (name, key.removesuffix("_cmd"))
                for name in written
                if name not in THEIR_SECTIONS
                for key in written[name]
            }
            assert load_settings({"TRADEWIND_HOME": str(home.home)}).given == ours
        elif "def test_" in text:
            home.write("test_it.py", text)
            assert "1 passed" in home.call(sys.executable, "-m", "pytest")
        else:
            assert block.language in names, "name its language, or list it in OTHERS"
            home.write(named[1] if named else names[block.language], text)
            if block.language == "toml":
                home.write("dags/a.dag.yaml", "tasks: [{id: t}]")
                home.call(PROGRAM, "lint")
            else:
                home.call(
                    PROGRAM, "python", Path(__file__).with_name("run_dags.py"), "load" if given.not_run else "run"
                )


def shell_functions(given):
    """They stand in for the stubs, noting each call in `stubbed`, and expect the failures."""
    note = """jq -cn '{words: $ARGS.positional, env: $ENV}' --args -- {program} "$@" >>stubbed; echo stub"""
    for name in {command.split()[0] for command in (*given.stubs, *given.failing)}:
        cases = [f"{shlex.quote(each)}*) {note.replace('{program}', name)};;" for each in given.stubs]
        cases += [f'{shlex.quote(each)}*) command {name} "$@" && return 9 || [ $? = 1 ];;' for each in given.failing]
        yield f'{name}() {{ case "{name} $*" in {" ".join(cases)} *) command {name} "$@";; esac; }}'


def parse(words, environment):
    command = program()
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    with mock.patch.dict(os.environ, environment):
        command.make_context("tradewind", words)


@pytest.mark.parametrize("page", sorted({*COMMANDS, *(block.page for block in BLOCKS if block.language in SHELL)}))
def test_commands(page):
    given, blocks = COMMANDS.get(page, Given()), [b for b in BLOCKS if b.page == page and b.language in SHELL]
    assert blocks, "pages.py lists a page that has no commands"
    with Home(given) as home, mock.patch("acceptance.engine.PASSWORD", "PASSWORD"):
        home.env["TRADEWIND_ADMIN_PASSWORD"] = "PASSWORD"
        home.write(".curlrc", "fail-with-body\nnoproxy = *\n")
        (home.home / ".venv").symlink_to(sys.prefix)
        stubbed = home.write("stubbed", "")
        if given.server:
            home.start()
            count = sum(path.startswith("dags/") for path in given.files) or len(
                [*ROOT.glob("src/*/example_dags/*.py")]
            )
            until("the DAGs", lambda: home.api("GET", "/dags")["total_entries"] >= count, PATIENCE)
            until(
                "a scheduler", lambda: home.api("GET", "/monitor/health")["scheduler"]["status"] == "healthy", PATIENCE
            )
        script = home.filled("\n".join(line for block in blocks for line in block.commands))
        output = home.call("bash", "-euo", "pipefail", "-c", "\n".join([*shell_functions(given), given.before, script]))
        calls = [json.loads(line) for line in stubbed.read_text().splitlines()]

    for call in calls:
        if call["words"][0] == "tradewind":
            parse(call["words"][1:], call["env"])
    assert [stub for stub in given.stubs if not any(" ".join(c["words"]).startswith(stub) for c in calls)] == []
    assert all((ROOT / stub).is_file() for stub in given.stubs if "/" in stub)
    really_run = [block for block in blocks if not any(line.startswith((*given.stubs,)) for line in block.commands)]
    assert [
        line for block in really_run for line in block.output if line not in output and line not in given.maybe
    ] == [], output


@pytest.mark.parametrize("page", PAGES)
def test_settings_exist(page):
    text = PAGES[page].read_text()
    named = {(a.lower(), b.lower()) for a, b in re.findall(r"\b(?:TRADEWIND|AIRFLOW)__([A-Z_]+?)__([A-Z_]+)", text)}
    named |= set(re.findall(r"`\[([a-z_.]+)\]\s+([a-z_]+)", text))
    known = {
        (name, key) for name, kind in Settings.__annotations__.items() for key in getattr(kind, "__struct_fields__", ())
    }
    # A placeholder, what alerts read as any author's code could, and one to set in Airflow.
    known |= {*MOVED, ("section", "key"), ("email", "subject_template"), ("api", "auth_backends")}
    plain = {(name, re.sub("^(url)_(cmd|secret)$", r"\1", key)) for name, key in named if name not in THEIR_SECTIONS}
    assert plain - known == set()


def test_the_bulk_request():
    with Home(Given()) as home:
        home.start()
        reply = home.api("PATCH", "/variables", json.loads(text_of("api.md", '"actions"')))
        assert (reply["create"], reply["delete"]["errors"]) == ({"success": ["region"], "errors": []}, [])


def test_the_log_line():
    shown = json.loads(text_of("monitoring.md", '"timestamp"'))
    record = logging.LogRecord("tradewind", logging.ERROR, "", 0, shown["event"], (), None)
    written = json.loads(JsonLines().format(record))
    assert written | {"timestamp": shown["timestamp"], "pid": shown["pid"]} == shown


def test_the_scrape():
    """scripts/test-access has a real Prometheus read these rules and scrape a server."""
    shown = yaml.safe_load(text_of("monitoring.md", "scrape_configs"))
    assert all((ROOT / "deploy/monitoring" / name).is_file() for name in shown["rule_files"])
    assert shown["scrape_configs"][0]["authorization"]["credentials_file"] in text_of("monitoring.md", "api-keys")


def test_the_charts_values():
    """scripts/test-kubernetes installs the chart."""

    def unknown(shown, known):
        for key, value in shown.items():
            if key not in known:
                yield key
            elif isinstance(value, dict) and known[key]:
                yield from unknown(value, known[key])

    shown = yaml.safe_load(text_of("production.md", "databaseSecret"))
    assert list(unknown(shown, yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text()))) == []
