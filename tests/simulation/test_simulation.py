import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation import planted


def simulate(*arguments):
    """In a process of its own, since it rewires Tradewind."""
    command, root = [sys.executable, "-m", "tests.simulation", *map(str, arguments)], Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, env=os.environ | {"PYTHONHASHSEED": "0"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    return done


@pytest.mark.parametrize("first", [0, 15])
def test_the_invariants_hold(first):
    assert "15 of 15 seeds passed" in simulate("--from", first, "--seeds", 15).stderr


def test_a_seed_replays_exactly_whatever_ran_before_it():
    alone = simulate("--replay", 4, 5).stdout
    assert alone.count("\n") > 200
    assert simulate("--replay", 7, 4, 5).stdout.endswith(alone)


def test_a_planted_bug_is_caught():
    assert "invariant 1" in simulate("--plant", "overlapping-tries", "--seeds", 40).stdout


@pytest.mark.parametrize("bug", planted.BUGS)
def test_each_bug_can_still_be_planted(bug):
    path, text = planted.planted_in(bug)
    assert compile(text, path, "exec") and text != Path(path).read_text()
