"""What looking up costs, cold and repeated: python benchmarks/look_up_speed.py REPORTS.jsonl

Each line has a report's `id` and `body`. It asks the index that pip is set to use.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from classifier.diagnose import diagnose
from classifier.values.project import Project
from classifier.values.report import Report
from knowledge_base.catalogue.builder.releases import pip_index_url
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.catalogue.look_up import LookUp

TRIAGE = Path(sys.executable).with_name("triage")


def seconds(body: str, cache: str, *options: str) -> tuple[float, float]:
    """The time of `triage diagnose` by the clock, and of the processor."""
    began, used = time.monotonic(), sum(os.times()[2:4])
    settings = os.environ | {"XDG_CACHE_HOME": cache}
    subprocess.run(
        [TRIAGE, "diagnose", *options], input=body.encode(), env=settings, capture_output=True
    )
    return time.monotonic() - began, sum(os.times()[2:4]) - used


def megabytes(body: str, cache: Path) -> float:
    with LookUp(shipped_catalogue(), pip_index_url(), cache=cache) as source:
        diagnose(Report(body=body), Project(), source)
    return source.jobs.bytes_read / 1e6


def main(path: Path) -> None:
    rows = []
    for report in map(json.loads, path.read_text().splitlines()):
        body = report["body"]
        with tempfile.TemporaryDirectory() as cache:
            cold, _ = seconds(body, cache, "--look-up")
            repeated = min(seconds(body, cache, "--look-up")[1] for _ in range(3))
            offline = min(seconds(body, cache)[1] for _ in range(3))
            rows.append((cold, size := megabytes(body, Path(cache, "empty")), repeated / offline))
        print(f"{report['id']}: {cold:.1f} s, {size:.0f} MB; {repeated:.2f} s / {offline:.2f} s")
    within = sum(cold < 10 and size < 100 for cold, size, _ in rows)
    print(f"{within} of {len(rows)} cold look-ups take under 10 s and 100 MB")
    for name, values in zip(
        ("seconds", "MB", "repeated / offline"), zip(*rows, strict=True), strict=True
    ):
        print(f"{name}: median {median(values):.1f}, 90% {quantiles(values, n=10)[-1]:.1f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
