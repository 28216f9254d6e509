"""Finds what `.ci/tools` installs. A test skips without it, but fails in CI."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TOOLS = ROOT / ".tools"


def require(path, name):
    if path and Path(path).exists():
        return Path(path)
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{name} is not installed; run .ci/tools")


def tool_file(name):
    return require(TOOLS / name, name)


def program(name):
    path = os.pathsep.join([str(TOOLS / "conda/bin"), os.environ["PATH"]])
    return require(shutil.which(name, path=path), name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """A server of its own, on loopback, with its files in a temporary folder."""

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self._pg_ctl = require(debian[-1] if debian else shutil.which("pg_ctl"), "Postgres")
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._port = free_port()
        self.url = f"postgresql://symtriage@127.0.0.1:{self._port}/postgres"

    def __enter__(self):
        self._folder = tempfile.mkdtemp(prefix="symtriage-postgres-")
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("init", "-o", "--username symtriage --auth trust --no-sync --encoding UTF8")
        self.start()
        return self

    def __exit__(self, *exception):
        self._control("stop", "--mode", "immediate", check=False)
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._control("start", "--log", "log", "-o", options)

    def stop(self):
        self._control("stop", "--mode", "fast")

    def _control(self, *arguments, check=True):
        command = [self._pg_ctl, "--pgdata", f"{self._folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=check, capture_output=True)
