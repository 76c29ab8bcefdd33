import csv
import io

import pytest

from tradewind.cli import main
from tradewind.cli.common.output import show


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(capsys):
    formulas = ["=1+1", "+x", "-x", "@SUM(A1)", " =1", "\t1", "\uff1d1"]
    show([{"text": text, "number": -1.5, "=none": None} for text in [*formulas, 'a,"b"\nc', "\x1b[2J"]], "csv")
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out))
    assert header == ["text", "number", "'=none"]
    assert [row[0] for row in rows] == [*(f"'{text}" for text in formulas), 'a,"b"\nc', "\\x1b[2J"]
    assert {tuple(row[1:]) for row in rows} == {("-1.5", "")}


def test_help_puts_every_command_in_a_section(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    text = capsys.readouterr().out
    assert text.index("Operate:") < text.index("\n  dags ") < text.index("Understand:")
    assert "\n  shared " not in text
