"""Replay, `triage diagnose` and the Action, each as a whole process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.speed.corpus import Corpus, Sample, size_of
from benchmarks.speed.measure import (
    BIN,
    Row,
    duration,
    process,
    side_by_side,
    times_as_fast,
    times_as_long,
)

GATE = Path(__file__).parents[2] / "bot/action/gate.py"
PEER = "buildlog-consultant"
READ_AND_TEST = """
import json, sys
for line in open(sys.argv[1], encoding="utf-8"):
    "undefined symbol" in json.loads(line)["body"]
"""
INDEXED_FAILURE = """
torch 2.3.1
ImportError: /opt/venv/lib/python3.11/site-packages/flash_attn_2_cuda.so: \
undefined symbol: _ZN3c104cuda9SetDeviceEi
"""


def replay(corpus: Corpus, folder: Path) -> Iterator[Row]:
    for issues, size, remark, most in (
        (corpus, 1_000, "", None),
        (corpus.one_relevant_in(40), 100_000, ", one in 40 relevant", 5),
        (corpus, 100_000, "", 3),
    ):
        path = issues.write(folder / "issues.jsonl", size)
        reading = process(sys.executable, "-c", READ_AND_TEST, path)
        ours, base = side_by_side(3, _replay(path), reading)
        interface = f"replay, {size:,} issues{remark}"
        yield times_as_long(interface, ours, "`json.loads` and `in`", base, most)
    peer = _peer_rate(corpus[:: max(len(corpus) // 350, 1)])
    yield times_as_fast(f"replay, {size:,} issues", size / ours, PEER, peer, 100)


def relevant(corpus: Corpus, folder: Path) -> Iterator[Row]:
    corpus = corpus.relevant()
    peer = _peer_rate(list(corpus.repeated(100)))
    for size in (100, 2_000):
        (ours,) = side_by_side(3, _replay(corpus.write(folder / "issues.jsonl", size)))
        yield times_as_fast(f"replay, {size:,} issues, all relevant", size / ours, PEER, peer, 14)


def scale(corpus: Corpus, folder: Path) -> Iterator[Row]:
    (small, small_peak), (large, peak) = (_piped(corpus, size) for size in (100_000, 1_000_000))
    name, base = "replay, 1,000,000 issues", "100,000 issues"
    yield times_as_long(f"{name}, CPU time", large, base, small, 11)._replace(target="linear")
    figures = (f"{peak:.0f} MB", f"{base}: {small_peak:.0f} MB", f"{peak / small_peak:.2f}x")
    yield Row(f"{name}, peak memory", *figures, "under 200 MB", peak < 200)


def diagnose(corpus: Corpus, folder: Path) -> Iterator[Row]:
    path, name = folder / "log.txt", "importing `sklearn.linear_model`"
    _, longest = corpus.screened_out().small_and_large()
    for text in (INDEXED_FAILURE, longest.body + INDEXED_FAILURE):
        path.write_text(text, encoding="utf-8")
        command = (BIN / "triage", "diagnose", path, "--format", "json")
        assert json.loads(subprocess.check_output(command))["exporters"], "No index look-up."
        importing = process(sys.executable, "-c", "import sklearn.linear_model")
        ours, base = side_by_side(5, process(*command), importing)
        interface = f"`triage diagnose`, cold, {path.stat().st_size / 1000:.1f} kB"
        yield times_as_long(interface, ours, name, base, 1 / 4)


def action(corpus: Corpus, folder: Path) -> Iterator[Row]:
    from benchmarks.speed.webhook import opened
    from tests.github_fake import FakeGitHub

    event, output = folder / "event.json", folder / "output"
    env = os.environ | {"GITHUB_EVENT_NAME": "issues"}
    env |= {"GITHUB_EVENT_PATH": str(event), "GITHUB_OUTPUT": str(output)}
    for sample in corpus.screened_out().small_and_large():
        with FakeGitHub() as github:
            event.write_text(json.dumps(opened(github, sample).payload))
        gate = process(sys.executable, "-I", "-S", GATE, env=env)
        ours, base = side_by_side(21, gate, process(sys.executable, "-c", "pass"))
        assert "relevant=true" not in output.read_text(), "The screen passed this issue."
        interface = f"Action, irrelevant issue of {size_of(sample)}"
        yield times_as_long(interface, ours, "`python -c pass`", base, 5)


def _replay(path: Path):
    return process(BIN / "triage-replay", path, "--format", "jsonl")


def _peer_rate(samples: list[Sample]) -> float:
    """In this process and warmed up, so it pays neither for starting nor for reading JSON."""
    from buildlog_consultant.common import find_build_failure_description

    os.environ["RUST_BACKTRACE"] = "0"
    logs = [f"{sample.title}\n{sample.body}".splitlines(keepends=True) for sample in samples]
    find_build_failure_description(logs[0])
    start = time.perf_counter()
    for log in logs:
        try:
            find_build_failure_description(log)
        except BaseException as error:  # Its Rust panics on a few issues; they count as done.
            if type(error).__name__ != "PanicException":
                raise
    return len(logs) / (time.perf_counter() - start)


def _piped(corpus: Corpus, size: int) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A pipe spares the disk 4 GB."""
    command = (BIN / "triage-replay", "-", "--format", "jsonl")
    with subprocess.Popen(
        command, 1 << 20, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as run:
        run.stdin.writelines(corpus.lines(size))
        run.stdin.close()
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, f"The replay failed after {duration(usage.ru_utime)}."
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
