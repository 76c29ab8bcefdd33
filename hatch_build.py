"""Builds the web UI into the package, unless it has been built from these very sources."""

import fcntl
import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
SOURCES, BUILT = ROOT / "ui", ROOT / "src/tradewind/api/static"
STAMP = BUILT / ".sources"
OLDEST_NODE = (20, 19)


def sources_digest():
    files = [
        Path(__file__).resolve(),
        *(SOURCES / name for name in ["index.html", "package-lock.json", "vite.config.ts"]),
    ]
    files += sorted(path for folder in ["src", "public"] for path in (SOURCES / folder).rglob("*") if path.is_file())
    digest = hashlib.sha256()
    for path in files:
        if not path.name.endswith(".d.ts"):  # Types, some of them generated, change nothing that is built.
            digest.update(f"{path.relative_to(ROOT)} {path.stat().st_size} ".encode() + path.read_bytes())
    return digest.hexdigest()


def npm(*arguments):
    version = shutil.which("node") and shutil.which("npm") and subprocess.check_output(["node", "--version"], text=True)
    if not version or tuple(map(int, version.lstrip("v").split(".")[:2])) < OLDEST_NODE:
        sys.exit(
            "Building Tradewind's web UI from a clone needs Node.js {}.{} or newer, with npm: install it from "
            "https://nodejs.org, or install Tradewind from a wheel or an sdist, which hold the UI.".format(*OLDEST_NODE)
        )
    if subprocess.run(["npm", *arguments], cwd=SOURCES, stdout=sys.stderr).returncode:
        sys.exit(f"The web UI was not built, since `npm {' '.join(arguments)}` failed in {SOURCES}.")


def install_packages():
    lock, installed = SOURCES / "package-lock.json", SOURCES / "node_modules/.installed"
    if not installed.exists() or installed.read_bytes() != lock.read_bytes():
        npm("ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error")
        shutil.copy(lock, installed)


def build():
    fcntl.flock(lock := os.open(SOURCES, os.O_RDONLY), fcntl.LOCK_EX)
    try:
        if STAMP.exists() and STAMP.read_text() == sources_digest():
            return
        print("Building the web UI ...", file=sys.stderr)
        digest = sources_digest()
        install_packages()
        npm("run", "--silent", "build", "--", "--logLevel=error")
        for path in list(BUILT.rglob("*")):
            if path.suffix in (".js", ".css", ".svg"):
                path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
        STAMP.write_text(digest)
    finally:
        os.close(lock)


if __name__ == "__main__":
    if "--with-packages" in sys.argv:
        install_packages()
    build()
else:
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class WebUi(BuildHookInterface):
        def initialize(self, version, build_data):
            # An editable install serves whatever scripts/build-ui built last. An sdist comes with the UI built.
            if version != "editable" and not (ROOT / "PKG-INFO").exists():
                build()
            build_data["artifacts"].append(f"/{BUILT.relative_to(ROOT)}")
