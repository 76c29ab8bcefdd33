"""The manual leads only to what exists: its links, its commands and flags, and every setting."""

import functools
import re
from pathlib import Path

import pytest
import typer

from tradewind import cli
from tradewind.cli.common import idle_flags
from tradewind.config import Settings

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    page for where in ("*.md", "docs/*.md", "*/README.md", "examples/*/README.md") for page in ROOT.glob(where)
)
PAGES = [page for page in PAGES if not page.parent.name.startswith(".")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield target, (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose(page))
    }


def shown_commands(page):
    """The words after `tradewind`, in inline code and in shell blocks. Inline, `dags list` counts too."""
    lines = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]
    groups = "|".join(name for name, each in program().commands.items() if hasattr(each, "commands"))
    # The differences name commands that only Airflow has.
    ours = re.findall(r"`([^`]+)`", prose(page).partition("## Differences from Airflow")[0])
    ours = [span for span in ours if not re.match(rf"airflow ({groups}) ", span)]  # These are Airflow's own.
    lines += [f"tradewind {' '.join(span.split())}" for span in ours if re.match(rf"({groups}) [a-z]", span)]
    for language, block in FENCED.findall(page.read_text()):
        if language in ("sh", "console", "dockerfile"):
            lines += block.replace("\\\n", " ").splitlines()
    for line in lines:
        for words in re.findall(r"(?:^\s*|\$ |\$\(|RUN |&& |bin/)tradewind ([^#|>;&)]+)", line):
            yield re.sub(r"""'[^']*'|"[^"]*"|[\[\]]""", " ", words).split()


@functools.cache
def program():
    app = typer.Typer(callback=lambda: None)
    for each in cli._apps(""):
        app.add_typer(each)
    root = typer.main.get_command(app)
    for group_name, group in root.commands.items():
        for name, command in getattr(group, "commands", {}).items():
            idle_flags.allow(f"{group_name} {name}", command)
    return root


def unknown_in(words):
    command = program()
    while hasattr(command, "commands") and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        if words[0] not in command.commands:
            return words[:1]
        command, words = command.commands[words[0]], words[1:]
    known = {"-h", "--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
    if command.context_settings.get("ignore_unknown_options"):
        return []
    return [word for word in words if re.match(r"--?[a-zA-Z]", word) and word.partition("=")[0] not in known]


@each_page
def test_links_resolve(page):
    broken = [
        text for text, path, anchor in links(page) if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@each_page
def test_commands_and_flags_exist(page):
    assert {" ".join(words): unknown for words in shown_commands(page) if (unknown := unknown_in(words))} == {}


def test_a_wrong_command_or_flag_would_be_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("`tradewind dags\nlsit`\n```sh\nKEY=$(tradewind dags trigger a --run-id b --wiat) # -x\n```\n")
    assert list(map(unknown_in, shown_commands(page))) == [["lsit"], ["--wiat"]]


def test_every_setting_is_described():
    page = ROOT / "docs/settings.md"
    text = "".join(path.read_text() for path in {page, *(path for _, path, _ in links(page) if path.is_file())})
    described = set(re.findall(r"`(?:\[\w+\] )?(\w+)[` ]", text))
    sections = {name: getattr(kind, "__struct_fields__", ()) for name, kind in Settings.__annotations__.items()}
    assert [(name, key) for name, keys in sections.items() for key in keys if key not in described] == []
