"""The code blocks of the README and the manual."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
SHELL = ("sh", "console", "dockerfile")


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def commands(self):
        text = self.text.replace("\\\n", " ")
        prompt = {"console": r"\$ ", "dockerfile": "RUN "}.get(self.language)
        return re.findall(rf"(?m)^{prompt}(.*)", text) if prompt else text.splitlines()

    @property
    def output(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "console" else []
        return [line for line in lines if line and not line.startswith("$ ")]


def blocks_of(page):
    text = PAGES[page].read_text()
    for found in re.finditer(r"(?ms)^ *```(\w*)\n(.*?)^ *```", text):
        yield Block(page, text.count("\n", 0, found.start()) + 1, *found.groups())


BLOCKS = [block for page in PAGES for block in blocks_of(page)]
