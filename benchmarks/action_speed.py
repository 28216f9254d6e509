"""Times all steps of the Action on a relevant issue, for each checkout in turns.

python -m benchmarks.action_speed CHECKOUT...

The wheels come from the folder that `.ci/tools` fills, so the download is not timed. As on a
runner, the checkout has no bytecode and nothing is installed beforehand.
"""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml

from tests.github_fake import ACTION, FakeGitHub
from tests.github_fake.runner import Runner
from tests.programs import TOOLS
from tests.reports import OPEN_QUESTION, TITLE

ROUNDS = 5
PYTHON = Path(sys.base_prefix, "bin/python3")


def time_steps(checkout):
    """The wall-clock and the CPU seconds of each step."""
    with TemporaryDirectory() as name, FakeGitHub() as github:
        folder = Path(name)
        shutil.copytree(checkout, folder / "action", ignore=shutil.ignore_patterns(".*", "*.pyc"))
        issue = github.repository().open_issue(TITLE, OPEN_QUESTION)
        environ = Runner(github, folder).environment(github.outbox[0]) | {
            "PATH": os.environ["PATH"],
            "PYTHON": str(PYTHON),
            "RUNNER_TEMP": name,
            "GITHUB_ACTION_PATH": str(folder / "action"),
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(TOOLS / "wheels"),
        }
        steps = yaml.safe_load((checkout / "action.yml").read_text())["runs"]["steps"]
        times = {step["name"]: time_script(step["run"], environ, folder) for step in steps}
        assert issue.said_by(ACTION), "The Action posted nothing."
    return times | {"all": tuple(map(sum, zip(*times.values(), strict=True)))}


def time_script(script, environ, folder):
    wall, cpu = time.perf_counter(), children_cpu()
    subprocess.run(
        ["bash", "-ec", script], env=environ, cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - wall, children_cpu() - cpu


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(checkouts):
    rounds = [[time_steps(checkout) for checkout in checkouts] for _ in range(ROUNDS)]
    for checkout, runs in zip(checkouts, zip(*rounds, strict=True), strict=True):
        print(checkout)
        for step in runs[0]:
            wall, cpu = map(median, zip(*(run[step] for run in runs), strict=True))
            print(f"  {step}: {wall:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
