"""10,000 deliveries through kills, database outages and GitHub's faults.

python -m benchmarks.fault_run sqlite|postgres [SEED [THOUSANDS]]
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.fault_run import run_with_faults
from tests.programs import Postgres


def main(kind, seed="0", thousands="10"):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        database = {}
        if kind == "postgres":
            database["TRIAGE_DATABASE_URL"] = stack.enter_context(Postgres()).url
        rounds = int(thousands)
        figures = run_with_faults(
            Path(folder), 1000 * rounds, rounds, database, int(seed), outage_seconds=6
        )
    print(json.dumps(figures, indent=2))
    return bool(figures["mistakes"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
