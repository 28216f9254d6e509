"""The interpreter whose environment is inspected."""

import ast
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import msgspec

from knowledge_base.errors import InputError

PROBE = Path(__file__).with_name("probe.py")
PROBE_SECONDS = 30
# With these the interpreter would load the very files that are in question.
_WITHHELD = ("LD_PRELOAD", "LD_AUDIT")


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    version: str
    prefix: str
    standard_folders: tuple[str, ...]
    site_folders: tuple[str, ...]
    extension_suffixes: tuple[str, ...]

    @property
    def minor_version(self) -> str:
        return self.version.rpartition(".")[0]


def active_python(variables: Mapping[str, str]) -> str:
    """The activated environment comes first, since `uvx` puts the doctor's own on PATH."""
    homes = (variables.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    for name in (*(f"{home}/bin/python" for home in homes if home), "python", "python3"):
        if found := shutil.which(name, path=variables.get("PATH")):
            return found
    raise InputError("There is no Python on PATH. Name the interpreter with --python.")


def ask_interpreter(python: str, variables: Mapping[str, str]) -> Interpreter:
    advice = "Give --python the path of a Python 3 interpreter, such as .venv/bin/python."
    if Path(python).is_dir():
        python = str(Path(python, "bin/python"))
    try:
        run = subprocess.run(
            [python, "-I", "-S", "-B", str(PROBE)],
            env={name: value for name, value in variables.items() if name not in _WITHHELD},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"Cannot run {python}: {error}. {advice}") from error
    try:
        return msgspec.convert(ast.literal_eval(run.stdout), Interpreter)
    except (SyntaxError, ValueError) as error:
        complaint = run.stderr.strip().partition("\n")[0] or "no error message"
        raise InputError(
            f"{python} did not answer as Python does ({complaint}). {advice}"
        ) from error
