"""The reporter's terminal: one shell, in which settings last from command to command."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.repairs.environments import Environment

TOOLS = Path(sys.executable).parent
COMMAND_SECONDS = 1800


class Terminal:
    def __init__(self, work: Path, case: Path) -> None:
        self.case = case
        self.transcript: list[str] = []
        self._state = case / "shell-state"
        self._state.write_text("cd project")
        self._start = {
            **os.environ,
            "WORK": str(work),
            "CASE": str(case),
            "BASE_PYTHON": str(Path(sys.executable).resolve()),
            "PATH": f"{os.environ['PATH']}:{TOOLS}",
            "UV_CACHE_DIR": str(work / "cache"),
            "UV_LINK_MODE": "hardlink",
            "MAMBA_ROOT_PREFIX": str(work / "mamba"),
            "CONDA_PKGS_DIRS": str(work / "mamba" / "pkgs"),
            "CONDA_CHANNELS": "conda-forge",
            "CONDA_ALWAYS_YES": "1",
            "PIP_CACHE_DIR": str(work / "pip"),
        }

    def run(self, commands: str) -> tuple[bool, str]:
        """Whether the last command succeeded, and what they all printed."""
        state = shlex.quote(str(self._state))
        save = f"{{ export -p; declare -f; printf 'cd %q' \"$PWD\"; }} > {state}"
        script = f"source {state}\ntrap {shlex.quote(save)} EXIT\n{commands}"
        result = subprocess.run(
            ["bash", "--norc", "-c", script],
            cwd=self.case,
            env=self._start,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=COMMAND_SECONDS,
        )
        self._start = {}  # From now on the saved state is all, so that an `unset` lasts.
        self.transcript.append(f"$ {commands}\n{result.stdout}")
        return result.returncode == 0, result.stdout

    def python(self, statement: str) -> tuple[bool, str]:
        return self.run(f"python -c {shlex.quote(statement)}")

    def doctor(self, arguments: str) -> tuple[bool, str]:
        return self.run(f"{shlex.quote(str(TOOLS / 'triage'))} doctor {arguments}")


@contextmanager
def built(environment: Environment, work: Path) -> Iterator[Terminal]:
    """A terminal in the environment, which is deleted afterwards."""
    name = re.sub(r"\W+", "-", environment.name)
    # The bot reads paths, so the folder's name must not give the environment away.
    case = work / f"case{os.getpid()}"
    shutil.copytree(Path(__file__).with_name("extension"), case / "project")
    terminal = Terminal(work, case)
    try:
        succeeded, output = terminal.run(f"set -e\n{environment.setup}")
        if not succeeded:
            raise RuntimeError(f"Could not set up {environment.name}:\n{output}")
        yield terminal
    finally:
        (work / f"{name}.log").write_text("\n".join(terminal.transcript))
        shutil.rmtree(case)
