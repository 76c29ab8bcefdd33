"""fetch.py FOLDER PROVIDER...: unpack Airflow's example DAGs, and the tests of these providers' pinned versions."""

import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PINS = dict(re.findall(r"^(\S+)==(\S+)", (Path(__file__).parent.parent / "requirements.txt").read_text(), re.M))
WHEELS = {
    "core": ("apache-airflow-core==3.4.1", "airflow/example_dags"),
    "standard": ("apache-airflow-providers-standard==1.23.0", "airflow/providers/standard/example_dags"),
}


def fetch(folder, name):
    package = f"apache-airflow-providers-{name}"
    requirement, part = WHEELS.get(name) or (f"{package}=={PINS[package]}", "*/tests")
    target, stamp = folder / name, folder / f".{requirement}"
    if stamp.exists():
        return
    form = ["--only-binary=:all:"] if name in WHEELS else [f"--no-binary={package}"]
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "--quiet", "--disable-pip-version-check", "--no-deps", "--no-build-isolation", *form]
        subprocess.run([sys.executable, "-m", "pip", *download, "--dest", scratch, requirement], check=True)
        [archive] = Path(scratch).iterdir()
        shutil.unpack_archive(archive, scratch, "zip" if name in WHEELS else "gztar")
        shutil.rmtree(target, ignore_errors=True)
        shutil.move(next(Path(scratch).glob(part)), target)
    for old in folder.glob(f".{requirement.partition('==')[0]}==*"):
        old.unlink()
    stamp.touch()


if __name__ == "__main__":
    root = Path(sys.argv[1])
    root.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: fetch(root, name), [*WHEELS, *sys.argv[2:]]))
