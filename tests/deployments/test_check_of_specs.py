import json
import subprocess

from tests.support.server import PROGRAM


def test_check_gives_specs_their_patterns(tmp_path):
    def run(*arguments):
        return subprocess.run([PROGRAM, *arguments], cwd=tmp_path, capture_output=True, text=True, timeout=120)

    assert run("init").returncode == 0
    checked = run("check", ".", "-o", "json")
    assert checked.returncode == 0, checked.stdout + checked.stderr
    (spec,) = [file for file in json.loads(checked.stdout)["files"] if file["path"].endswith("shop/orders.yaml")]
    assert spec["loads"] and spec["dags"][0]["tasks"] > 0
