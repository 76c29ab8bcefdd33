"""Simulate the real schedulers, workers, operations and store under faults. Odd seeds are fleets."""

import argparse
import subprocess
import sys
import time

from tests.simulation import planted

_AGAIN, _QUIET = (sys.executable, "-m", __package__), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def main():
    parser = argparse.ArgumentParser(prog="scripts/simulate", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, metavar="N", help="how many seeds to run (1000)")
    parser.add_argument("--from", dest="first", type=int, default=0, metavar="K", help="the first seed (0)")
    parser.add_argument("--replay", type=int, nargs="+", metavar="SEED", help="run these, and print all that happens")
    parser.add_argument("--postgres", action="store_true", help="use a throwaway PostgreSQL, not SQLite in memory")
    parser.add_argument("--planted", action="store_true", help="plant each known bug in turn: all must be caught")
    parser.add_argument("--plant", choices=planted.BUGS, help="plant this bug, and stop when it is caught")
    options = parser.parse_args()
    if options.planted:
        others = [each for each in sys.argv[1:] if each != "--planted"]
        codes = [subprocess.call([*_AGAIN, "--plant", bug, *others]) for bug in planted.BUGS]
        print(f"{codes.count(0)} of {len(codes)} planted bugs were caught")
        return any(codes)
    if options.plant:
        planted.plant(options.plant)
    from tests.simulation.histories import simulator  # Not before the bug is in place.

    seeds = options.replay or range(options.first, options.first + options.seeds)
    with simulator(options.postgres) as simulate:
        return hunt(simulate, seeds, options.plant) if options.plant else run(simulate, seeds, bool(options.replay))


def hunt(simulate, seeds, bug):
    others = [each for each in sys.argv if each == "--postgres"]
    for history in map(simulate, seeds):
        # A seed that fails without the bug as well shows nothing.
        if history.problem and subprocess.call([*_AGAIN, "--replay", str(history.seed), *others], **_QUIET) == 0:
            print(f"{bug}: caught by seed {history.seed}, {history.problem.splitlines()[0]}")
            return False
    print(f"{bug}: NOT caught by {len(seeds)} seeds")
    return True


def run(simulate, seeds, tells_all):
    failed, began = 0, time.process_time()
    for count, history in enumerate(map(simulate, seeds), 1):
        failed += bool(history.problem)
        if tells_all:
            print(history.story)
        if history.problem:
            print(f"seed {history.seed} (see it with --replay {history.seed}): {history.problem}", flush=True)
        if count % 250 == 0 or count == len(seeds):
            cost = (time.process_time() - began) / count
            print(f"{count - failed} of {count} seeds passed, at {cost:.2f} s of CPU each", file=sys.stderr, flush=True)
    return bool(failed)


sys.exit(main())
